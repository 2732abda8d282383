#include "instruments/check/kernel/access_log.h"

namespace wg::check {
namespace {

using LogEntry = AccessLog::Entry;

// A longer log is settled, after which its cluster counts as another.
constexpr size_t kMostEntries = 1 << 17;
constexpr u64 kWideSpread = 256 * kKiB;  // Marks so far apart are seldom in the host's cache.

void require(bool condition) {
  if (!condition) throw hooks::Attempt::GiveUp{};
}

// The program may have mapped its own memory twice, or into other processes.
bool can_be_undone(const Allocation& allocation) {
  return allocation.kind <= Allocation::Kind::kPinned || allocation.is_variable;
}

// For two entries that overlap.
bool have_same_owners(const LogEntry& one, const LogEntry& other) {
  const auto owner = [](const LogEntry& entry, u64 address) {
    return entry.thread + low_word(address - entry.start) / entry.lane_bytes;
  };
  const u64 first = std::max(one.start, other.start), last = std::min(one.end(), other.end()) - 1;
  return one.has_owners && other.has_owners && one.block == other.block && owner(one, first) == owner(other, first) &&
         owner(one, last) == owner(other, last) &&
         (one.lane_bytes == other.lane_bytes || owner(one, first) == owner(one, last));
}

// `visit` gets the runs that neighbouring entries of one instruction make together.
void for_each_logged_run(std::span<const LogEntry> entries, bool writes, AccessLog::Witnesses& witnesses, auto visit) {
  for (auto entry = entries.begin(); entry != entries.end();) {
    const MarkedMemory::User user{entry->site, writes};
    AccessLog::Witness& witness = witnesses[user];
    Run run{entry->start, entry->start};
    for (; entry != entries.end() && entry->site == user.first; ++entry) {
      if (entry->start <= witness.address) {
        const AccessLog::Witness own{entry->start, entry->block->id, entry->thread};
        if (own.is_better_than(witness)) witness = own;
      }
      if (entry->start < run.start || entry->start > run.end) visit(user, std::exchange(run, {entry->start, 0}));
      run.end = std::max(run.end, entry->end());
    }
    visit(user, run);
  }
}

}  // namespace

AccessLog::Part& AccessLog::find(u64 address) {
  auto after = parts_.upper_bound(address);
  if (after == parts_.begin() || address - std::prev(after)->first >= std::prev(after)->second.size) {
    MarkedMemory* const memory = allocations_.at(address);
    require(memory != nullptr);
    const Allocation& allocation = *memory->allocation();
    after = std::next(parts_.emplace(allocation.address, Part{*memory, allocation.address, allocation.size}).first);
  }
  return *(recent_[next_recent_++ % recent_.size()] = &std::prev(after)->second);
}

void AccessLog::add(Part& part, const Access& access) {
  require(!access.writes || can_be_undone(*part.memory.allocation()));
  if (part.reads.size() + part.writes.size() >= kMostEntries) settle();
  if (part.reads.empty() && part.writes.empty()) unsettled_.push_back(&part);
  std::vector<LogEntry>& entries = access.writes ? part.writes : part.reads;
  const bool is_by_lanes = access.manner == Access::Manner::kDirect && !access.actor;
  const bool is_scattered = access.shape.spread > kWideSpread;
  access.for_each_run([&](unsigned first, unsigned last) {
    const Run run{access.addresses[first], access.addresses[last] + access.bytes};
    const bool has_repeats = run.end - run.start != (last - first + 1) * access.bytes;
    if (access.writes) {
      require(!has_repeats);
      part.memory.save(run);
    }
    if (is_scattered) part.memory.expect({&access.site, access.writes}, run.start);
    entries.emplace_back() = {run.start,
                              &access.site,
                              &access.block,
                              access.block.order.floor(),
                              static_cast<u16>(run.end - run.start),
                              static_cast<u16>(access.bytes),
                              static_cast<u16>(access.thread(first)),
                              is_by_lanes && !has_repeats};
  });
}

void AccessLog::find_owners(std::vector<LogEntry>& writes) {
  if (!std::ranges::is_sorted(writes, {}, &LogEntry::start)) std::ranges::sort(writes, {}, &LogEntry::start);
  owned_.clear();
  for (const LogEntry& write : writes) {
    for (auto earlier = owned_.rbegin(); earlier != owned_.rend() && earlier->run.end > write.start; ++earlier) {
      if (earlier->run.start >= write.end()) continue;
      require(have_same_owners(*earlier->write, write));
      earlier->first = std::min(earlier->first, write.floor);
      earlier->last = std::max(earlier->last, write.floor);
    }
    const u64 start = owned_.empty() ? write.start : std::max(write.start, owned_.back().run.end);
    if (start < write.end()) owned_.push_back({{start, write.end()}, &write, write.floor, write.floor});
  }
}

// No barrier ends work in flight, or makes a store safe for a non-coherent load.
void AccessLog::check_beside_writes(MarkedMemory& memory, const LogEntry& read) const {
  u64 start = read.start;
  for (auto own = std::ranges::upper_bound(owned_, start, {}, [](const Owned& one) { return one.run.end; });
       own != owned_.end() && own->run.start < read.end(); ++own) {
    const LogEntry& write = *own->write;
    const bool is_across_barrier = read.floor < own->first || (read.floor > own->last && !read.site->is_non_coherent);
    const bool are_plain = read.site->role == Site::Role::kAccess && write.has_owners && read.block == write.block;
    require(have_same_owners(read, write) || (are_plain && is_across_barrier));
    require(!memory.is_claimed({start, own->run.start}));
    start = own->run.end;
  }
  require(!memory.is_claimed({start, read.end()}));
}

// Its own writes are compared with the marks before its own reads are among them.
void AccessLog::settle(Part& part) {
  MarkedMemory& memory = part.memory;
  find_owners(part.writes);
  for (auto own = owned_.begin(); own != owned_.end();) {
    Run run = own->run;
    while (++own != owned_.end() && own->run.start == run.end) run.end = own->run.end;
    require(memory.claim(run) && !memory.is_read(run));
  }
  for_each_logged_run(part.writes, true, part.witnesses,
                      [&](MarkedMemory::User user, Run run) { memory.mark(user, run); });
  for_each_logged_run(part.reads, false, part.witnesses, [&](MarkedMemory::User user, Run run) {
    memory.mark(user, run);
    require(memory.is_defined(run) && (!owned_.empty() || !memory.is_claimed(run)));
  });
  for (const LogEntry& read : owned_.empty() ? std::span<LogEntry>() : part.reads) check_beside_writes(memory, read);
  part.reads.clear();
  part.writes.clear();
}

void AccessLog::settle() {
  for (; !unsettled_.empty(); unsettled_.pop_back()) settle(*unsettled_.back());
}

void AccessLog::abandon() {
  for (Part* part : std::exchange(unsettled_, {})) {
    for (const LogEntry& write : std::exchange(part->writes, {})) part->memory.claim({write.start, write.end()});
    part->reads.clear();
  }
}

}  // namespace wg::check
