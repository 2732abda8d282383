// What the debugger and a debugged process say to each other.
//
// A process that runs sends events. After an Arrival it answers questions until it gets a Plan, and after a Halt until
// it gets a Resume. Only a Nudge may come at any time.
#pragma once

#include <variant>

#include "wire/slice.h"

namespace wg::wire {

// ---- Events

struct Hello {
  std::string spool;
  i32 process = 0;

  void fields(auto& visit) { visit(spool, process); }
};

// The process has no plan for this launch's kernel.
struct Arrival {
  Launch launch;

  void fields(auto& visit) { visit(launch); }
};

// A point, and the first thread of a dispatch that it applies to.
struct Hit {
  u32 point = 0;
  Thread thread;
  std::string trouble;  // Why its condition has no value.
  std::vector<u8> old_bytes, new_bytes;

  void fields(auto& visit) { visit(point, thread, trouble, old_bytes, new_bytes); }
};

struct Halt {
  enum class Reason : u8 {
    kArrived,  // Where it was sent.
    kBreakpoint,
    kWatchpoint,
    kExited,  // The thread that was followed.
    kTrap,    // A thread is about to execute one.
    kFault,
    kFinding,
    kInterrupt,
    kLaunchEnd,
    kStartOfHistory,
    kFailed,  // It is where it was, and `cause` says why.
  };

  Reason reason = Reason::kArrived;
  Launch launch;  // Its number is 0 if the process is ending.
  Moment moment;
  bool is_in_past = false;
  std::optional<Thread> thread;  // None once the launch has ended.
  u32 pc = 0;                    // Of the instruction that is about to run, or has just.
  std::vector<Hit> hits;
  std::string cause;

  void fields(auto& visit) { visit(reason, launch, moment, is_in_past, thread, pc, hits, cause); }
};

using Event = std::variant<Hello, Arrival, Halt>;

// ---- Orders

struct Nudge {
  bool interrupts = false;  // Otherwise the breakpoints have changed.
};

struct Site {
  u32 point = 0;
  std::vector<Range> ranges;
  // The ranges hold a line of optimised code. Of those, the process picks the fewest that each pass must meet.
  bool is_scattered = false;
  Term condition;

  void fields(auto& visit) { visit(point, ranges, is_scattered, condition); }
};

struct Plan {
  std::vector<Site> sites;
  std::vector<u32> at_end;  // The points that catch the end of its launches.

  void fields(auto& visit) { visit(sites, at_end); }
};

struct Watchpoint {
  u32 point = 0;
  Cell cell;
  bool on_read = false, on_write = true;
  u64 launch = 0;  // These two say whose shared or local memory it is.
  Thread thread;
};

// The next instruction of one thread that fits.
struct Target {
  u64 launch = 0;
  Thread thread;
  u32 passes = 0;  // So many that fit are passed first.
  u32 deepest = ~0U;
  u32 depth = 0;  // Inside so many calls, `skipped` do not fit.
  std::vector<Range> skipped;
  std::optional<u32> pc;

  void fields(auto& visit) { visit(launch, thread, passes, deepest, depth, skipped, pc); }
};

struct Resume {
  enum class Way : u8 { kForward, kBackward, kTo };

  Way way = Way::kForward;
  Moment moment;  // Of kTo, which is in the past and in this launch.
  // Going forward to a target, only its own warp meets breakpoints and watchpoints.
  bool has_target = false;
  Target target;
  bool minds_points = true;
  u64 to_end_of = 0;  // A launch.
  std::vector<Watchpoint> watchpoints;
  bool passes_trap = false;

  void fields(auto& visit) {
    visit(way, moment, has_target, target, minds_points, to_end_of, watchpoints, passes_trap);
  }
};

// ---- Questions. Each names its answer.

template <class Content>
struct Answer {
  std::string refusal;  // Empty if there is content.
  Content content{};

  void fields(auto& visit) { visit(refusal, content); }
};

struct Module {
  struct Symbol {
    std::string name;
    u64 address = 0, size = 0;  // Those of a function count instructions.

    void fields(auto& visit) { visit(name, address, size); }
  };

  std::string cubin;
  std::vector<Symbol> functions, variables;

  void fields(auto& visit) { visit(cubin, functions, variables); }
};

struct AskModule {
  using Content = Module;
  u64 module = 0;
};

// A frame is named by the number of calls between it and the innermost.
struct AskValue {
  using Content = u64;
  Thread thread;
  u32 frame = 0;
  Term term;

  void fields(auto& visit) { visit(thread, frame, term); }
};

struct AskBytes {
  using Content = std::vector<u8>;
  Thread thread;
  Space space = Space::kGeneric;
  u64 address = 0, size = 0;
};

struct AskCell {
  using Content = Cell;
  Thread thread;
  Space space = Space::kGeneric;
  u64 address = 0;
};

// Some lanes of a warp that stand together.
struct Split {
  Dim3 block;
  u32 warp = 0, lanes = 0, pc = 0;
  bool is_issuing = false;  // It is part of the dispatch that is about to run.
  bool has_started = true;
  std::string wait;  // It completes "it waits ...". Empty if it can run, and else `pc` is where it began to wait.

  void fields(auto& visit) { visit(block, warp, lanes, pc, is_issuing, has_started, wait); }
};

// Of the cluster that has the turn.
struct AskSplits {
  using Content = std::vector<Split>;
};

// The program counters of the calls that a thread is inside, innermost first.
struct AskCalls {
  using Content = std::vector<u32>;
  Thread thread;
};

struct AskListing {
  using Content = std::vector<std::string>;
  Range range;
};

struct Footstep {
  Moment moment;
  u32 pc = 0, depth = 0;
  bool exits = false;
};

// The latest instructions of a thread before a moment, oldest first. There are none only at the start of the history.
struct AskPath {
  using Content = std::vector<Footstep>;
  Thread thread;
  Moment before;
};

// Of cells as a thread has them now, or else of the result of an instruction that an earlier answer held.
struct AskWhy {
  using Content = Slice;
  Thread thread;
  u32 frame = 0;
  std::vector<Cell> cells;
  std::optional<Moment> step;

  void fields(auto& visit) { visit(thread, frame, cells, step); }
};

using Request = std::variant<Nudge, Plan, Resume, AskModule, AskValue, AskBytes, AskCell, AskSplits, AskCalls,
                             AskListing, AskPath, AskWhy>;

}  // namespace wg::wire
