// The breakpoints, watchpoints and catchpoints that the user has set.
#pragma once

#include "command/debugger/session/context.h"
#include "command/debugger/session/locations.h"

namespace wg::debugger {

using Say = std::function<void(std::string_view words)>;

struct Point {
  enum class Kind : u8 { kBreakpoint, kLaunchEnd, kWatchpoint };

  Kind kind = Kind::kBreakpoint;
  Location location;  // A catchpoint has a pattern for its function.
  std::string condition;
  std::vector<std::string> commands;
  bool is_temporary = false, is_enabled = true;
  u64 ignored = 0, hits = 0;
  std::optional<SourceLine> found;  // Where some known code has it. It has no file if that code has no lines.
  bool was_placed = false;          // In a kernel that ran.

  // Of a watchpoint.
  std::string expression;
  const Type* type = nullptr;
  wire::Watchpoint watch;
  i32 process = 0;

  u32 number = 0;
};

class Breakpoints {
 public:
  Breakpoints(Program& program, Say say) : program_(program), say_(std::move(say)) {}

  // Throws Refusal for a condition that is malformed, and for a line that is known to have no code, nor any after it.
  Point& add(Point point);
  Point* find(u64 number);
  void remove(u32 number) { points_.erase(number); }
  std::map<u32, Point>& all() { return points_; }

  using MakeContext = std::function<Context(const Frame& frame)>;
  wire::Plan plan(Inferior& inferior, const wire::Launch& launch, const MakeContext& make_context);
  std::vector<wire::Watchpoint> watchpoints(i32 process) const;

 private:
  void look_for(Point& point);
  bool move_to_code(Point& point, const std::vector<std::set<u32>>& functions);
  wire::Site site_at(const Spot& spot, const Point& point, const MakeContext& make_context);

  Program& program_;
  Say say_;
  std::map<u32, Point> points_;
  u32 last_number_ = 0;
};

}  // namespace wg::debugger
