// What is a race to the letter, but common in correct code. docs/check.md lists these for users.
#include "instruments/check/kernel/races.h"

namespace wg::check {
namespace {

using Layout = StampLayout;

// A compare-and-swap loop starts with a plain load. An atomic on half a word is such a loop on the whole word, which
// leaves the other half as it is.
bool is_loop_beside(const Site& site, const Site& other) {
  const bool is_narrower = other.bytes < site.bytes && site.bytes == 4;
  return (site.precedes_atomic && (other.is_atomic || is_narrower)) || (site.compares && is_narrower);
}

// A flag passes on the block's loads, and after a fence its stores.
void note_flag(const Access& access) {
  const bool has_fenced = access.block.order.has_fenced(access.warp, true);
  std::erase_if(access.block.unreleased, [&](const std::pair<Site*, bool>& entry) {
    const auto [site, writes] = entry;
    if (has_fenced || !writes) site->precedes_flag = true;
    return site->precedes_flag;
  });
}

// The other write has not reached memory yet if it is of this same dispatch.
bool writes_same_value(const Access& access, unsigned lane, std::optional<u32> other, const u8* memory) {
  const hooks::Dispatch& dispatch = access.dispatch;
  const auto value_in = [&](u32 thread) {
    std::array<u32, 4> words{};
    for (u32 word = 0; access.site.data != sass::kZeroRegister && word * 4 < access.bytes; ++word)
      words[word] = dispatch.read_register(thread / 32, false, access.site.data + word)[thread % 32];
    return words;
  };
  const u32 own = access.thread(lane);
  if (other && *other < own && bit(dispatch.warps(), *other / 32) &&
      bit(dispatch.executing_lanes(*other / 32), *other % 32)) {
    Addresses theirs{};
    dispatch.addresses(*other / 32, 0, theirs);
    if (theirs[*other % 32] == access.addresses[lane])
      return std::memcmp(value_in(own).data(), value_in(*other).data(), access.bytes) == 0;
  }
  return memory != nullptr && std::memcmp(value_in(own).data(), memory, access.bytes) == 0;
}

// Whether two lanes of one cp.async move the same bytes to the same place, as CUTLASS's do with a shared scale.
// Lanes are visited in order, so a stamp of a later lane is from an earlier copy.
bool copy_alike(const Access& access, unsigned lane, unsigned other) {
  if (other >= lane || !bit(access.lanes, other) || access.addresses[lane] != access.addresses[other]) return false;
  Addresses sources{};
  access.dispatch.addresses(access.warp, 1, sources);
  const u32 reading = access.dispatch.source_predicate(0, access.warp);
  return sources[lane] == sources[other] && bit(reading, lane) == bit(reading, other);
}

}  // namespace

void Races::note_idioms(const Access& access, Use use) const {
  Site& site = access.site;
  BlockState& block = access.block;
  WarpState& warp = access.state();
  if (number_ >= block.executed.size()) block.executed.resize(sites_.size());
  Execution& executed = block.executed[number_];
  const bool is_first = !std::exchange(executed.has_run, true);
  executed.threads[access.warp] |= access.lanes;
  if (access.used != nullptr) {
    site.follows_poll = site.follows_poll || block.has_polled;
    if (use < kStrongWrite && is_first && !site.precedes_flag) block.unreleased.emplace_back(&site, access.writes);
    if (use == kStrongWrite && !block.unreleased.empty()) note_flag(access);
    block.has_polled = block.has_polled || use == kStrongRead || site.gives_old_value;
  }

  const unsigned first = lowest_bit(access.lanes);
  if (use == kRead) {
    warp.loaded = &site;
    warp.loaded_lane = first;
    warp.loaded_address = word_of(access, first);
  }
  if (use == kWrite) warp.stored[warp.stores++ % warp.stored.size()] = {&site, access.lanes};
  const bool follows_load = warp.loaded != nullptr && bit(access.lanes, warp.loaded_lane) &&
                            word_of(access, warp.loaded_lane) == warp.loaded_address;
  if (site.is_atomic && follows_load) launch_.learn(warp.loaded->precedes_atomic);
}

bool Races::is_swap_loop(const Site& first, const Site& second) {
  return is_loop_beside(first, second) || is_loop_beside(second, first);
}

std::optional<Exemption> Races::idiom_of(const Conflict& conflict) const {
  const Access& access = conflict.access;
  const Site &site = access.site, &other = conflict.other;
  if (is_swap_loop(site, other)) return Exemption::kSwapLoop;
  if (access.owner != nullptr) {
    // The reserved part of shared memory belongs to cooperative groups, whose scans rely on lanes running in step.
    if (access.offset(conflict.lane) - launch_.shared.start >= launch_.shared.bytes) return Exemption::kReservedShared;
    // A flag in shared memory is read with plain loads, whether a fenced store or an atomic set it.
    const Site &writer = access.writes ? site : other, &reader = access.writes ? other : site;
    if (access.writes != is_writing(conflict.earlier_use) && writer.is_flag_store && reader.role == Site::Role::kAccess)
      return Exemption::kSharedFlag;
  }
  if (&site == &other && site.role == Site::Role::kMbarrierInit) return Exemption::kSameValue;
  // Each of the threads that agreed on a value may read it back.
  const auto is_own_store = [&](const auto& store) {
    return store.first == &other && bit(store.second, conflict.lane);
  };
  if (!access.writes && (conflict.earlier & Layout::kAgreed) != 0 &&
      std::ranges::any_of(access.state().stored, is_own_store))
    return Exemption::kSameValue;
  return std::nullopt;
}

bool Races::writes_agree(const Conflict& conflict) const {
  const Access& access = conflict.access;
  const Site& site = access.site;
  if (site.role == Site::Role::kSmallCopy) {
    const bool is_of_this_warp =
        &conflict.other == &site && conflict.is_within_block() && conflict.other_thread / 32 == access.warp;
    return access.writes && is_of_this_warp && copy_alike(access, conflict.lane, conflict.other_thread % 32);
  }
  const bool are_stores =
      access.writes && is_writing(conflict.earlier_use) && !site.is_atomic && !conflict.other.is_atomic;
  const bool is_from_registers = site.role == Site::Role::kAccess && !access.actor &&
                                 site.lanes_with_addresses == kEveryLane && access.bytes <= 16;
  if (!are_stores || !is_from_registers || conflict.is_in_flight()) return false;
  const u8* memory = access.owner != nullptr
                         ? access.dispatch.shared_memory(access.owner->rank) + access.offset(conflict.lane)
                         : launch_.process().memory.translate(access.addresses[conflict.lane], access.bytes);
  const bool may_be_same_dispatch = &conflict.other == &site && conflict.is_within_block();
  // In Triton, every lane stores the sum of its warp, and a fused first step rounds it differently in each half. So
  // the other thread is compared with the lane of its own number here, which in its own warp is itself.
  const unsigned twin = conflict.other_thread % 32;
  const bool is_gathered = may_be_same_dispatch && bit(access.lanes, twin) &&
                           ((twin ^ conflict.lane) & ~access.state().butterflies) == 0 &&
                           access.site.stores_butterfly_sum(access.dispatch);
  if (is_gathered && conflict.other_thread / 32 == access.warp) return true;
  return writes_same_value(access, is_gathered ? twin : conflict.lane,
                           may_be_same_dispatch ? std::optional(conflict.other_thread) : std::nullopt, memory);
}

// Triton's spare threads repeat the loads of others, and store nothing. A cell remembers only two of its readers, so
// every thread that does use the value must also be one that stores.
bool Races::drops_value(const BlockState& block, const Suspect& suspect) const {
  const auto executed = [&](const Site* site) {
    const auto found = numbers_.find(site);
    const bool is_there = found != numbers_.end() && found->second < block.executed.size();
    return is_there ? block.executed[found->second].threads : Threads{};
  };
  Threads users{};
  for (const u32 sink : suspect.flow->sinks)
    std::ranges::transform(users, executed(launch_.sites.find(sink)), users.begin(), std::bit_or());
  const Threads readers = executed(suspect.reader), writers = executed(suspect.writer);
  for (size_t warp = 0; warp < users.size(); ++warp) {
    const bool is_shared_out = suspect.flow->leaves_lane_at.has_value() && users[warp] != 0;
    if (((is_shared_out ? kEveryLane : users[warp]) & suspect.threads[warp]) != 0) return false;
    if ((users[warp] & readers[warp] & ~writers[warp]) != 0) return false;
  }
  return true;
}

}  // namespace wg::check
