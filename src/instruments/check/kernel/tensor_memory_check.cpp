#include "instruments/check/kernel/tensor_memory_check.h"

namespace wg::check {
namespace {

using Role = Site::Role;
using CellUse = hooks::TensorCells::Use;

constexpr u32 kCellLanes = 16, kCellsPerColumn = hooks::kTensorLanes / kCellLanes, kOperandLineBytes = 16;

std::string_view verb_of(CellUse use) {
  return use == CellUse::kRead ? "reads" : use == CellUse::kFree ? "frees" : "writes";
}

std::string_view subject_of(const Site& site, CellUse use) {
  if (site.role == Role::kTensorWork)
    return site.place.instruction.find("MMA") != std::string::npos ? "a tcgen05.mma" : "a tcgen05.cp";
  return use == CellUse::kRead ? "a tcgen05.ld" : use == CellUse::kFree ? "a tcgen05.dealloc" : "a tcgen05.st";
}

std::string_view remedy_after(const Site& site, bool wrote) {
  if (site.role == Role::kTensorWork)
    return "let its thread call tcgen05.commit after it, and wait on that mbarrier first; check the parity of the wait";
  return wrote ? "put tcgen05.wait::st after the store, and then a barrier or an mbarrier between the two"
               : "let the warp that loads arrive on a barrier or an mbarrier, and wait on that first";
}

// Of the registers that a store takes, if every bit of them is undefined.
Taint taint_of_registers(const Step& step) {
  Taint taint = kDefined;
  for (const hooks::RegisterRange& range : step.dispatch.effects().reads) {
    for (u32 i = 0; step.registers() != nullptr && !range.uniform && i < range.count; ++i) {
      const Tainted& value = step.registers()->of_register(range.first + i);
      if (value.lanes != kEveryLane || value.has_partial_lane()) return kDefined;
      taint = value.taint;
    }
  }
  return taint;
}

}  // namespace

TensorMemoryCheck::BlockShadow& TensorMemoryCheck::shadow_of(u32 rank) {
  BlockShadow& shadow = shadows_[rank];
  shadow.cells.resize(size_t{hooks::kTensorColumns} * kCellsPerColumn);
  return shadow;
}

// Calls `visit(cell, column)`.
template <class Visit>
void TensorMemoryCheck::for_each_cell(const hooks::TensorCells& cells, Visit visit) {
  std::vector<Cell>& all = shadow_of(cells.rank).cells;
  for (u32 column = cells.first_column; column < cells.first_column + cells.columns; ++column) {
    for (u32 lane = cells.first_lane; lane < cells.first_lane + cells.lanes; lane += kCellLanes)
      visit(all[column * kCellsPerColumn + lane / kCellLanes], column);
  }
}

void TensorMemoryCheck::add(const Step& step, const hooks::TensorWork& work) {
  if (work.cells.empty()) return;
  if (work.cells.front().use == CellUse::kAllocate) {
    for (const hooks::TensorCells& cells : work.cells)
      for_each_cell(cells, [](Cell& cell, u32 /*column*/) { cell = {.is_allocated = true}; });
    return;
  }
  if (!std::ranges::all_of(work.cells, [&](const auto& cells) { return is_within_bounds(step, cells); })) return;
  const Touch touch = touch_of(step, work.cells.front());
  if (step.site.role == Role::kTensorWork) step.state().flight = touch.flight;
  for (const std::vector<u32>& lines : work.lines) accesses_.check_operands(step, lines);
  for (const hooks::TensorCells& cells : work.cells) visit(step, touch, cells);
  follow_taint(step, work);
}

bool TensorMemoryCheck::is_within_bounds(const Step& step, const hooks::TensorCells& cells) {
  bool is_inside = cells.first_column + cells.columns <= hooks::kTensorColumns;
  if (is_inside) for_each_cell(cells, [&](const Cell& cell, u32 /*column*/) { is_inside &= cell.is_allocated; });
  if (is_inside) return true;
  Findings& findings = launch_.process().findings;
  if (!findings.is_new(FindingKind::kOutOfBounds, address_of(&step.site))) return false;
  findings.report(
      {FindingKind::kOutOfBounds,
       text("{} {} columns {} to {} of tensor memory, which are not all allocated", subject_of(step.site, cells.use),
            verb_of(cells.use), cells.first_column, cells.first_column + cells.columns - 1),
       "allocate enough columns with tcgen05.alloc, and free them only after their last use",
       {launch_.party(text("{} them", verb_of(cells.use)), step.site, step.block, step.first_thread())}});
  return false;
}

TensorMemoryCheck::Touch TensorMemoryCheck::touch_of(const Step& step, const hooks::TensorCells& cells) {
  BlockOrder& order = step.block.order;
  Touch touch{&step.site, step.block.rank, step.first_thread(), order.stamp(step.warp)};
  if (step.site.role == Role::kTensorWork) {
    touch.flight = order.new_flight();
  } else if (cells.use == CellUse::kWrite) {
    Tick& open = shadow_of(step.block.rank).stores[step.warp];
    touch.flight = open = open != 0 ? open : order.new_flight();
  }
  return touch;
}

void TensorMemoryCheck::visit(const Step& step, const Touch& touch, const hooks::TensorCells& cells) {
  std::array<Touch, 3> judged;  // Neighbouring cells mostly hold the same.
  const auto judge = [&](size_t slot, const Touch& earlier, u32 column) {
    if (earlier.site == nullptr || earlier == judged[slot]) return;
    judged[slot] = earlier;
    if (!is_ordered(step, earlier, slot == 0)) report_race(step, earlier, slot == 0, cells.use, column);
  };
  for_each_cell(cells, [&](Cell& cell, u32 column) {
    judge(0, cell.write, column);
    if (cells.use == CellUse::kRead) {
      const Touch& latest = cell.reads[0];
      if (latest.rank != touch.rank || latest.thread / 32 != step.warp) cell.reads[1] = latest;
      cell.reads[0] = touch;
      return;
    }
    judge(1, cell.reads[0], column);
    judge(2, cell.reads[1], column);
    cell = {.write = touch, .taint = cell.taint, .is_allocated = cells.use != CellUse::kFree};
  });
}

bool TensorMemoryCheck::is_ordered(const Step& step, const Touch& earlier, bool wrote) {
  BlockOrder& order = step.block.order;
  const u32 block = step.block.cluster[earlier.rank].id, warp = earlier.thread / 32;
  const bool is_own_block = earlier.rank == step.block.rank, is_own_warp = is_own_block && warp == step.warp;
  const auto follows = [&](Tick tick) {
    return is_own_warp || (is_own_block && tick < order.floor()) || order.has_learnt(step.warp, {block, warp, tick}) ||
           order.has_learnt(step.warp, {unfenced(block), warp, tick});
  };
  const bool is_work = step.site.role == Role::kTensorWork;
  if (earlier.site->role == Role::kTensorWork)
    return (is_work && follows(earlier.tick)) ||
           order.has_learnt(step.warp, {tensor_work_of(block), warp, earlier.flight});
  if (!wrote) return follows(earlier.tick);
  const std::vector<Flight::Wait>& waits = launch_.flights.at(block, earlier.flight).waits;
  return waits.empty() ? is_own_warp && !is_work : follows(waits.front().event.tick);
}

void TensorMemoryCheck::report_race(const Step& step, const Touch& earlier, bool wrote, CellUse use, u32 column) {
  Findings& findings = launch_.process().findings;
  if (!findings.is_new(FindingKind::kSharedRace, address_of(earlier.site), address_of(&step.site))) return;
  const CellUse earlier_use = wrote ? CellUse::kWrite : CellUse::kRead;
  findings.report({FindingKind::kSharedRace,
                   text("{} {} column {} of tensor memory and {} {} it, and nothing orders them",
                        subject_of(*earlier.site, earlier_use), verb_of(earlier_use), column,
                        subject_of(step.site, use), verb_of(use)),
                   std::string(remedy_after(*earlier.site, wrote)),
                   {launch_.party(text("{} it", verb_of(earlier_use)), *earlier.site,
                                  step.block.cluster[earlier.rank].index, earlier.thread),
                    launch_.party(text("{} it", verb_of(use)), step.site, step.block, step.first_thread())}});
}

void TensorMemoryCheck::wait_for_stores(const Step& step) {
  const Tick flight = std::exchange(shadow_of(step.block.rank).stores[step.warp], 0);
  const Event wait{step.block.id, step.warp, step.block.order.stamp(step.warp)};
  if (flight != 0) launch_.flights.at(step.block.id, flight).waits.push_back({wait, step.lanes});
}

NodeId TensorMemoryCheck::commit(const Step& step) {
  return launch_.causality.add(
      {.agent = tensor_work_of(step.block.id), .warp = step.warp, .tick = step.block.order.new_flight()});
}

// Only an operand that is undefined as a whole counts. Tiles at the edge of a matrix often are in part, and nobody
// stores those parts of the result.
Taint TensorMemoryCheck::taint_of_sources(const Step& step, const hooks::TensorWork& work) {
  const auto origin = [&](std::string_view memory) {
    return accesses_.taint().origin_of(step.site, step.block, step.first_thread(), nullptr, 0, memory);
  };
  const auto is_undefined = [&](u32 line) {
    const Definedness& shared = step.block.cluster[line >> sm::kSharedOffsetBits].shared_definedness;
    const u32 offset = line & sm::kSharedOffsetMask;
    return shared.of_word(offset, 1).taint == kNeverWritten &&
           shared.of_word(offset + kOperandLineBytes - 1, 1).taint == kNeverWritten;
  };
  for (const std::vector<u32>& lines : work.lines) {
    if (!lines.empty() && std::ranges::all_of(lines, is_undefined)) return origin("shared memory");
  }
  for (const hooks::TensorCells& cells : work.cells) {
    if (cells.use != CellUse::kRead) continue;
    Taint least = std::numeric_limits<Taint>::max();
    for_each_cell(cells, [&](const Cell& cell, u32 /*column*/) { least = std::min(least, cell.taint); });
    if (least != kDefined) return least == kNeverWritten ? origin("tensor memory") : least;
  }
  return step.site.role == Role::kTensorAccess ? taint_of_registers(step) : kDefined;
}

void TensorMemoryCheck::follow_taint(const Step& step, const hooks::TensorWork& work) {
  const Taint taint = taint_of_sources(step, work);
  if (taint != kDefined && !step.dispatch.effects().writes.empty())
    step.registers_to_taint().set_results(step.dispatch.effects(), step.lanes, Tainted::whole(step.lanes, taint));
  const bool computes = work.rows != 0;
  for (const hooks::TensorCells& cells : work.cells) {
    if (cells.use < CellUse::kWrite) continue;
    for_each_cell(cells, [&](Cell& cell, u32 /*column*/) {
      if (cells.use == CellUse::kWrite || taint != kDefined) {
        cell.taint = taint;
      } else if (computes && cell.taint == kNeverWritten) {
        cell.taint =
            accesses_.taint().origin_of(step.site, step.block, step.first_thread(), nullptr, 0, "tensor memory");
      }
      if (computes) cell.taint = computed(cell.taint);
    });
  }
}

}  // namespace wg::check
