#include "command/compare/equality.h"

#include <algorithm>
#include <set>

#include "code/listing/names.h"
#include "support/diagnostic.h"
#include "support/names.h"

namespace wg::compare {
namespace {

using records::BufferUse;

constexpr u64 kMostPictures = 16;

std::string cannot_compare(const Program& program, size_t side) {
  return text("cannot compare {} ({})", kSideNames[side], program.description());
}

void require_launches(const Run& run, const Program& program, size_t side, const Request& request) {
  if (run.launches.empty() && request.is_filtered) {
    throw BadInput({cannot_compare(program, side), "it launched none of the kernels that were chosen",
                    "check --kernel and --launch-skip"});
  }
  if (run.launches.empty() && run.stand_ins.empty() && !request.allows_no_launch) {
    throw BadInput({cannot_compare(program, side), "it launched no kernel",
                    "check its arguments, that it has code for this GPU, and that it waits for it"});
  }
  for (const Launch& launch : run.launches) {
    if (launch.complete || request.allows_faults) continue;
    throw BadInput({cannot_compare(program, side),
                    text("its kernel {} did not run to its end", shortened(listing::name_of(launch.kernel))),
                    "find the fault with warpglass check"});
  }
}

// Launches can be judged only if all that they write has something to be compared with.
void require_pairs(const Both<Program*>& programs, const Equality& equality, const Pairing& pairing) {
  for (const size_t side : kSides) {
    const auto is_idle = [](const Launch& launch) { return launch.outputs().empty(); };
    if (!std::ranges::all_of(equality.runs[side]->launches, is_idle)) continue;
    throw BadInput({cannot_compare(*programs[side], side), "its kernels wrote nothing to global memory",
                    "compare programs that compute something, and fetch it"});
  }
  if (pairing.obstacle) throw BadInput(*pairing.obstacle);
  if (equality.launch_totals().compared == 0)
    throw BadInput({"cannot compare A and B", "the launches that they share wrote nothing",
                    "pair their other kernels with --pair"});
}

Equality::Basis basis_for(const Request& request, const ResultCheck& results) {
  if (request.is_filtered) return Equality::Basis::kChosenLaunches;
  if (request.judges_every_launch) return Equality::Basis::kEveryLaunch;
  if (request.allows_no_launch && results.totals().compared != 0) return Equality::Basis::kResults;
  const bool differ = results.totals().beyond_tolerance != 0 || !results.disorder.empty();
  return results.has_kernels_work || differ ? Equality::Basis::kResults : Equality::Basis::kUnfetched;
}

void compare_launches(const Pairing& pairing, const Request& request, Equality& equality,
                      std::set<const TypeChoice*>& used) {
  u64 pictures = 0;
  for (const Both<const Launch*>& launches : pairing.pairs) {
    ComparedLaunch& compared = equality.launches.emplace_back(ComparedLaunch{launches, check_inputs(launches)});
    for (const Both<const BufferUse*>& uses : pair_outputs(launches)) {
      const size_t side = uses[0] == nullptr ? 1 : 0;
      ElementType element = infer_type(launches, uses);
      for (const TypeChoice& choice : request.types) {
        if (!choice.applies_to(*launches[side], *uses[side])) continue;
        element = {choice.type, "given"};
        used.insert(&choice);
      }
      const u64 elements = divide_up(uses[side]->kept_end, records::size_of(element.type));
      const u64 width = pictures < kMostPictures ? request.width.value_or(guess_width(*launches[side], elements)) : 0;
      compared.buffers.push_back(
          {uses, element,
           compare_buffers(request.store, uses, element.type, element.narrowed(request.tolerance), width)});
      pictures += compared.buffers.back().difference.differing != 0 ? 1 : 0;
    }
  }
}

const BufferUse* same_buffer(const Launch& launch, const BufferUse& use) {
  const auto found = std::ranges::find_if(launch.buffers, [&](const BufferUse& each) {
    return each.pointer == use.pointer && (use.pointer != BufferUse::kNoParameter || each.address == use.address);
  });
  return found == launch.buffers.end() ? nullptr : &*found;
}

// Which bytes a racing kernel reads may change too, so only whole buffers tell.
bool got_other_inputs(const Launch& first, const Launch& again) {
  return std::ranges::any_of(first.buffers, [&](const BufferUse& use) {
    const BufferUse* other = same_buffer(again, use);
    return other != nullptr && use.whole_digest != 0 && other->whole_digest != 0 &&
           other->whole_digest != use.whole_digest;
  });
}

// Host threads may launch in another order, so a result counts as unchanged if any launch of its kernel gave it again.
void check_schedule(Program& program, Equality& equality, size_t side) {
  const Run again = read_run(program.run(records::Pass::kSchedule));
  const auto result_of = [](const Launch& launch, const BufferUse& use) {
    return text("{} {} {}", launch.kernel, use.pointer, use.written_digest);
  };
  std::set<std::string> results;
  for (const Launch& launch : again.launches) {
    for (const BufferUse* use : launch.outputs()) results.insert(result_of(launch, *use));
  }
  std::set<const BufferUse*> changed;
  for (const Launch& launch : equality.runs[side]->launches) {
    for (const BufferUse* use : launch.outputs()) {
      if (results.contains(result_of(launch, *use))) continue;
      // Inputs that change before any output has are the host's doing.
      const Launch* other = again.find(launch.repeats.front().process, launch.number);
      if (changed.empty() && other != nullptr && other->kernel == launch.kernel && got_other_inputs(launch, *other)) {
        equality.is_repeatable[side] = false;
        return;
      }
      changed.insert(use);
    }
  }
  // Scratch may be filled in any order, as long as the results stay.
  const bool judges_launches = equality.basis != Equality::Basis::kResults;
  const bool prints = !again.printouts.empty();
  equality.depends_on_schedule[side] = (judges_launches && !changed.empty()) ||
                                       ((prints || !changed.empty()) && !end_alike(*equality.runs[side], again));
  for (ComparedLaunch& launch : equality.launches) {
    for (ComparedBuffer& buffer : launch.buffers)
      buffer.is_schedule_dependent[side] = changed.contains(buffer.uses[side]);
  }
}

}  // namespace

std::string ComparedLaunch::kernel_name() const {
  const std::string a = listing::name_of(launches[0]->kernel), b = listing::name_of(launches[1]->kernel);
  return a == b ? a : text("{} / {}", a, b);
}

std::string ComparedLaunch::name_of(const ComparedBuffer& buffer) const {
  Both<std::string> names;
  for (const size_t side : kSides)
    names[side] = buffer.uses[side] == nullptr ? "none" : launches[side]->name_of(*buffer.uses[side]);
  return names[0] == names[1] ? names[0] : text("{} / {}", names[0], names[1]);
}

Totals Equality::launch_totals() const {
  Totals sum;
  for (const ComparedLaunch& launch : launches) {
    sum.buffers += launch.buffers.size();
    for (const ComparedBuffer& buffer : launch.buffers) sum.add(buffer.element.type, buffer.difference);
  }
  return sum;
}

Totals Equality::totals() const {
  if (basis == Basis::kResults) return results.totals();
  if (basis == Basis::kChosenLaunches) return launch_totals();
  return std::ranges::max({launch_totals(), results.totals()}, {},
                          [](const Totals& sum) { return std::pair(sum.beyond_tolerance != 0, sum.differing != 0); });
}

Equality check_equality(const Both<Program*>& programs, const Request& request) {
  Equality equality;
  for (const size_t side : kSides) {
    equality.spools[side] = programs[side]->run(records::Pass::kOutputs);
    equality.runs[side] = std::make_unique<Run>(read_run(equality.spools[side]));
    std::ranges::copy(programs[side]->flaws(), std::back_inserter(equality.runs[side]->gaps));
    require_launches(*equality.runs[side], *programs[side], side, request);
  }
  const Both<const Run*> runs{equality.runs[0].get(), equality.runs[1].get()};
  const Pairing pairing = pair_launches(runs, request.renamed);
  equality.left_out = pairing.left_out;
  equality.unpaired = pairing.unpaired;

  std::set<const TypeChoice*> used;
  equality.results = check_results(runs, request, used);
  equality.basis = basis_for(request, equality.results);
  compare_launches(pairing, request, equality, used);
  if (equality.basis != Equality::Basis::kResults) require_pairs(programs, equality, pairing);
  for (const TypeChoice& choice : request.types) {
    if (used.contains(&choice)) continue;
    throw BadInput({text("bad --type for '{}{}{}'", choice.kernel, choice.kernel.empty() ? "" : ":", choice.buffer),
                    "no launch of A writes such a buffer",
                    "parameters count from 0; without --type, the report lists the buffers"});
  }
  return equality;
}

void check_schedules(const Both<Program*>& programs, Equality& equality) {
  for (const size_t side : kSides) {
    if (std::ranges::any_of(equality.runs[side]->launches, &Launch::may_communicate))
      check_schedule(*programs[side], equality, side);
  }
}

}  // namespace wg::compare
