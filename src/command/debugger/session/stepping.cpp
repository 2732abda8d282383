// Moves the thread in focus by lines and instructions. Other warps run on meanwhile, as they would have anyway.
#include "command/debugger/session/debugger.h"
#include "support/text.h"

namespace wg::debugger {
namespace {

using Reason = wire::Halt::Reason;
using Way = wire::Resume::Way;

// The outermost lines of a chain.
InlineChain outermost(const InlineChain& chain, size_t count) {
  return {chain.end() - static_cast<std::ptrdiff_t>(std::min(count, chain.size())), chain.end()};
}

// A step never ends where this is empty.
InlineChain lines_of(Module& module, u32 entry, const Module::Run& run) {
  return run.is_prologue ? InlineChain() : visible_chain(module, entry, run);
}

template <class IsSkipped>
std::vector<wire::Range> ranges_where(Module& module, u32 entry, u32 pc, IsSkipped is_skipped) {
  std::vector<wire::Range> ranges;
  for (const Module::Run& run : module.runs_of(module.function_at(pc))) {
    const InlineChain chain = lines_of(module, entry, run);
    if (!chain.empty() && !is_skipped(chain)) continue;
    if (ranges.empty() || ranges.back().end != run.range.first) ranges.push_back(run.range);
    ranges.back().end = run.range.end;
  }
  return ranges;
}

}  // namespace

// Where the selected frame stands.
struct Debugger::Stance {
  u32 calls = 0;  // That it is inside.
  u32 pc = 0;
  size_t depth = 1;
  InlineChain lines;  // Its own, and those that it is inlined at.
};

Debugger::Stance Debugger::stance() {
  const Frame& frame = frames_.at(selected_);
  const InlineChain chain = lines_of(module(), halt_.launch.entry, module().run_at(frame.pc));
  return {frames_.back().calls - frame.calls, frame.pc, frame.depth, outermost(chain, frame.depth)};
}

wire::Target Debugger::target_here() const {
  return {.launch = halt_.launch.number, .thread = focus_.value_or(wire::Thread{})};
}

void Debugger::step(Stride stride, Direction direction) {
  halt();
  const bool is_by_lines = stride == Stride::kIntoLine || stride == Stride::kOverLine;
  if (is_by_lines && !halt_.launch.has_lines)
    throw Refusal("this kernel has no lines; build it with -lineinfo or -G, or use stepi");
  if (direction == Direction::kBackward) return step_backward(stride);
  if (halt_.reason == Reason::kFault)
    throw Refusal("the launch cannot go past its fault; step back, or continue the program");
  if (!focus_) throw Refusal("the launch has ended; continue, or step back");
  if (frames_.empty() && stride != Stride::kOut)
    throw Refusal("this thread has exited; choose another, finish the launch, or step back");
  step_forward(stride);
}

void Debugger::step_forward(Stride stride) {
  const Stance from = frames_.empty() ? Stance{} : stance();
  const u32 entry = halt_.launch.entry;
  wire::Target target = target_here();
  target.depth = from.calls;
  std::optional<size_t> depth;

  if (stride == Stride::kOut && from.calls == 0 && from.depth == 1) {
    resume({.minds_points = false, .to_end_of = halt_.launch.number});
    return settle();
  }
  if (stride == Stride::kIntoLine && selected_ == 0 && !from.lines.empty() &&
      lines_of(module(), entry, module().run_at(from.pc)).size() > from.depth) {
    halt_.reason = Reason::kArrived;
    return set_focus(focus_, from.depth + 1);
  }
  if (stride == Stride::kIntoInstruction || stride == Stride::kOverInstruction) {
    // A thread that is not issuing has yet to come to the instruction that it stands at.
    target.passes = static_cast<u32>(std::ranges::count_if(splits(), [&](const wire::Split& split) {
      return split.block == focus_->block && split.warp == focus_->warp() && bit(split.lanes, focus_->lane()) &&
             !split.is_issuing && split.wait.empty();
    }));
    if (stride == Stride::kOverInstruction) target.deepest = from.calls;
  } else if (stride == Stride::kOut && from.depth == 1) {
    target.deepest = from.calls - 1;
  } else {
    const size_t shared = stride == Stride::kOut ? from.depth - 1 : from.depth;
    target.skipped = ranges_where(module(), entry, from.pc, [&](const InlineChain& chain) {
      if (stride == Stride::kIntoLine) return chain == from.lines;
      return chain.size() >= from.depth && outermost(chain, shared) == outermost(from.lines, shared);
    });
    if (stride != Stride::kIntoLine) {
      target.deepest = from.calls;
      depth = shared;
    }
  }

  stride == Stride::kIntoLine ? step_into_line(target, from) : resume({.has_target = true, .target = target});
  settle();
  const bool is_in_same_call = state_ == State::kHalted && !frames_.empty() && frames_.back().calls == from.calls;
  if (is_in_same_call && halt_.reason == Reason::kArrived) set_focus(focus_, depth);
}

// In a function that was entered, it goes on to the first line. If there is none, it comes back and goes on from there.
void Debugger::step_into_line(const wire::Target& target, const Stance& from) {
  const u32 entry = halt_.launch.entry;
  wire::Target next = target;
  while (true) {
    resume({.has_target = true, .target = next});
    if (state_ != State::kHalted || halt_.reason != Reason::kArrived) return;
    const auto calls = low_word(inferior_->ask(wire::AskCalls{target.thread}).size());
    const InlineChain lines = lines_of(module(), entry, module().run_at(halt_.pc));
    if (!lines.empty() && (calls != from.calls || lines != from.lines)) return;
    next = target;
    if (calls == from.calls) continue;
    next.deepest = next.depth = calls;
    next.skipped = ranges_where(module(), entry, halt_.pc, [](const InlineChain& /*chain*/) { return false; });
  }
}

std::optional<wire::Footstep> Debugger::look_back(const wire::Thread& thread,
                                                  const std::function<bool(const wire::Footstep&)>& is_wanted) {
  for (wire::Moment before = halt_.moment; !inferior_->is_interrupted();) {
    const std::vector<wire::Footstep> path = inferior_->ask(wire::AskPath{thread, before});
    if (path.empty()) return std::nullopt;
    const auto found = std::find_if(path.rbegin(), path.rend(), is_wanted);
    if (found != path.rend()) return *found;
    before = path.front().moment;
  }
  inferior_->calm();
  throw Refusal("it was interrupted");
}

// It ends at the start of a line: of this one if the thread is in the middle of it, and else of the one before.
void Debugger::step_backward(Stride stride) {
  const wire::Thread thread = last_focus_.first == halt_.launch.number ? last_focus_.second : wire::Thread{};
  const Stance from = frames_.empty() ? Stance{} : stance();
  if (stride == Stride::kOut && from.calls == 0 && from.depth == 1)
    throw Refusal("the kernel has no caller; reverse-continue goes to the start of the launch");
  const bool enters = stride == Stride::kIntoLine || stride == Stride::kIntoInstruction;
  const size_t shared = stride == Stride::kOut ? from.depth - 1 : from.depth;
  std::optional<wire::Footstep> goal;
  InlineChain goal_lines;

  const auto is_far_enough = [&](const wire::Footstep& step) {
    if (!enters && step.depth > from.calls) return false;
    InlineChain lines = lines_of(module(), halt_.launch.entry, module().run_at(step.pc));
    if (stride == Stride::kOut) {
      const bool is_inside =
          step.depth == from.calls &&
          (lines.empty() || (lines.size() >= from.depth && outermost(lines, shared) == outermost(from.lines, shared)));
      if (!is_inside || from.depth > 1) goal = is_inside || step.depth < from.calls || !goal ? step : goal;
      return !is_inside;
    }
    if (stride == Stride::kIntoInstruction || stride == Stride::kOverInstruction) {
      goal = step;
      return true;
    }
    if (lines.empty()) return false;
    if (!enters && step.depth == from.calls) lines = outermost(lines, shared);
    if (goal && (step.depth != goal->depth || lines != goal_lines)) return true;
    goal = step;
    goal_lines = std::move(lines);
    return false;
  };
  look_back(thread, is_far_enough);
  if (!goal) throw Refusal("there is no more history: this is where the thread started");
  go_to(goal->moment, thread);
  if (state_ == State::kHalted && !enters && stride != Stride::kOverInstruction && goal->depth == from.calls)
    set_focus(thread, shared);
}

void Debugger::focus_on(const wire::Thread& thread) {
  const wire::Launch& launch = halt().launch;
  const Dim3 block = thread.block;
  if (block.x >= launch.grid.x || block.y >= launch.grid.y || block.z >= launch.grid.z ||
      thread.index >= launch.block.count())
    throw Refusal(text("there is no such thread, as the grid is {} blocks of {} threads", to_string(launch.grid),
                       to_string(launch.block)));
  const bool is_there = std::ranges::any_of(splits(), [&](const wire::Split& split) {
    return split.block == block && split.warp == thread.warp() && bit(split.lanes, thread.lane()) && split.has_started;
  });
  if (is_there) return set_focus(thread);

  const std::optional<u32> pc = frames_.empty() ? std::nullopt : std::optional(frames_.front().pc);
  const std::optional<size_t> depth = frames_.empty() ? std::nullopt : std::optional(frames_.front().depth);
  // In a loop it is the same pass. Both lists have the latest first.
  std::optional<wire::Footstep> latest;
  const auto passes_of = [&](const wire::Thread& whose) {
    std::vector<wire::Footstep> passes;
    latest.reset();
    look_back(whose, [&](const wire::Footstep& step) {
      latest = latest.value_or(step);
      if (step.pc == pc.value_or(step.pc)) passes.push_back(step);
      return !pc;
    });
    return passes;
  };
  const size_t pass = pc && focus_ ? passes_of(*focus_).size() : 0;
  const std::vector<wire::Footstep> passes = passes_of(thread);
  if (passes.size() > pass) {
    say_("[That thread ran earlier, so this is when it was here.]\n");
    go_to(passes[passes.size() - 1 - pass].moment, thread);
  } else if (latest && latest->exits) {
    say_(passes.empty() ? "[That thread never came here, so this is its last instruction.]\n"
                        : "[That thread came here less often, so this is the last time.]\n");
    go_to((passes.empty() ? *latest : passes.front()).moment, thread);
  } else if (halt_.reason == Reason::kFault || !focus_) {
    throw Refusal("that thread had not started when the launch ended");
  } else {
    say_("[That thread runs later, so the launch goes on until it comes here.]\n");
    resume({.has_target = true,
            .target = {.launch = launch.number, .thread = thread, .passes = low_word(pass - passes.size()), .pc = pc},
            .minds_points = false});
    settle();
  }
  if (state_ == State::kHalted && halt_.reason == Reason::kArrived && halt_.pc == pc) set_focus(thread, depth);
}

}  // namespace wg::debugger
