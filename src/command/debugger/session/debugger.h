// One debugging session: the program's state, the thread in focus, and the ways to move. The terminal and the editor's
// protocol are two faces of it. Whatever cannot be done throws Refusal, and changes nothing.
#pragma once

#include "command/debugger/session/breakpoints.h"
#include "records/bookmark.h"

namespace wg::debugger {

struct Setup {
  Path program;
  // As Inferior::Runner, with other arguments for the program if the user has given any.
  std::function<int(const std::string& socket, const std::optional<std::vector<std::string>>& arguments)> run;
};

enum class Direction : bool { kForward, kBackward };
enum class Stride : u8 { kIntoLine, kOverLine, kIntoInstruction, kOverInstruction, kOut };

class Debugger {
 public:
  enum class State : u8 { kNotStarted, kRunning, kHalted, kEnded };

  Debugger(Setup setup, Say say);

  State state() const { return state_; }
  int exit_status() const { return exit_status_; }
  bool has_seen_bug() const { return has_seen_bug_; }
  Program& program() { return program_; }
  Inferior& inferior();
  std::vector<Attention> attentions;
  std::function<void()> in_runner = [] {};  // Called in the process that runs the program, before it starts.

  // ---- Moving. Each returns when the state is no longer kRunning, or when an attention gives up waiting.
  void run(const std::optional<std::vector<std::string>>& arguments, int input = -1);
  void go_on(Direction direction);
  void step(Stride stride, Direction direction);
  // Another block has no state now, so it is shown when that thread is at this instruction, earlier or later.
  void focus_on(const wire::Thread& thread);
  void go_to(const wire::Moment& moment, const wire::Thread& thread);
  void kill();
  // For attentions.
  void interrupt();
  bool is_interrupted() const { return inferior_ != nullptr && inferior_->is_interrupted(); }
  void give_up_waiting();

  // ---- At a halt.
  const wire::Halt& halt() const;
  const std::optional<wire::Thread>& focus() const { return focus_; }
  // The innermost first. None if the thread has exited.
  const std::vector<Frame>& frames() const { return frames_; }
  std::vector<Frame> frames_of(const wire::Thread& thread);
  size_t selected() const { return selected_; }
  void select(size_t frame) { selected_ = frame; }
  std::vector<wire::Split> splits();
  Module& module();
  // Of the selected frame. It serves at any time.
  Context context();
  Context context_of(const wire::Thread& thread, const std::optional<Frame>& frame);
  // The text of those that `check` has made since the last halt.
  const std::string& findings() const { return findings_; }

  // ---- Points. Call `points_changed` after any change.
  Breakpoints& breakpoints() { return breakpoints_; }
  void points_changed();
  // One for writes, which is not added yet.
  Point watchpoint_on(std::string_view expression, const Context& context);
  // Those that the halt is for, as they were then.
  const std::vector<Point>& points_hit() const { return points_hit_; }
  const wire::Hit& hit() const { return hit_; }  // Of the first of them.

  std::vector<Value> history;  // $1 and on.

 private:
  // In debugger.cpp.
  void resume(wire::Resume order);
  void await();
  bool wants(wire::Halt& halt);
  bool take_hits(wire::Halt& halt);
  void settle();
  void note_end(int status);
  void set_focus(const std::optional<wire::Thread>& thread, std::optional<size_t> depth = std::nullopt);

  // In findings.cpp.
  std::optional<std::pair<wire::Thread, u32>> read_findings(const wire::Launch& launch);

  // In stepping.cpp.
  struct Stance;
  Stance stance();
  wire::Target target_here() const;
  void step_forward(Stride stride);
  void step_into_line(const wire::Target& target, const Stance& from);
  void step_backward(Stride stride);
  // The focus thread's latest before the present that `is_wanted`, which sees them from the latest on.
  std::optional<wire::Footstep> look_back(const wire::Thread& thread,
                                          const std::function<bool(const wire::Footstep&)>& is_wanted);

  Setup setup_;
  Say say_;
  Program program_;
  Breakpoints breakpoints_;
  std::unique_ptr<Inferior> inferior_;
  State state_ = State::kNotStarted;
  int exit_status_ = 0;
  bool has_seen_bug_ = false;

  wire::Resume order_;  // The last, for a halt that the user is not to see.
  bool passes_trap_ = false;
  wire::Halt halt_;  // It keeps the hits that the user has yet to see.
  std::vector<Point> points_hit_;
  wire::Hit hit_;
  std::optional<wire::Thread> focus_;
  std::pair<u64, wire::Thread> last_focus_;  // With its launch. A step back from the end of that is this thread's.
  std::vector<Frame> frames_;
  size_t selected_ = 0;
  records::Bookmark findings_read_;
  std::string findings_;
  std::optional<std::pair<wire::Thread, u32>> culprit_;
};

}  // namespace wg::debugger
