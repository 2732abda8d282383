#include "instruments/check/kernel/marked_memory.h"

#include <future>

#include "machine/hooks/attempt.h"
#include "support/host_limits.h"

namespace wg::check {
namespace {

// `visit` gets the number of each word of bits and its part of the run, and may return false to stop.
bool for_each_word(Run run, auto visit) {
  const u64 last = (run.end - 1) / 64;
  u64 mask = ~u64{0} << run.start % 64;
  for (u64 word = run.start / 64; word < last; ++word, mask = ~u64{0}) {
    if (!visit(word, mask)) return false;
  }
  return visit(last, mask & ~u64{0} >> (63 - (run.end - 1) % 64));
}

bool are_clear(const auto& bits, Run run) {
  return for_each_word(run, [&](u64 word, u64 mask) { return (bits[word].load() & mask) == 0; });
}

// `visit` gets each run of bits that are set. They stand for the bytes from `address` on.
void for_each_run(std::span<const u64> bits, u64 address, auto visit) {
  u64 start = 0, before = 0;  // The second is the bit before the word.
  for (const u64 word : bits) {
    for (u64 edges = word ^ (word << 1 | before); edges != 0; edges &= edges - 1) {
      const auto place = static_cast<unsigned>(std::countr_zero(edges));
      if (bit(word, place)) {
        start = address + place;
      } else {
        visit(Run{start, address + place});
      }
    }
    before = word >> 63;
    address += 64;
  }
  if (before != 0) visit(Run{start, address});
}

}  // namespace

MarkedMemory::MarkedMemory(Process& process, std::shared_ptr<Allocation> allocation)
    : process_(process),
      allocation_(std::move(allocation)),
      base_(round_down(allocation_->address, 64)),
      is_all_defined_(allocation_->definedness.is_all_defined()),
      groups_(divide_up(allocation_->address + allocation_->size - base_, kGroupPages * kPageBytes)) {}

template <class Visit>
[[gnu::always_inline]] inline bool MarkedMemory::for_each_part(Run run, Visit visit) const {
  for (u64 offset = run.start - base_, end = run.end - base_; offset < end;) {
    const u64 number = offset / kPageBytes, start = number * kPageBytes;
    Group* const group = groups_[number / kGroupPages].load();
    Page& page = (group != nullptr ? *group : add_group(number / kGroupPages))[number % kGroupPages];
    if (!visit(page, base_ + start, Run{offset - start, std::min(end - start, kPageBytes)})) return false;
    offset = start + kPageBytes;
  }
  return true;
}

template <class Visit>
void MarkedMemory::for_each_page(u64 first_group, u64 end_group, Visit visit) {
  for (u64 index = first_group; index < end_group; ++index) {
    Group* const group = groups_[index];
    for (u64 page = 0; group != nullptr && page < kGroupPages; ++page)
      visit((*group)[page], base_ + (index * kGroupPages + page) * kPageBytes);
  }
}

MarkedMemory::Group& MarkedMemory::add_group(u64 index) const {
  const std::scoped_lock lock(mutex_);
  if (groups_[index] == nullptr) groups_[index] = own_groups_.emplace_back(std::make_unique<Group>()).get();
  return *groups_[index];
}

inline MarkedMemory::Marks* MarkedMemory::find_marks(const Page& page, User user) {
  Marks* marks = page.marks;
  while (marks != nullptr && marks->user != user) marks = marks->next.get();
  return marks;
}

MarkedMemory::Marks& MarkedMemory::add_marks(Page& page, User user) {
  const std::scoped_lock lock(page.mutex);
  if (Marks* const known = find_marks(page, user)) return *known;
  // Where very many instructions each use all of it, a shadow is smaller than their marks.
  if ((bytes_of_marks_ += sizeof(Marks)) > 64 * kMiB + 4 * allocation_->size) throw hooks::Attempt::GiveUp{};
  claim_host_memory(sizeof(Marks));
  auto marks = std::make_unique<Marks>();
  marks->user = user;
  marks->next = std::move(page.own_marks);
  page.own_marks = std::move(marks);
  page.marks = page.own_marks.get();
  return *page.own_marks;
}

Run MarkedMemory::bytes_in(u64 page) const {
  return {std::max(page, allocation_->address), std::min(page + kPageBytes, allocation_->address + allocation_->size)};
}

void MarkedMemory::save(Run run) {
  for_each_part(run, [&](Page& page, u64 address, Run /*part*/) {
    if (page.saved != nullptr) return true;
    const std::scoped_lock lock(page.mutex);
    if (page.saved != nullptr) return true;
    const auto [start, end] = bytes_in(address);
    const u8* const data = process_.memory.translate(start, end - start);
    if (data == nullptr) throw hooks::Attempt::GiveUp{};
    claim_host_memory(sizeof(Saved));
    page.own_saved = std::make_unique_for_overwrite<Saved>();
    std::copy_n(data, end - start, &page.own_saved->bytes[start - address]);
    if (!has_saved_) has_saved_ = true;
    page.saved = page.own_saved.get();
    return true;
  });
}

bool MarkedMemory::claim(Run run) {
  u64 taken = 0;
  for_each_part(run, [&](Page& page, u64 /*address*/, Run part) {
    Bits& claimed = page.saved.load()->claimed;
    return for_each_word(part, [&](u64 word, u64 mask) {
      taken |= claimed[word].fetch_or(mask) & mask;
      return true;
    });
  });
  return taken == 0;
}

// Bits that are there already are left alone, so that threads which read the same bytes share their lines of cache.
void MarkedMemory::mark(User user, Run run) {
  for_each_part(run, [&](Page& page, u64 /*address*/, Run part) {
    Marks* const marks = find_marks(page, user);
    Bits& bits = (marks != nullptr ? *marks : add_marks(page, user)).bits;
    return for_each_word(part, [&](u64 word, u64 mask) {
      if ((bits[word] & mask) != mask) bits[word] |= mask;
      return true;
    });
  });
}

void MarkedMemory::expect(User user, u64 address) const {
  for_each_part({address, address + 1}, [&](const Page& page, u64 /*address*/, Run part) {
    if (const Marks* const marks = find_marks(page, user)) __builtin_prefetch(&marks->bits[part.start / 64]);
    return true;
  });
}

bool MarkedMemory::is_claimed(Run run) const {
  return has_saved_ && !for_each_part(run, [&](const Page& page, u64 /*address*/, Run part) {
           const Saved* const saved = page.saved;
           return saved == nullptr || are_clear(saved->claimed, part);
         });
}

bool MarkedMemory::is_read(Run run) const {
  return !for_each_part(run, [&](const Page& page, u64 /*address*/, Run part) {
    for (const Marks* marks = page.marks; marks != nullptr; marks = marks->next.get()) {
      if (!marks->user.second && !are_clear(marks->bits, part)) return false;
    }
    return true;
  });
}

bool MarkedMemory::were_defined(Run run) {
  const auto ask = [&](Run bytes) {
    const Process::Lock lock(process_.mutex);
    return allocation_->definedness.is_defined(bytes.start - allocation_->address, bytes.end - bytes.start);
  };
  return for_each_part(run, [&](Page& page, u64 address, Run part) {
    using enum Page::Defined;
    if (page.defined == kUnknown) page.defined = ask(bytes_in(address)) ? kWholly : kPartly;
    return page.defined == kWholly || ask({address + part.start, address + part.end});
  });
}

void MarkedMemory::restore_claimed() {
  for_each_page(0, groups_.size(), [&](const Page& page, u64 address) {
    const Saved* const saved = page.saved;
    if (saved == nullptr) return;
    const std::vector<u64> claimed(saved->claimed.begin(), saved->claimed.end());
    for_each_run(claimed, address, [&](Run run) {
      if (u8* const data = process_.memory.translate(run.start, run.end - run.start))
        std::copy_n(&saved->bytes[run.start - address], run.end - run.start, data);
    });
  });
}

MarkedMemory::RunsByUser MarkedMemory::take_runs(u64 first_group, u64 end_group) {
  using Words = std::array<u64, std::tuple_size_v<Bits>>;
  RunsByUser all;
  std::vector<const Marks*> in_page;
  for_each_page(first_group, end_group, [&](Page& page, u64 address) {
    in_page.clear();
    for (const Marks* marks = page.marks; marks != nullptr; marks = marks->next.get()) in_page.push_back(marks);
    if (in_page.empty()) return;
    std::ranges::sort(in_page, std::greater(), [](const Marks* marks) { return marks->user.first->pc; });
    std::array<Words, 2> taken{};
    Words own;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (const Marks* marks : in_page) {
      Words& others = taken[marks->user.second ? 1 : 0];
      for (size_t word = 0; word < own.size(); ++word) {
        own[word] = marks->bits[word].load(std::memory_order_relaxed) & ~others[word];
        others[word] |= own[word];
      }
      Runs& runs = all[marks->user];
      for_each_run(own, address, [&](Run run) { runs.append(run); });
    }
    page.marks = nullptr;
    page.saved = nullptr;
    page.own_marks.reset();
    page.own_saved.reset();
  });
  return all;
}

// Where the host allows no more threads, a part is done when it is asked for.
MarkedMemory::RunsByUser MarkedMemory::take_runs(u32 threads) {
  constexpr u64 kBytesForThread = 512 * kKiB;
  const u64 groups = groups_.size(), parts = std::clamp<u64>(bytes_of_marks_ / kBytesForThread, 1, threads);
  std::vector<std::future<RunsByUser>> later;
  later.reserve(parts - 1);
  for (u64 part = 1; part < parts; ++part)
    later.push_back(std::async([=, this] { return take_runs(groups * part / parts, groups * (part + 1) / parts); }));
  RunsByUser all = take_runs(0, groups / parts);
  for (std::future<RunsByUser>& part : later) {
    for (const auto& [user, runs] : part.get()) {
      Runs& whole = all[user];
      for (const Run& run : runs.all()) whole.append(run);
    }
  }
  std::erase_if(all, [](const auto& entry) { return entry.second.empty(); });
  return all;
}

MarkedMemory* MarkedAllocations::at(u64 address) {
  const Process::Lock lock(process_.mutex);
  const std::shared_ptr<Allocation> allocation = process_.allocations.at(address);
  if (allocation == nullptr || allocation->is_heap) return nullptr;
  if (!all_.contains(allocation->address)) {
    see_host_writes(*allocation);
    ++allocation->running_launches;
  }
  MarkedMemory& marked = all_.try_emplace(allocation->address, process_, allocation).first->second;
  return marked.allocation() == allocation ? &marked : nullptr;
}

}  // namespace wg::check
