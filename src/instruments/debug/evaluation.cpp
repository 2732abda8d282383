#include "instruments/debug/evaluation.h"

#include "support/text.h"

namespace wg::debug {
namespace {

using wire::Term;
using TermOp = Term::Op;

u32 along(Dim3 position, u64 axis) { return axis == 0 ? position.x : axis == 1 ? position.y : position.z; }

class ThreadState final : public wire::State {
 public:
  ThreadState(const wire::Thread& thread, const Scene& scene, const Scene& frame)
      : thread_(thread), scene_(scene), frame_(frame) {}

  u64 value_of(const Term& term) const override {
    switch (term.op) {
      case TermOp::kBlockIndex: return along(block().index, term.value);
      case TermOp::kThreadIndex: return along(block().launch->info.block.position(thread_.index), term.value);
      case TermOp::kLane: return thread_.lane();
      case TermOp::kWarp: return thread_.warp();
      case TermOp::kSettledRegister: require_settled(term.value); [[fallthrough]];
      case TermOp::kRegister: return register_at(term.value);
      case TermOp::kUniformRegister: return word(sm::kUniformRow + term.value, thread_.warp() * sm::kLanes);
      case TermOp::kPredicate: return u64{bit(block().predicates.at(term.value)[thread_.warp()], thread_.lane())};
      default: return frame_base();
    }
  }

  u64 load(wire::Space space, u64 address, u32 size) const override {
    std::array<u8, sizeof(u64)> bytes{};
    scene_.read(thread_, scene_.cell_at(thread_, space, address), {bytes.data(), size});
    return wg::load<u64>(bytes.data());
  }

 private:
  const sm::Block& block() const { return frame_.block_at(thread_.block); }

  u32 word(u64 row, u32 place) const {
    if (!bit(block().warps[thread_.warp()].alive, thread_.lane())) throw Refusal("the thread has exited");
    return block().word(static_cast<sm::Row>(row), place);
  }

  u32 register_at(u64 index) const {
    const u32 count = frame_.launch->facts.registers;
    if (index >= count) throw Refusal(text("the kernel has only {} registers", count));
    return word(sm::kRegisterRow + index, thread_.index);
  }

  void require_settled(u64 index) const {
    const std::optional<u32> pc = frame_.pc_of(thread_);
    if (!pc) return;
    for (const hooks::RegisterRange& range : frame_.launch->code().ops()[*pc].detail->effects.writes) {
      if (!range.uniform && index - range.first < range.count) throw Refusal("it is not live here");
    }
  }

  u32 frame_base() const {
    const std::vector<const Calls::Call*> calls = frame_.calls_of(thread_);
    return calls.empty() ? sm::kStackTop : calls.front()->stack_pointers[thread_.lane()];
  }

  const wire::Thread& thread_;
  const Scene &scene_, &frame_;
};

bool is_same_in_block(const Term& term) {
  if (term.operands.empty()) return term.op == TermOp::kConstant || term.op == TermOp::kBlockIndex;
  const bool reads_memory = term.op == TermOp::kLoad && static_cast<wire::Space>(term.value) != wire::Space::kConstant;
  return !reads_memory && std::ranges::all_of(term.operands, is_same_in_block);
}

}  // namespace

u64 evaluate(const Term& term, const wire::Thread& thread, const Scene& scene, const Scene& frame) {
  return wire::evaluate(term, ThreadState(thread, scene, frame));
}

bool may_hold_in(const Term& condition, Dim3 block, const Scene& scene) {
  const auto may_hold = [&](const Term& part) { return may_hold_in(part, block, scene); };
  if (condition.op == TermOp::kAnd) return std::ranges::all_of(condition.operands, may_hold);
  if (condition.op == TermOp::kOr) return std::ranges::any_of(condition.operands, may_hold);
  try {
    return !is_same_in_block(condition) || evaluate(condition, {block, 0}, scene, scene) != 0;
  } catch (const Refusal&) {
    return true;  // The user hears of it at the breakpoint.
  }
}

}  // namespace wg::debug
