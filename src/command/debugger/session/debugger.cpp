// Running, halting and looking.
#include "command/debugger/session/debugger.h"

#include "support/text.h"

namespace wg::debugger {
namespace {

using Reason = wire::Halt::Reason;
using Way = wire::Resume::Way;

constexpr u64 kMostWatchedBytes = 64 * kKiB;

// Triton gives what it inlines the kernel's name.
void name_after_def(SourceLine& line, debug_info::SourceFiles& sources) {
  constexpr std::string_view kDef = "def ";
  for (u32 number = line.file.ends_with(".py") ? line.line : 0; number > 0; --number) {
    const std::string_view words = trim(sources.line(line.file, number));
    if (!words.starts_with(kDef)) continue;
    line.function = words.substr(kDef.size(), words.find('(') - kDef.size());
    return;
  }
}

}  // namespace

Debugger::Debugger(Setup setup, Say say)
    : setup_(std::move(setup)), say_(std::move(say)), program_(setup_.program), breakpoints_(program_, say_) {}

Inferior& Debugger::inferior() {
  halt();
  return *inferior_;
}

const wire::Halt& Debugger::halt() const {
  if (state_ == State::kRunning) throw Refusal("no kernel is stopped, as the host's code is running");
  if (state_ != State::kHalted) throw Refusal("the program is not being run");
  return halt_;
}

Module& Debugger::module() { return program_.module_of(inferior(), halt_.launch); }

std::vector<wire::Split> Debugger::splits() { return inferior().ask(wire::AskSplits{}); }

void Debugger::run(const std::optional<std::vector<std::string>>& arguments, int input) {
  kill();
  const auto runner = [&](const std::string& socket) {
    in_runner();
    if (input >= 0) dup2(input, STDIN_FILENO);
    return setup_.run(socket, arguments);
  };
  const auto planner = [this](const wire::Launch& launch) {
    try {
      return breakpoints_.plan(*inferior_, launch, [&](const Frame& frame) {
        return Context(program_, history, *inferior_, launch, frame, {});
      });
    } catch (const Refusal& refusal) {
      say_(text("No breakpoint can be set in {}: {}.\n", launch.kernel, refusal.what()));
      return wire::Plan{};
    }
  };
  inferior_ = std::make_unique<Inferior>(runner, planner, attentions);
  for (auto& [number, point] : breakpoints_.all()) point.hits = 0;
  findings_read_ = {};
  order_ = {};
  await();
  settle();
}

void Debugger::kill() {
  inferior_.reset();
  state_ = State::kNotStarted;
  focus_.reset();
  last_focus_ = {};
  frames_.clear();
  program_.forget_processes();
  std::erase_if(breakpoints_.all(), [](const auto& entry) { return entry.second.kind == Point::Kind::kWatchpoint; });
}

void Debugger::interrupt() {
  if (inferior_ != nullptr) inferior_->interrupt();
}

void Debugger::give_up_waiting() {
  if (inferior_ != nullptr && order_.way == Way::kForward && !order_.has_target && !halt_.is_in_past)
    inferior_->give_up_waiting();
}

void Debugger::points_changed() {
  if (inferior_ != nullptr) inferior_->withdraw_plans();
}

void Debugger::go_on(Direction direction) {
  if (state_ == State::kRunning && direction == Direction::kForward) {
    await();
  } else {
    halt();
    const Way way = direction == Direction::kForward ? Way::kForward : Way::kBackward;
    // Other threads of the same dispatch may have hit other points.
    const bool has_turned = (way == Way::kBackward) != (order_.way == Way::kBackward);
    if (has_turned || !take_hits(halt_)) resume({.way = way});
  }
  settle();
}

void Debugger::go_to(const wire::Moment& moment, const wire::Thread& thread) {
  halt();
  resume({.way = Way::kTo, .moment = moment, .target = {.thread = thread}});
  settle();
}

void Debugger::resume(wire::Resume order) {
  order.watchpoints = breakpoints_.watchpoints(inferior_->current().id);
  order.passes_trap = passes_trap_;
  order_ = std::move(order);
  halt_.hits.clear();
  inferior_->calm();
  inferior_->resume(order_);
  await();
}

void Debugger::await() {
  state_ = State::kRunning;
  findings_.clear();
  while (true) {
    Inferior::Outcome outcome = inferior_->wait();
    if (const auto* ended = std::get_if<Inferior::Ended>(&outcome)) return note_end(ended->status);
    auto* const halt = std::get_if<wire::Halt>(&outcome);
    if (halt == nullptr) return;
    if (wants(*halt)) {
      halt_ = std::move(*halt);
      state_ = State::kHalted;
      inferior_->calm();
      return;
    }
    wire::Resume order = order_.way == Way::kTo ? wire::Resume{} : order_;
    order.watchpoints = breakpoints_.watchpoints(inferior_->current().id);
    order.passes_trap = passes_trap_;
    inferior_->resume(order);
  }
}

// A trap that is no __brkpt comes again as a fault.
bool Debugger::wants(wire::Halt& halt) {
  points_hit_.clear();
  if (halt.launch.number == 0) {
    read_findings(halt.launch);
    say_(std::exchange(findings_, ""));
    return false;
  }
  if (halt.reason == Reason::kFinding || halt.reason == Reason::kFault) culprit_ = read_findings(halt.launch);
  if (halt.reason == Reason::kFinding && findings_.empty()) {  // It only withdraws an earlier one.
    if (halt.thread || (!order_.has_target && order_.to_end_of == 0 && halt.hits.empty())) return false;
    halt.reason = Reason::kLaunchEnd;
  }
  if (halt.reason == Reason::kInterrupt) return inferior_->is_interrupted();
  if (halt.reason == Reason::kTrap) {
    const bool is_brkpt = program_.module_of(*inferior_, halt.launch).is_brkpt(halt.pc);
    if (!halt.is_in_past) passes_trap_ = is_brkpt;
    return is_brkpt;
  }
  return halt.hits.empty() || take_hits(halt) || halt.reason == Reason::kFinding ||
         (halt.reason == Reason::kLaunchEnd && (order_.has_target || order_.to_end_of != 0));
}

// One stop is for one watchpoint, or for all the breakpoints of one thread.
bool Debugger::take_hits(wire::Halt& halt) {
  std::vector<Point> taken;
  while (!halt.hits.empty()) {
    if (!taken.empty() && (halt.reason == Reason::kWatchpoint || halt.hits.front().thread != hit_.thread)) break;
    const wire::Hit hit = halt.hits.front();
    halt.hits.erase(halt.hits.begin());
    Point* point = breakpoints_.find(hit.point);
    if (point == nullptr || !point->is_enabled) continue;
    ++point->hits;
    if (point->ignored > 0) {
      --point->ignored;
      continue;
    }
    if (taken.empty()) hit_ = hit;
    taken.push_back(*point);
    if (!point->is_temporary) continue;
    breakpoints_.remove(hit.point);
    points_changed();
  }
  if (taken.empty()) return false;
  if (halt.thread) halt.thread = hit_.thread;
  points_hit_ = std::move(taken);
  return true;
}

void Debugger::note_end(int status) {
  kill();
  state_ = State::kEnded;
  exit_status_ = status;
  for (const auto& [number, point] : breakpoints_.all()) {
    if (point.was_placed || !point.is_enabled) continue;
    if (point.location.function == "*") {
      say_("No kernel was launched.\n");
      continue;
    }
    const bool needs_lines = !point.location.file.empty() && !point.found;
    say_(text("Breakpoint {} was never set: no kernel that ran has code at {}.{}\n", number, point.location.spelling(),
              needs_lines ? " Lines need a build with -lineinfo or -G." : ""));
  }
}

// After a move, before the user sees where it led.
void Debugger::settle() {
  if (state_ != State::kHalted) return;
  if (halt_.reason == Reason::kFailed) {
    halt_.reason = Reason::kArrived;
    throw Refusal(std::exchange(halt_.cause, ""));
  }
  if (halt_.reason == Reason::kFault) has_seen_bug_ = true;
  if (const auto culprit = std::exchange(culprit_, std::nullopt); culprit && halt_.reason == Reason::kFinding) {
    const auto& [thread, pc] = *culprit;
    const bool is_here = halt_.thread && halt_.thread->block == thread.block && halt_.pc == pc;
    const auto step =
        is_here ? std::nullopt : look_back(thread, [pc = pc](const wire::Footstep& each) { return each.pc == pc; });
    std::string findings = findings_;
    if (step) resume({.way = Way::kTo, .moment = step->moment, .target = {.thread = thread}});
    if (state_ != State::kHalted) return;
    if (is_here) halt_.thread = thread;
    halt_.reason = Reason::kFinding;
    findings_ = std::move(findings);
  }

  // A breakpoint on a call is in the caller, though its first instruction be inlined.
  std::optional<size_t> depth;
  if (halt_.reason == Reason::kBreakpoint && !points_hit_.empty()) {
    for (const Spot& spot : spots_of(points_hit_.front().location, module(), halt_.launch.entry)) {
      if (std::ranges::any_of(spot.ranges, [&](const wire::Range& range) { return range.holds(halt_.pc); }))
        depth = spot.depth;
    }
  }
  set_focus(halt_.thread, depth);
}

std::vector<Frame> Debugger::frames_of(const wire::Thread& thread) {
  const std::vector<wire::Split> all = splits();
  const auto own = std::ranges::find_if(all, [&](const wire::Split& split) {
    return split.block == thread.block && split.warp == thread.warp() && bit(split.lanes, thread.lane());
  });
  if (own == all.end()) return {};
  std::vector<u32> pcs = inferior_->ask(wire::AskCalls{thread});
  pcs.insert(pcs.begin(), own->pc);

  std::vector<Frame> frames;
  for (u32 calls = 0; calls < pcs.size(); ++calls) {
    const Module::Run& run = module().run_at(pcs[calls]);
    InlineChain chain = visible_chain(module(), halt_.launch.entry, run);
    if (chain.empty()) chain = run.chain;
    if (chain.empty()) chain = {{.function = module().symbol_at(pcs[calls]).first}};
    for (SourceLine& line : chain | std::views::take(chain.size() - 1)) name_after_def(line, program_.sources());
    for (size_t index = 0; index < chain.size(); ++index)
      frames.push_back({calls, pcs[calls], chain.size() - index, chain[index]});
  }
  return frames;
}

// Frames that are inlined deeper than `depth` are not entered yet. The first frame with a line of the user's is
// selected.
void Debugger::set_focus(const std::optional<wire::Thread>& thread, std::optional<size_t> depth) {
  focus_ = thread;
  if (thread) last_focus_ = {halt_.launch.number, *thread};
  frames_ = thread ? frames_of(*thread) : std::vector<Frame>();
  std::erase_if(frames_,
                [&](const Frame& frame) { return frame.calls == 0 && frame.depth > depth.value_or(frame.depth); });
  const auto own = std::ranges::find_if(frames_, [](const Frame& frame) { return is_own(frame.line); });
  const bool was_sent = halt_.reason == Reason::kArrived || halt_.reason == Reason::kBreakpoint;
  selected_ = own == frames_.end() || was_sent ? 0 : static_cast<size_t>(own - frames_.begin());
}

Context Debugger::context_of(const wire::Thread& thread, const std::optional<Frame>& frame) {
  return {program_, history, inferior(), halt_.launch, frame, thread};
}

Context Debugger::context() {
  if (state_ != State::kHalted) return {program_, history};
  return context_of(focus_.value_or(wire::Thread{}),
                    frames_.empty() ? std::nullopt : std::optional(frames_.at(selected_)));
}

Point Debugger::watchpoint_on(std::string_view expression, const Context& context) {
  halt();
  const Value value = context.value_of(expression);
  if (!value.address) throw Refusal("only memory can be watched; `why` says where a register's value came from");
  if (value.type->bytes() - 1 >= kMostWatchedBytes) throw Refusal("a watchpoint covers from 1 byte to 64 KiB");
  const u64 address = context.evaluate(*value.address);
  context.read(value.space, address, value.type->bytes());
  wire::Cell cell = inferior_->ask(wire::AskCell{context.thread(), value.space, address});
  if (cell.kind == wire::Cell::Kind::kConstant) throw Refusal("a kernel cannot change a parameter or a constant");
  cell.bytes = low_word(value.type->bytes());
  return {.kind = Point::Kind::kWatchpoint,
          .was_placed = true,
          .expression = std::string(trim(expression)),
          .type = value.type,
          .watch = {.cell = cell, .launch = halt_.launch.number, .thread = context.thread()},
          .process = inferior_->current().id};
}

}  // namespace wg::debugger
