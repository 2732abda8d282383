// How strong accesses release and acquire, and whether two accesses that conflict are in order.
#include "instruments/check/kernel/races.h"

namespace wg::check {
namespace {

using Role = Site::Role;
using Layout = StampLayout;

}  // namespace

// A warp that spins on a lock would otherwise add a node at every try.
void Races::publish(const Access& access, Released& released, u64 word) {
  const BlockOrder& order = access.block.order;
  if (!access.site.is_atomic) released = {};
  const std::pair published{word, order.fenced(access.warp, false)};
  WarpState& warp = access.block.warps[access.warp];
  const bool is_own_block = released.own_block == access.block.id;
  if (warp.published == published && is_own_block && released.to_own != 0) return;
  warp.published = published;
  if (!is_own_block) released.to_own = 0;
  released.own_block = access.block.id;
  for (const NodeId node : order.fenced(access.warp, false))
    released.to_own = launch_.causality.join(released.to_own, node);
  if (access.used != nullptr && access.site.scope == Scope::kBlock) return;
  for (const NodeId node : order.fenced(access.warp, true))
    released.to_any = launch_.causality.join(released.to_any, node);
}

// Every strong read acquires, with or without a fence after it. A strong write releases only what a fence before it
// did.
void Races::synchronise(const Access& access, Use use) {
  BlockOrder& order = access.block.order;
  const bool acquires = !access.writes || access.site.gives_old_value;
  const bool releases = use == kStrongWrite && order.has_fenced(access.warp, false);
  // A flag with no fence still tells that the block's loads are done. Look-back scans work in place so.
  const bool is_lone_flag =
      use == kStrongWrite && !access.site.is_atomic && access.used != nullptr && count_bits(access.lanes) == 1;
  if (released_.empty() && !releases && !is_lone_flag) return;
  u64 previous = 0;
  for (const unsigned lane : SetBits(access.lanes)) {
    const u64 word = word_of(access, lane);
    if (word == previous) continue;
    previous = word;
    const auto found = releases || is_lone_flag ? released_.try_emplace(word).first : released_.find(word);
    if (found == released_.end()) continue;
    Released& released = found->second;
    if (acquires && released.own_block == access.block.id) order.acquire(access.warp, released.to_own);
    if (acquires && (access.used == nullptr || access.site.scope != Scope::kBlock))
      order.acquire(access.warp, released.to_any);
    if (releases || is_lone_flag) {
      publish(access, released, word);
      if (is_lone_flag) released.to_any = launch_.causality.join(released.to_any, order.release_unfenced(access.warp));
    } else if (access.writes && access.site.overwrites && !access.site.is_atomic) {
      released_.erase(found);
    }
  }
}

Races::Conflict Races::conflict(const Access& access, unsigned lane, Stamp earlier, Use earlier_use) const {
  return {access,
          lane,
          earlier,
          earlier_use,
          *sites_[Layout::site(earlier)],
          layout_.block(earlier),
          Layout::thread(earlier)};
}

// Whoever has read the latest strong write to a word comes after it, and after the atomics before it. So the last block
// to count itself in may reset the counter with a plain store.
bool Races::has_observed(const Access& access, unsigned lane, const ShadowPage& page, u32 cell) {
  const Stamp latest = page.find(kStrongWrite)[cell];
  if (access.site.scope != Scope::kNone || latest == 0) return false;
  const Conflict with_write = conflict(access, lane, latest, kStrongWrite);
  if (with_write.other.gives_old_value && is_ordered(with_write)) return true;
  const Stamp* reads = page.find(kStrongRead);
  return reads != nullptr && reads[cell] != 0 && is_ordered(conflict(access, lane, reads[cell], kStrongRead));
}

bool Races::has_landed(const Conflict& conflict) {
  const Access& access = conflict.access;
  BlockOrder& order = access.block.order;
  const auto for_every_lane = [&] {
    WarpState& warp = access.state();
    warp.landed[warp.landings++ % warp.landed.size()] = conflict.earlier;
    return true;
  };
  const u32 thread = access.thread(conflict.lane);
  const Tick tick = layout_.tick(conflict.earlier);
  if (conflict.other.role == Role::kTensorWork) {
    const Event work{tensor_work_of(conflict.other_block), conflict.other_thread / 32, tick};
    return order.has_learnt(access.warp, work) && for_every_lane();
  }
  const Flight& flight = launch_.flights.at(conflict.other_block, tick);
  for (const auto& [completion, rank] : flight.phases) {
    const bool is_for_these_bytes = access.owner == nullptr || flight.rank_told_for(access.owner->rank) == rank ||
                                    !is_writing(conflict.earlier_use);
    if (is_for_these_bytes && order.has_learnt(access.warp, completion)) return for_every_lane();
  }

  // A thread waits for its own cp.async alone.
  const bool is_small_copy = conflict.other.role == Role::kSmallCopy;
  for (const auto& [wait, lanes] : flight.waits) {
    const bool has_waited = conflict.is_within_block() && wait.warp == access.warp && !is_small_copy;
    if (has_waited && bit(lanes, thread % 32)) return lanes != kEveryLane || for_every_lane();
    const u32 waiter = is_small_copy ? conflict.other_thread : wait.warp * 32 + lowest_bit(lanes);
    if (conflict.is_within_block() && order.has_met(access.warp, thread % 32, waiter, wait.tick))
      return wait.tick >= order.floor() || for_every_lane();
    if (order.has_learnt(access.warp, wait)) return for_every_lane();
  }
  for (const auto& [wait, lanes] : flight.waits) {
    if (order.has_learnt(access.warp, {unfenced(wait.agent), wait.warp, wait.tick, wait.since}))
      return for_every_lane();
  }
  if (!is_small_copy) return false;
  if (access.site.role == Role::kSmallCopy && conflict.is_within_block() && conflict.other_thread == thread)
    return true;
  return order.has_learnt(access.warp, {copies_of(conflict.other_block), conflict.other_thread / 32, tick});
}

bool Races::is_ordered(const Conflict& conflict) {
  if (conflict.is_in_flight()) return has_landed(conflict);
  const Access& access = conflict.access;
  BlockOrder& order = access.block.order;
  Event event{conflict.other_block, conflict.other_thread / 32, layout_.tick(conflict.earlier)};
  const unsigned lane = access.thread(conflict.lane) % 32;
  if (conflict.is_within_block() && order.has_met(access.warp, lane, conflict.other_thread, event.tick)) return true;
  if (order.has_learnt(access.warp, event)) return true;

  // Only a store that another block is to see needs a fence. The one for an mbarrier leaves no instruction.
  const bool is_store = is_writing(conflict.earlier_use) && conflict.other.role != Role::kMbarrierInit;
  event.agent = unfenced(event.agent);
  if ((is_store && !conflict.is_within_block()) || !order.has_learnt(access.warp, event)) return false;
  if (access.used != nullptr) launch_.forgive(Exemption::kLookBack, &conflict.other, &access.site);
  return true;
}

// L1 is not coherent. A plain load sees another block's store only if L1 was invalidated after the flag was read.
std::optional<Races::Problem> Races::problem_in(const Conflict& conflict) {
  if (!is_ordered(conflict)) return Problem::kUnordered;
  const Access& access = conflict.access;
  if (access.writes || access.used == nullptr) return std::nullopt;
  if (access.site.is_non_coherent) return Problem::kNonCoherent;
  if (!access.site.is_cached || conflict.is_within_block() || conflict.is_in_flight()) return std::nullopt;
  const Event store{conflict.other_block, conflict.other_thread / 32, layout_.tick(conflict.earlier)};
  return access.block.order.has_refreshed(store) ? std::nullopt : std::optional(Problem::kStaleLine);
}

bool Races::judge(const Conflict& conflict, Use use) {
  const Access& access = conflict.access;
  const Site &site = access.site, &other = conflict.other;
  const bool do_scopes_meet =
      conflict.is_within_block() || access.owner != nullptr || std::min(site.scope, other.scope) > Scope::kBlock;
  if (use >= kStrongWrite && conflict.earlier_use >= kStrongWrite && do_scopes_meet) return false;
  const std::optional<Problem> problem = problem_in(conflict);
  if (!problem) return false;
  const std::optional<Exemption> idiom = idiom_of(conflict);
  const bool agrees = !idiom && writes_agree(conflict);
  if (idiom || agrees) {
    launch_.forgive(idiom.value_or(Exemption::kSameValue), &other, &site);
  } else {
    report(conflict, *problem);
  }
  return agrees;
}

// Bulk copies and wgmma read shared memory through another proxy, which a barrier alone does not order with plain
// stores. CUTLASS has no such fence after cp.async.
void Races::check_proxy(const Conflict& conflict) {
  if (conflict.other.role != Role::kAccess || !conflict.is_within_block()) return;
  const BlockOrder& order = conflict.access.block.order;
  const Tick tick = layout_.tick(conflict.earlier);
  if (order.has_fenced_proxy(conflict.other_thread / 32, tick) || order.has_fenced_proxy(conflict.access.warp, tick))
    return;
  report(conflict, Problem::kNoProxyFence);
}

}  // namespace wg::check
