// Decides, dispatch by dispatch, where an order to resume ends. It serves the present and the past alike.
#pragma once

#include "instruments/debug/scene.h"
#include "instruments/debug/stops.h"

namespace wg::debug {

class Hunt {
 public:
  using Verdict = std::optional<wire::Halt>;

  explicit Hunt(wire::Resume order = {}) : order_(std::move(order)) {}

  const wire::Resume& order() const { return order_; }

  // How much of the turn that begins it must see.
  enum class Interest : u8 { kNone, kSome, kAll };
  Interest begin_turn(const Scene& scene, const Stops& stops);
  // Traps it must always see. With kSome, whether it must see this instruction.
  bool concerns(const hooks::Dispatch& dispatch) const;

  // `arm` follows `before`, unless the order changes between the two. No verdict has its launch or moment filled in.
  Verdict before(const Scene& scene, const hooks::Dispatch& dispatch);
  void arm(const Scene& scene, const hooks::Dispatch& dispatch);
  void reached(const Scene& scene, const hooks::Dispatch& dispatch, const hooks::Reach& reach);
  Verdict after(const Scene& scene, const hooks::Dispatch& dispatch);

 private:
  struct Touch {
    const wire::Watchpoint* watchpoint;
    std::vector<u8> old_bytes;
    std::vector<std::pair<wire::Thread, wire::Cell>> accesses;
  };

  // The lanes of a warp that may stop at breakpoints and watchpoints.
  u32 minded_lanes(const Scene& scene, unsigned warp) const;
  bool holds_target(const Scene& scene) const;
  Verdict at_breakpoint(const Scene& scene, const hooks::Dispatch& dispatch) const;
  bool is_at_target(const Scene& scene, const hooks::Dispatch& dispatch);
  void touch(const Scene& scene, const wire::Thread& thread, const wire::Cell& cell, hooks::AccessKind kind);

  wire::Resume order_;
  const Stops* stops_ = nullptr;
  std::vector<Touch> touches_;
};

}  // namespace wg::debug
