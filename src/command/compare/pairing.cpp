#include "command/compare/pairing.h"

#include <algorithm>
#include <set>

#include "code/listing/names.h"
#include "records/packing.h"
#include "support/names.h"

namespace wg::compare {
namespace {

using records::BufferUse;
using Launches = std::vector<const Launch*>;
using Kernels = std::map<std::string, Launches>;
using Key = std::string (*)(const Launch&);

// Without namespaces and template arguments.
std::string bare_name(const std::string& symbol) {
  std::string name = listing::name_of(symbol);
  name = name.substr(0, name.find('<'));
  return name.substr(name.rfind(':') + 1);
}

std::string listed(const Kernels& kernels) {
  constexpr size_t kMostListed = 6;
  std::vector<std::string> names;
  for (const auto& [symbol, launches] : kernels) {
    if (names.size() < kMostListed) names.push_back(shortened(listing::name_of(symbol)));
  }
  return joined(names, ", ") + (kernels.size() > kMostListed ? ", ..." : "");
}

Launches take_matching(Kernels& kernels, const std::string& pattern, size_t side) {
  Launches taken;
  const std::string all = listed(kernels);
  std::erase_if(kernels, [&](const auto& kernel) {
    if (!listing::matches_kernel(pattern, kernel.first)) return false;
    taken.insert(taken.end(), kernel.second.begin(), kernel.second.end());
    return true;
  });
  if (taken.empty()) {
    throw BadInput({text("cannot pair {}", pattern), text("{} launches no kernel of that name", kSideNames[side]),
                    text("choose among {}", all)});
  }
  std::ranges::sort(taken, {}, &Launch::first_place);
  return taken;
}

// Takes out the kernels that have a partner: by the user's word, then by ever less of their names.
std::vector<Both<Launches>> pair_kernels(Both<Kernels>& kernels, const std::vector<Both<std::string>>& renamed) {
  std::vector<Both<Launches>> paired;
  paired.reserve(renamed.size());
  for (const auto& [a, b] : renamed)
    paired.push_back({take_matching(kernels[0], a, 0), take_matching(kernels[1], b, 1)});
  for (const auto spell : {listing::stable_signature, listing::name_of, bare_name}) {
    std::map<std::string, Both<std::vector<std::string>>> symbols;
    for (const size_t side : kSides) {
      for (const auto& [symbol, launches] : kernels[side]) symbols[spell(symbol)][side].push_back(symbol);
    }
    for (const auto& [name, both] : symbols) {
      if (both[0].empty() || both[1].empty()) continue;
      Both<Launches>& group = paired.emplace_back();
      for (const size_t side : kSides) {
        for (const std::string& symbol : both[side])
          std::ranges::copy(kernels[side].extract(symbol).mapped(), std::back_inserter(group[side]));
        std::ranges::sort(group[side], {}, &Launch::first_place);
      }
    }
  }
  return paired;
}

template <class Values>
std::string key_of(Values values) {
  std::ranges::sort(values);
  records::Packer packer;
  packer(values);
  return packer.bytes();
}

std::string output_sizes(const Launch& launch) {
  std::vector<u64> sizes;
  for (const BufferUse* buffer : launch.outputs()) sizes.push_back(buffer->size);
  return key_of(sizes);
}

std::string buffers_read(const Launch& launch) {
  std::vector<u64> digests;
  for (const BufferUse* buffer : launch.inputs()) digests.push_back(buffer->read_digest + buffer->whole_digest);
  return output_sizes(launch) + key_of(digests);
}

std::string scalars_read(const Launch& launch) {
  std::set<u32> values;
  for (const records::Scalar& scalar : launch.scalars) values.insert(scalar.value);
  return output_sizes(launch) + key_of(std::vector(values.begin(), values.end()));
}

std::string everything_read(const Launch& launch) { return buffers_read(launch) + scalars_read(launch); }

// Launches that take their parameters in different forms still show that they do one job.
std::string read_and_written(const Launch& launch) {
  std::vector<std::string> digests;
  for (const BufferUse* buffer : launch.outputs()) digests.push_back(buffer->written_digest);
  return buffers_read(launch) + key_of(digests);
}

bool covers(const Launch& later, const Launch& earlier) {
  return std::ranges::all_of(earlier.outputs(), [&](const BufferUse* old) {
    return std::ranges::any_of(later.buffers, [&](const BufferUse& use) {
      return use.address == old->address && use.written_begin <= old->written_begin &&
             use.written_end >= old->written_end;
    });
  });
}

bool is_on_host(const Launch& launch) { return std::ranges::any_of(launch.outputs(), &BufferUse::is_on_host); }

// Pairs the launches of one kernel.
class Matcher {
 public:
  Matcher(Both<Launches> launches, Pairing& pairing) : left_(std::move(launches)), pairing_(pairing) {
    for (const size_t side : kSides) last_[side] = std::ranges::max(left_[side], {}, &Launch::last_place);
  }

  void match() {
    pair_by([](const Launch& launch) { return everything_read(launch) + read_and_written(launch); });
    pair_by(read_and_written);
    pair_by(everything_read);
    drop_warm_ups();
    pair_by(scalars_read);
    pair_by(buffers_read);
    pair_by(output_sizes);
    drop_warm_ups();
    pair_by([](const Launch&) { return std::string(); });
    for (const size_t side : kSides) pair_continuation(side);
    drop_warm_ups();
    for (const size_t side : kSides) {
      if (!left_[side].empty()) leave_unpaired(side);
    }
  }

