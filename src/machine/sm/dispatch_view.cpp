#include "machine/sm/dispatch_view.h"

#include "machine/sm/isa/addresses.h"
#include "machine/sm/isa/warpgroup_mma.h"
#include "machine/sm/values.h"

namespace wg::sm {

void DispatchView::addresses(unsigned warp, size_t access, std::span<u64, kLanes> out) const {
  list_addresses(group_, op_.address[access], warp, out.data());
}

std::optional<u64> DispatchView::regular_addresses(size_t access, std::span<u64, kMaxWarps> firsts) const {
  const Address& parts = op_.address[access];
  const Plane& plane = group_.plane;
  const Formula& low = group_.formula(parts.low);
  const bool is_regular = (group_.warps & ~low.warps) == 0 && !plane.wraps(low.value) && parts.shift == 0 &&
                          group_.is_uniform(parts.high) && group_.is_uniform(parts.uniform_low) &&
                          group_.is_uniform(parts.uniform_high);
  if (!is_regular) return std::nullopt;
  const auto base = [&](Row row) { return group_.formula(row).value.base; };
  const u64 first = join(base(parts.low), base(parts.high)) + join(base(parts.uniform_low), base(parts.uniform_high)) +
                    static_cast<u64>(i64{parts.offset});
  for (const unsigned warp : SetBits(group_.warps))
    firsts[warp] = first + plane.above_base(low.value, size_t{warp} * kLanes);
  return join(low.value.x, plane.width_bits() < 5 ? low.value.y : 0);
}

void DispatchView::operand_lines(unsigned warp, std::vector<u32>& lines) const {
  lines.clear();
  if (effects().memory.kind == hooks::MemoryUse::Kind::kWarpgroupOperands) list_operand_lines(op_, group_, warp, lines);
}

const hooks::Effects* DispatchView::effects_at(u32 pc) const {
  const Code& code = *group_.launch.code;
  const Function& function = code.function_at(op_.pc);
  return u64{pc} * 16 - function.offset < function.size ? &code.ops()[pc].detail->effects : nullptr;
}

void DispatchView::suppose(unsigned warp, const hooks::Supposition& inputs, std::span<hooks::Value> results) const {
  Group alone = group_.narrowed_to(warp);
  hooks::Supposition other = inputs;
  const auto exchange_inputs = [&] {
    exchange(alone, warp, other.values);
    for (auto& [offset, value] : other.shared) std::swap(value, alone.block.shared()[offset]);
  };
  exchange_inputs();
  for (hooks::Value& result : results) fetch(alone, warp, result);
  try {
    op_.run(op_, alone);
  } catch (const Fault&) {  // It comes again when the instruction really runs.
  }
  exchange(alone, warp, results);
  exchange_inputs();
}

}  // namespace wg::sm
