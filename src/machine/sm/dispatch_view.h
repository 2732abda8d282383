// What a watcher sees of one dispatch.
#pragma once

#include "machine/sm/access.h"

namespace wg::sm {

class DispatchView final : public hooks::Dispatch {
 public:
  DispatchView(const Op& op, const Group& group) : op_(op), group_(group) {}

  const hooks::LaunchInfo& launch() const override { return group_.launch.info; }
  Dim3 block() const override { return group_.block.index; }
  u32 rank() const override { return group_.block.rank; }
  const sass::Instruction& instruction() const override { return op_.detail->instruction; }
  const hooks::Effects& effects() const override { return op_.detail->effects; }
  u32 pc() const override { return op_.pc; }
  hooks::CodePlace place() const override {
    const Function& function = group_.launch.code->function_at(op_.pc);
    return {function.name, u64{op_.pc} * 16 - function.offset};
  }
  u32 warps() const override { return group_.members; }
  u32 active_lanes(unsigned warp) const override { return group_.active[warp]; }
  u32 executing_lanes(unsigned warp) const override {
    return bit(group_.warps, warp) ? group_.lanes[warp] & group_.active[warp] : 0;
  }
  void lanes(std::span<u32, kMaxWarps> active, std::span<u32, kMaxWarps> executing) const override {
    for (const unsigned warp : SetBits(group_.members)) {
      active[warp] = group_.active[warp];
      executing[warp] = executing_lanes(warp);
    }
  }
  u32 source(size_t index, unsigned thread) const override {
    const Source& operand = op_.in[index];
    if (operand.kind != Source::Kind::kRow) return group_.scalar(operand);
    return (group_.read(operand.row)[thread] & operand.keep) ^ operand.flip;
  }

  u32 source_predicate(size_t index, unsigned warp) const override {
    return group_.predicate(op_.in_predicate[index], warp);
  }

  u32 read_predicate(unsigned warp, unsigned index) const override { return group_.block.predicates[index][warp]; }
  std::span<const u32, kLanes> read_register(unsigned warp, bool uniform, unsigned index) const override {
    const auto row = static_cast<Row>((uniform ? kUniformRow : kRegisterRow) + index);
    return std::span<const u32, kLanes>(group_.read(row) + size_t{warp} * kLanes, kLanes);
  }
  void addresses(unsigned warp, size_t access, std::span<u64, kLanes> out) const override;
  std::optional<u64> regular_addresses(size_t access, std::span<u64, kMaxWarps> firsts) const override;
  Space space_of(u64 generic_address) const override { return sm::space_of(group_, generic_address); }
  u32 living_lanes(unsigned warp) const override { return group_.block.warps[warp].alive; }
  const u8* shared_memory(u32 rank) const override { return group_.block.cluster.block(rank).shared(); }

  void operand_lines(unsigned warp, std::vector<u32>& lines) const override;
  const hooks::Effects* effects_at(u32 pc) const override;
  void suppose(unsigned warp, const hooks::Supposition& inputs, std::span<hooks::Value> results) const override;

 private:
  const Op& op_;
  const Group& group_;
};

}  // namespace wg::sm
