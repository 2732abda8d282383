#include "instruments/nan/tensor_memory.h"

#include "machine/sm/access.h"

namespace wg::nan {
namespace {

using CellUse = hooks::TensorCells::Use;

constexpr u32 kStripLanes = 32;

Input worst_stored(const Step& step) {
  Input worst;
  for (const Slot slot : step.site.reads) {
    if (slot >= kUniformSlots) continue;
    step.state.registers.for_each(slot, step.lanes, [&](unsigned /*lane*/, unsigned /*byte*/, const Mark& mark) {
      worst.keep_worse(Input(mark->result, mark));
    });
    const Field field{slot, sm::kFp32};
    for (const unsigned lane : SetBits(step.special_lanes(field))) worst.keep_worse(step.operand(field, lane));
  }
  return worst;
}

}  // namespace

void TensorMemory::Column::keep_worse(const Column& other) {
  const Input before = worst;
  worst.keep_worse(other.worst);
  const bool is_changed = worst.mark != before.mark || std::isfinite(worst.value) != std::isfinite(before.value);
  if (other.product.site != nullptr && (is_changed || product.site == nullptr)) product = other.product;
}

// The type of the factors is in a descriptor. FP16's infinities and NaNs include the high bits of all the wider types'.
Input TensorMemory::worst_in_lines(const Step& step, const hooks::TensorWork& work) {
  constexpr u32 kLineBytes = 16;
  Input worst;
  for (const std::vector<u32>& lines : work.lines) {
    for (const u32 address : lines) {
      const u8* line =
          step.dispatch.shared_memory(address >> sm::kSharedOffsetBits) + (address & sm::kSharedOffsetMask);
      for (const auto& [offset, mark] : memories_.load(Location::of(hooks::Space::kShared, address), kLineBytes))
        worst.keep_worse(Input(mark->result, mark));
      for (u32 offset = 0; offset < kLineBytes; offset += 2) {
        const u16 bits = load<u16>(line + offset);
        if (sm::kFp16.is_finite(bits)) continue;
        const bool is_infinite = !sm::kFp16.is_nan(bits) || sm::kBf16.magnitude(bits) == sm::kBf16.infinity();
        worst.keep_worse(Input(is_infinite ? INFINITY : NAN));
      }
    }
  }
  return worst;
}

void TensorMemory::add(const Step& step, const hooks::TensorWork& work) {
  Column brought{worst_in_lines(step, work)};
  if (work.lines[1].empty()) brought.worst.keep_worse(worst_stored(step));
  // Of the kinds of product, only this one has factors of 16 bits or more.
  if (step.dispatch.instruction().opcode == "UTCHMMA") brought.product = step.spot(lowest_bit(step.lanes));

  for (const hooks::TensorCells& cells : work.cells) {
    for (u32 lane = round_down(cells.first_lane, kStripLanes); lane < cells.first_lane + cells.lanes;
         lane += kStripLanes) {
      std::vector<Column>& strip = strips_[{cells.rank, lane / kStripLanes}];
      strip.resize(hooks::kTensorColumns);
      const u32 end = std::min(cells.first_column + cells.columns, hooks::kTensorColumns);
      // Half of a strip leaves the other half as it was.
      const bool replaces = cells.use != CellUse::kAccumulate && (cells.lanes >= kStripLanes || work.rows != 0);
      for (u32 column = cells.first_column; column < end; ++column) {
        if (cells.use == CellUse::kRead) {
          brought.keep_worse(strip[column]);
        } else if (replaces) {
          strip[column] = brought;
        } else {
          strip[column].keep_worse(brought);
        }
      }
    }
  }
  if (!step.site.writes.empty()) loaded_[step.warp] = brought;
}

void TensorMemory::follow(const Step& step) {
  if (step.site.writes.empty()) return;
  const auto& [worst, product] = loaded_[step.warp];
  Mark made_nan, made_infinity;
  for (const Slot slot : step.site.writes) {
    const Field field{slot, sm::kFp32};
    for (const unsigned lane : SetBits(step.special_lanes(field))) {
      const double result = step.result(field, lane);
      const bool is_new =
          product.site != nullptr && is_made_anew(result, worst) && (std::isinf(result) || std::isinf(worst.value));
      Mark& made = std::isnan(result) ? made_nan : made_infinity;
      if (is_new && made == nullptr) {
        const Formula formula{std::isnan(result) ? "a matrix product with the operand {}" : "a matrix product",
                              {worst.value}};
        made = step.launch.process.make_mark(product, formula, result, sm::kFp32, worst);
      }
      step.give(field, lane, is_new ? made : passed_on(result, worst));
    }
  }
  step.write();
}

}  // namespace wg::nan
