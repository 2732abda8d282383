#include "instruments/check/process/stream_order.h"

#include <unordered_map>

#include "support/text.h"

namespace wg::check {
namespace {

using Kind = hooks::Operation::Kind;

constexpr u64 kNoTime = ~u64{0};
constexpr size_t kMostFootprints = 512;

u64 place_of(const Footprint& footprint) {
  return footprint.site != nullptr ? address_of(footprint.site) : footprint.work->stack;
}

std::string_view noun_for(const QueuedWork& work) {
  if (work.kind == Kind::kStandIn) return work.stand_in;
  constexpr std::array<std::string_view, 5> kNouns{"a kernel", "a copy", "a fill", "an allocation", "a free"};
  return kNouns[static_cast<size_t>(work.kind)];
}

u64 likeness_of(const Footprint& footprint) {
  return u64{footprint.work->channel} << 2 | u64{footprint.writes} << 1 | u64{footprint.is_strong};
}

bool has_waited_for(const QueuedWork& later, const QueuedWork& earlier) {
  const auto seen = later.clock.channels.find(earlier.channel);
  return seen != later.clock.channels.end() && seen->second >= earlier.id;
}

// Two threads write one buffer in streams of their own, and neither can know when the other does. A read is let pass,
// as that is what follows an atomic flag, which cannot be seen.
bool do_threads_clash(const Footprint& earlier, const Footprint& later) {
  const auto fills = [](const Footprint& footprint) {
    return footprint.writes && footprint.work->kind != Kind::kAllocation && footprint.work->kind != Kind::kFree;
  };
  return earlier.work->queued.is_unknown_to(later.work->queued) && fills(earlier) && fills(later) &&
         !has_waited_for(*later.work, *earlier.work);
}

std::string remedy_for(const QueuedWork& one, const QueuedWork& other) {
  const bool has_two_gpus = one.device != other.device;
  if (one.queued.is_unknown_to(other.queued))
    return "two threads of the host queue them: give each a buffer of its own, or hold a lock until the work is waited "
           "for";
  if (one.is_in_graph && other.is_in_graph)
    return "add an edge between the two nodes; in a capture, record an event after the first and wait for it before "
           "the second";
  return text("{}record an event on {} after the first, and then wait for it on {} before the second{}",
              has_two_gpus ? "if both are meant for one GPU, call cudaSetDevice before each; otherwise " : "",
              one.stream_name(has_two_gpus), other.stream_name(has_two_gpus),
              one.kind == Kind::kCopy && one.pageable != 0
                  ? "; an upload from ordinary memory may return before it lands"
                  : "");
}

void drop_empty(std::vector<Footprint>& footprints) {
  std::erase_if(footprints, [](const Footprint& footprint) { return footprint.runs.empty(); });
}

// The bytes of a later work pass to an earlier one of its stream, which can hide a race but not invent one.
void merge_oldest(std::vector<Footprint>& footprints, size_t surplus) {
  std::unordered_map<u64, Footprint*> oldest;
  for (Footprint& newer : footprints) {
    const auto [older, is_first] = oldest.try_emplace(likeness_of(newer), &newer);
    if (is_first) continue;
    older->second->runs.unite(std::exchange(newer.runs, {}));
    if (--surplus == 0) break;
  }
  drop_empty(footprints);
}

}  // namespace

std::shared_ptr<QueuedWork> StreamOrder::queue(const hooks::Operation& operation) {
  auto work = std::make_shared<QueuedWork>(QueuedWork{operation, ++last_work_, findings_.capture_stack()});
  if (operation.stream != 0) work->queued = threads_.now();
  channels_[operation.channel].queued.push_back(work);
  unfinished_.insert(work->id);
  return work;
}

// Whether `clock.host` already says that a piece of work of another channel is done: the host knew that before it
// queued `later`.
bool StreamOrder::is_implied(u32 channel, u64 work, const QueuedWork& later) const {
  const auto open = channels_.find(channel);
  if (open == channels_.end()) return true;
  const std::map<u64, u64>& known = open->second.known;
  const auto learnt = known.lower_bound(work);
  return channel != later.channel && learnt != known.end() && learnt->second <= later.id;
}

void StreamOrder::begin(QueuedWork& work) {
  Channel& channel = channels_[work.channel];
  if (const QueuedWork* primary = channel.last_kernel.get(); primary != nullptr && work.starts_early)
    work.overlaps_from =
        primary->overlaps_from == 0 || primary->waits_before_trigger ? primary->id : primary->overlaps_from;
  if (!channel.queued.empty() && channel.queued.front().get() == &work) {
    if (work.kind == Kind::kKernel) channel.last_kernel = channel.queued.front();
    channel.queued.pop_front();
  }
  channel.clock.host = std::max(channel.clock.host, work.id);
  // Clocks stay small, however many streams a program has had.
  std::erase_if(channel.clock.channels, [&](const auto& entry) { return is_implied(entry.first, entry.second, work); });
  channel.clock.channels[work.channel] = work.id;
  work.clock = channel.clock;
}

void StreamOrder::close(u32 number) {
  const auto closed = channels_.extract(number);
  if (closed.empty()) return;
  for (const std::shared_ptr<QueuedWork>& abandoned : closed.mapped().queued) end(*abandoned);
  tell_host(closed.mapped().clock);
}

bool StreamOrder::may_write(Run bytes) const {
  for (const auto& [number, channel] : channels_) {
    if (channel.queued.empty() || !channel.queued.front()->is_due) continue;
    const QueuedWork& work = *channel.queued.front();
    if (work.kind == Kind::kStandIn) return true;
    const u64 last_line = work.to.address + (work.depth - 1) * work.to.slice_pitch + (work.height - 1) * work.to.pitch;
    if (work.to.address < bytes.end && bytes.start < last_line + work.width) return true;
  }
  return false;
}

// A program's own semaphore may also have been written by a kernel or a copy.
void StreamOrder::acquire(u32 channel, u64 semaphore) {
  Clock& clock = channels_[channel].clock;
  clock.join(semaphores_[semaphore]);
  if (const std::shared_ptr<Allocation> allocation = allocations_.at(semaphore)) {
    for (const Footprint& footprint : allocation->footprints) {
      if (footprint.writes && footprint.runs.contains(semaphore)) clock.join(footprint.work->clock);
    }
  }
}

void StreamOrder::begin_exchange(const QueuedWork& work) {
  Clock before = work.clock;
  --before.channels[work.channel];
  Clock& all = before_exchanges_[work.device];
  all.join(before);
  std::erase_if(all.channels, [&](const auto& entry) { return !channels_.contains(entry.first); });
}

void StreamOrder::end_exchange(const QueuedWork& work) {
  for (const auto& [device, clock] : before_exchanges_) {
    if (device != work.device) channels_[work.channel].clock.join(clock);
  }
}

void StreamOrder::tell_host(const Clock& clock) {
  for (const auto& [channel, work] : clock.channels) {
    const auto open = channels_.find(channel);
    if (open == channels_.end()) continue;
    std::map<u64, u64>& known = open->second.known;
    if (!known.empty() && known.rbegin()->first >= work) continue;
    // When it was learnt matters only to pieces of work that were queued by then.
    if (unfinished_.empty()) known.clear();
    known[work] = last_work_ + 1;
  }
}

void StreamOrder::tell_host_of_all_but_last(u64 semaphore, u32 channel) {
  Clock clock = semaphores_[semaphore];
  if (const auto own = clock.channels.find(channel); own != clock.channels.end()) --own->second;
  tell_host(clock);
}

bool StreamOrder::may_still_run(const QueuedWork& earlier, const QueuedWork& dependent) const {
  return earlier.channel == dependent.channel && earlier.id >= dependent.overlaps_from &&
         known_by(earlier) > dependent.clock.host;
}

u64 StreamOrder::known_by(const QueuedWork& work) const {
  const auto open = channels_.find(work.channel);
  if (open == channels_.end()) return 0;
  const std::map<u64, u64>& known = open->second.known;
  const auto sync = known.lower_bound(work.id);
  return sync != known.end() ? sync->second : kNoTime;
}

bool StreamOrder::host_knows(const QueuedWork& work) const { return known_by(work) != kNoTime; }

bool StreamOrder::is_before(const QueuedWork& earlier, const QueuedWork& later) const {
  return has_waited_for(later, earlier) || known_by(earlier) <= later.clock.host;
}

// One access comes before its kernel sets a flag, and the other after its kernel has polled, and the two kernels meet
// at a volatile or atomic word.
bool StreamOrder::passes_flag(const Footprint& giver, const Footprint& taker) const {
  if (giver.site == nullptr || taker.site == nullptr || !giver.site->precedes_flag || !taker.site->follows_poll)
    return false;
  return std::ranges::any_of(allocations_.live(), [&](const auto& entry) {
    for (const Footprint& one : entry.second->footprints) {
      if (one.work != giver.work || !one.is_strong || !one.writes) continue;
      for (const Footprint& other : entry.second->footprints) {
        if (other.work == taker.work && other.is_strong && one.runs.first_shared_with(other.runs)) return true;
      }
    }
    return false;
  });
}

Party StreamOrder::party_of(const Footprint& footprint, u64 address) const {
  const QueuedWork& work = *footprint.work;
  const std::string_view verb = work.kind == Kind::kFree         ? "frees"
                                : work.kind == Kind::kAllocation ? "allocates"
                                : footprint.writes               ? "writes"
                                                                 : "reads";
  const bool is_named = work.kind == Kind::kCopy || work.kind == Kind::kFill || work.kind == Kind::kStandIn;
  Party party =
      work.party(findings_, text("{}{} it", is_named ? text("{} ", noun_for(work)) : "", verb), footprint.site);
  party.has_thread = footprint.site != nullptr && address == footprint.witness_address;
  party.block = footprint.witness_block;
  party.thread = footprint.witness_thread;
  return party;
}

void StreamOrder::report(const Allocation& allocation, const Footprint& earlier, const Footprint& later, u64 address) {
  const bool is_in_queued_order = earlier.work->id < later.work->id;
  const Footprint &first = is_in_queued_order ? earlier : later, &second = is_in_queued_order ? later : earlier;
  const QueuedWork &one = *first.work, &other = *second.work;
  const bool frees = one.kind == Kind::kFree || other.kind == Kind::kFree;
  const FindingKind kind = frees ? FindingKind::kUseAfterFree : FindingKind::kStreamRace;
  if (passes_flag(first, second) || passes_flag(second, first))
    return findings_.forgive(Exemption::kKernelFlags, first.site, second.site);
  if (!findings_.is_new(kind, place_of(first), place_of(second))) return;
  const bool has_two_gpus = one.device != other.device;
  std::vector<Party> parties{party_of(first, address), party_of(second, address)};
  parties[0].stream = one.stream_name(has_two_gpus);
  parties[1].stream = other.stream_name(has_two_gpus);
  findings_.report(
      {kind,
       text("{} in {} and {} in {} both use {}, and nothing orders them", noun_for(one), one.stream_name(has_two_gpus),
            noun_for(other), other.stream_name(has_two_gpus), Allocations::describe(allocation, address)),
       remedy_for(one, other), std::move(parties), allocations_.history_of(allocation)});
}

// It looks at every footprint, so it waits until there are a quarter more.
void StreamOrder::sweep(Allocation& allocation) const {
  const u64 oldest = unfinished_.empty() ? last_work_ + 1 : *unfinished_.begin();
  std::vector<Footprint>& kept = allocation.footprints;
  std::erase_if(kept, [&](const Footprint& old) {
    return known_by(*old.work) <= oldest && !(old.writes && old.work->queued.is_untold());
  });
  if (kept.size() > kMostFootprints) merge_oldest(kept, kept.size() - kMostFootprints);
  allocation.next_sweep = kept.size() + kept.size() / 4;
}

void StreamOrder::add(Allocation& allocation, Footprint footprint) {
  const QueuedWork& work = *footprint.work;
  std::vector<Footprint>& kept = allocation.footprints;
  if (kept.size() >= allocation.next_sweep) sweep(allocation);
  bool has_emptied = false;
  for (Footprint& old : kept) {
    if (!old.runs.may_meet(footprint.runs) || old.work == footprint.work) continue;
    // Whatever is ordered after this work is ordered after those before it in its stream.
    if (old.work->channel == work.channel) {
      if (likeness_of(old) == likeness_of(footprint) || (footprint.writes && !footprint.is_strong))
        old.runs.subtract(footprint.runs);
      has_emptied = has_emptied || old.runs.empty();
    } else if ((old.writes || footprint.writes) && !(old.is_strong && footprint.is_strong) &&
               (!is_before(*old.work, work) || do_threads_clash(old, footprint))) {
      if (const std::optional<u64> address = old.runs.first_shared_with(footprint.runs))
        report(allocation, old, footprint, *address);
    }
  }
  if (has_emptied) drop_empty(kept);
  kept.push_back(std::move(footprint));
}

}  // namespace wg::check
