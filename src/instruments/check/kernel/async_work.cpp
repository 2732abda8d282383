#include "instruments/check/kernel/async_work.h"

namespace wg::check {

void AsyncWork::begin_small_copy(const Step& step) {
  WarpCopies& copies = step.state().copies;
  if (copies.open_flight == 0) copies.open_flight = copies.small.emplace_back(step.block.order.new_flight());
  step.state().flight = copies.open_flight;
}

void AsyncWork::begin_bulk_copy(const Step& step) { step.state().flight = step.block.order.new_flight(); }

// Only as it runs does a bulk copy tell which way it goes. One to global memory ends with its group.
void AsyncWork::note_range(const Site& site, BlockState& block, const hooks::Reach& reach) {
  WarpState& warp = block.warps[reach.thread / 32];
  if (reach.space == hooks::Space::kGlobal) {
    std::vector<Tick>& open = warp.copies.bulk;
    if (reach.kind != hooks::AccessKind::kLoad && (open.empty() || open.back() != warp.flight))
      open.push_back(warp.flight);
  } else if (reach.address >> sm::kSharedOffsetBits == block.rank &&
             (block.bulk_copies.empty() || block.bulk_copies.back().flight != warp.flight)) {
    block.bulk_copies.push_back({warp.flight, &site, reach.thread, reach.kind != hooks::AccessKind::kLoad});
  }
}

// The four warps of a warpgroup issue the same groups, and each group is one flight of them all.
void AsyncWork::begin_product(const Step& step) {
  const hooks::Effects& effects = step.dispatch.effects();
  WarpProducts& products = step.state().products;
  std::vector<Tick>& flights = step.block.product_flights[step.warp / 4];
  if (products.committed == flights.size()) flights.push_back(step.block.order.new_flight());
  step.state().flight = flights[products.committed];
  step.block.order.synchronise_lanes(step.warp, kEveryLane, true);

  if (products.groups.empty() || products.groups.back().number != products.committed)
    products.groups.push_back({products.committed, &step.site});
  WarpProducts::Group& group = products.groups.back();
  for_each_slot(effects.writes, 0, [&](u32 slot) { group.results.set(slot); });
  // Descriptors are in uniform registers, which are read at once.
  for_each_slot(effects.reads, 0, [&](u32 slot) { group.inputs.set(slot, slot < kUniformSlots); });
  step.block.multiplying_warps |= 1U << step.warp;
  if (effects.sync.kind == hooks::Sync::Kind::kCommitProducts) ++products.committed;
}

// Both kinds of group are counted on one scoreboard.
void AsyncWork::commit_copies(const Step& step) {
  WarpCopies& copies = step.state().copies;
  const bool is_bulk = step.dispatch.effects().sync.kind == hooks::Sync::Kind::kCommitBulkCopies;
  copies.groups.push_back(std::exchange(is_bulk ? copies.bulk : copies.small, {}));
  if (!is_bulk) copies.open_flight = 0;
}

void AsyncWork::land(const Step& step, Tick flight) {
  const Event wait{step.block.id, step.warp, step.block.order.stamp(step.warp), launch_.causality.next()};
  launch_.flights.at(step.block.id, flight).waits.push_back({wait, step.lanes});
}

void AsyncWork::wait_for_copies(const Step& step) {
  const hooks::Sync& sync = step.dispatch.effects().sync;
  WarpCopies& copies = step.state().copies;
  if (sync.scoreboard != hooks::Sync::kCopyScoreboard || copies.groups.size() <= sync.may_remain) return;
  const auto end = copies.groups.end() - sync.may_remain;
  for (const std::vector<Tick>& group : std::span(copies.groups.begin(), end)) {
    for (const Tick flight : group) {
      land(step, flight);
      std::erase_if(copies.pending, [&](const PendingCopy& copy) {
        if (copy.flight == flight) races_.complete(step.block, step.warp, copy);
        return copy.flight == flight;
      });
    }
  }
  copies.groups.erase(copies.groups.begin(), end);
}

void AsyncWork::wait_for_products(const Step& step) {
  WarpProducts& products = step.state().products;
  const u32 may_remain = step.dispatch.effects().sync.may_remain;
  std::erase_if(products.groups, [&](const WarpProducts::Group& group) {
    const bool ends = group.number + may_remain < products.committed;
    if (ends) land(step, step.block.product_flights[step.warp / 4][group.number]);
    return ends;
  });
  if (products.groups.empty()) step.block.multiplying_warps &= ~(1U << step.warp);
}

// These copies keep their stamps from now on, as the mbarrier may order them before their own thread's wait does.
NodeId AsyncWork::release_copies(BlockState& block, unsigned warp) {
  WarpCopies& copies = block.warps[warp].copies;
  copies.pending.clear();
  copies.open_flight = 0;
  return launch_.causality.add({.agent = copies_of(block.id), .warp = warp, .tick = block.order.new_flight()});
}

void AsyncWork::check_registers(const Step& step) {
  const hooks::Effects& effects = step.dispatch.effects();
  for (const WarpProducts::Group& group : step.state().products.groups) {
    bool reads = false, writes = false;
    for_each_slot(effects.reads, 0, [&](u32 slot) { reads |= group.results[slot]; });
    for_each_slot(effects.writes, 0, [&](u32 slot) { writes |= group.results[slot] || group.inputs[slot]; });
    if (!reads && !writes) continue;
    Findings& findings = launch_.process().findings;
    if (!findings.is_new(FindingKind::kSharedRace, address_of(group.site), address_of(&step.site))) continue;
    findings.report(
        {FindingKind::kSharedRace,
         text("a thread {} a register that its wgmma still has in flight", step.site.verb(!reads)),
         "commit the wgmma, and wait for its group first, with wgmma.wait_group",
         {launch_.party("multiplies", *group.site, step.block.index, step.first_thread()),
          launch_.party(text("{} it", step.site.verb(!reads)), step.site, step.block, step.first_thread())}});
  }
}

void AsyncWork::check_exit(BlockState& block) {
  for (const BulkCopy& copy : block.bulk_copies) {
    const Flight& flight = launch_.flights.at(block.id, copy.flight);
    const auto is_awaited = [&](const Flight::Phase& phase) { return block.order.anyone_has_learnt(phase.completion); };
    if (!flight.waits.empty() || std::ranges::any_of(flight.phases, is_awaited)) continue;
    if (flight.phases.empty() && !copy.writes) continue;  // A store to global memory may outlive its block.
    Findings& findings = launch_.process().findings;
    if (!findings.is_new(FindingKind::kUseAfterFree, address_of(copy.site))) continue;
    findings.report(
        {FindingKind::kUseAfterFree,
         text("a block exits while a bulk copy may still be {} its shared memory", copy.writes ? "writing" : "reading"),
         "wait on the copy's mbarrier before the exit, or start no copy past the last tile",
         {launch_.party("starts the copy", *copy.site, block.index, copy.thread)}});
  }
}

}  // namespace wg::check