 private:
  void add(const Both<const Launch*>& pair) {
    pairing_.pairs.push_back(pair);
    for (const size_t side : kSides) paired_[side].push_back(pair[side]);
  }

  // From the end, as warm-ups come first.
  void pair_by(Key key) {
    std::map<std::string, Launches> candidates;
    for (const Launch* b : left_[1]) candidates[key(*b)].push_back(b);
    std::set<const Launch*> taken;
    for (auto a = left_[0].rbegin(); a != left_[0].rend(); ++a) {
      Launches& partners = candidates[key(**a)];
      if (partners.empty()) continue;
      add({*a, partners.back()});
      taken.insert({*a, partners.back()});
      partners.pop_back();
    }
    for (Launches& left : left_) std::erase_if(left, [&](const Launch* launch) { return taken.contains(launch); });
  }

  // A warm-up comes before a launch that is compared, and the host never sees what it wrote.
  void drop_warm_ups() {
    for (const size_t side : kSides) {
      std::erase_if(left_[side], [&](const Launch* launch) {
        const auto supersedes = [&](const Launch* other) {
          return other->last_place > launch->last_place && (!is_on_host(*launch) || covers(*other, *launch));
        };
        const bool is_warm_up =
            launch->outputs().empty() || (!launch->is_read_back && std::ranges::any_of(paired_[side], supersedes));
        pairing_.left_out[side] += is_warm_up ? launch->repeats.size() : 0;
        return is_warm_up;
      });
    }
  }

  // One program goes on updating a buffer after the other has stopped. Then their last results are what differs.
  void pair_continuation(size_t side) {
    const auto is_overwritten = [&](const Launch* earlier) { return covers(*last_[side], *earlier); };
    if (std::ranges::none_of(paired_[side], is_overwritten) || std::erase(left_[side], last_[side]) == 0) return;
    add(last_);
  }

  void leave_unpaired(size_t side) {
    std::ranges::copy(left_[side], std::back_inserter(pairing_.unpaired[side]));
    if (pairing_.obstacle) return;
    const Launch& launch = *left_[side].front();
    pairing_.obstacle =
        Diagnostic({text("cannot pair the launches of {}", shortened(listing::name_of(launch.kernel))),
                    text("launch {} of {} is no warm-up, and {} has none left to match it", launch.number,
                         kSideNames[side], kSideNames[1 - side]),
                    "make both do the same work, or choose launches with --kernel, --launch-skip and --launch-count"});
  }

  Both<Launches> left_, paired_;
  Both<const Launch*> last_{};
  Pairing& pairing_;
};

// Whether nothing can depend on what a launch wrote.
bool is_idle(const Launch& launch, const Run& run, const Pairing& pairing, size_t side) {
  const std::vector<const BufferUse*> outputs = launch.outputs();
  const auto reads_it = [&](const Launch& other) {
    return other.kernel != launch.kernel && other.last_place > launch.first_place &&
           std::ranges::any_of(other.inputs(), [&](const BufferUse* input) {
             return std::ranges::count(outputs, input->allocation, &BufferUse::allocation) != 0;
           });
  };
  const auto comes_later = [&](const auto& pair) { return pair[side]->last_place > launch.last_place; };
  return outputs.empty() ||
         (!launch.is_read_back && !is_on_host(launch) && std::ranges::any_of(pairing.pairs, comes_later) &&
          std::ranges::none_of(run.launches, reads_it));
}

}  // namespace

Pairing pair_launches(const Both<const Run*>& runs, const std::vector<Both<std::string>>& renamed) {
  Both<Kernels> kernels;
  for (const size_t side : kSides) {
    for (const Launch& launch : runs[side]->launches) kernels[side][launch.kernel].push_back(&launch);
  }
  Pairing pairing;
  for (Both<Launches>& launches : pair_kernels(kernels, renamed)) Matcher(std::move(launches), pairing).match();
  std::ranges::stable_sort(pairing.pairs, {}, [](const auto& pair) { return pair[0]->first_place; });

  std::vector<std::string> causes;
  for (const size_t side : kSides) {
    std::erase_if(kernels[side], [&](const auto& kernel) {
      const auto idle = [&](const Launch* launch) { return is_idle(*launch, *runs[side], pairing, side); };
      if (!std::ranges::all_of(kernel.second, idle)) {
        std::ranges::copy(kernel.second, std::back_inserter(pairing.unpaired[side]));
        return false;
      }
      for (const Launch* launch : kernel.second) pairing.left_out[side] += launch->repeats.size();
      return true;
    });
    if (!kernels[side].empty()) causes.push_back(text("only {} launches {}", kSideNames[side], listed(kernels[side])));
  }
  if (causes.empty() || pairing.obstacle) return pairing;
  pairing.obstacle =
      Diagnostic({"cannot pair the launches", joined(causes, ", and "),
                  causes.size() == 2 ? text("if they do one job, write --pair {}={}",
                                            bare_name(kernels[0].begin()->first), bare_name(kernels[1].begin()->first))
                                     : "name the kernels to compare with --kernel"});
  return pairing;
}

}  // namespace wg::compare
