#include "machine/sm/warp.h"

#include <algorithm>

namespace wg::sm {
namespace {

// A loop that yields this often is taken to wait for something. Being wrong costs time, never correctness.
constexpr u32 kPatience = 24;

bool waits_inside_warp(const Split& split) {
  return split.wait != Wait::kNone && split.wait != Wait::kBarrier && split.wait != Wait::kClusterBarrier;
}

bool same_wait(const Split& a, const Split& b) {
  return a.wait == b.wait && a.barrier == b.barrier && a.partners == b.partners;
}

}  // namespace

void Warp::park(const Split& split) {
  active &= ~split.lanes;
  for (unsigned i = 0; i < parked_count_; ++i) {
    if (parked_[i].pc == split.pc && same_wait(parked_[i], split)) {
      parked_[i].lanes |= split.lanes;
      return;
    }
  }
  parked_[parked_count_++] = split;
}

Split Warp::take(unsigned index) {
  const Split split = parked_[index];
  --parked_count_;
  for (unsigned i = index; i < parked_count_; ++i) parked_[i] = parked_[i + 1];
  return split;
}

void Warp::make_ready(unsigned index) {
  const Split split = take(index);
  park({split.lanes, split.pc});
}

void Warp::branch(u32 lanes, u32 target) {
  if (lanes != active && target > pc) return park({lanes, target});
  if (lanes != active && target != pc) park({active & ~lanes, pc});
  pc = target;
}

u32 Warp::gathered_with(const Split& split) const {
  u32 lanes = 0;
  for (const Split& other : parked()) lanes |= same_wait(other, split) ? other.lanes : 0;
  return lanes;
}

void Warp::release_with(Split split) {
  for (unsigned i = parked_count_; i-- > 0;) {
    if (same_wait(parked_[i], split)) make_ready(i);
  }
}

// Returns whether the split now runs.
bool Warp::run_together(Split split) {
  if (split.wait != Wait::kExclusive && split.wait != Wait::kCollective) return false;
  for (unsigned i = parked_count_; i-- > 0;) {
    if (!same_wait(parked_[i], split)) continue;
    if (split.wait == Wait::kCollective || parked_[i].pc == split.pc) {
      active |= take(i).lanes;
    } else {
      make_ready(i);
    }
  }
  pc = split.pc;
  return true;
}

// Convergence is only a preference. Forward progress wins when the missing lanes spin or wait elsewhere.
bool Warp::give_up_innermost_convergence(bool last_resort) {
  const Split* innermost = nullptr;
  for (const Split& split : parked()) {
    const bool may_give_up = split.wait == Wait::kConvergence || (last_resort && split.wait == Wait::kReconvergence);
    if (may_give_up && (innermost == nullptr || count_bits(split.partners) < count_bits(innermost->partners))) {
      innermost = &split;
    }
  }
  if (innermost == nullptr) return false;
  release_with(*innermost);
  return true;
}

void Warp::choose_split() {
  for (unsigned i = 0; i < parked_count_;) {
    const Split split = parked_[i++];
    if (!waits_inside_warp(split) || (split.partners & alive & ~gathered_with(split)) != 0) continue;
    if (run_together(split)) return;
    release_with(split);
    starved_ = i = 0;
  }
  do {
    unsigned best = parked_count_;
    for (unsigned i = 0; i < parked_count_; ++i) {
      if (parked_[i].wait == Wait::kNone && (best == parked_count_ || parked_[i].pc < parked_[best].pc)) best = i;
    }
    if (best == parked_count_) continue;
    const Split next = take(best);
    active = next.lanes;
    pc = next.pc;
    return;
  } while (give_up_innermost_convergence(true));
}

bool Warp::yield() {
  if (!is_converged()) {
    if (++starved_ >= kPatience / 2) {
      starved_ = 0;
      if (give_up_innermost_convergence(false)) yields_ = 0;
    }
    const auto others = parked();
    const auto oldest = std::ranges::find(others, Wait::kNone, &Split::wait);
    if (oldest != others.end()) {
      const Split next = take(static_cast<unsigned>(oldest - others.begin()));
      park({active, pc});
      active = next.lanes;
      pc = next.pc;
    }
  }
  if (++yields_ < kPatience) return false;
  yields_ = 0;
  return true;
}

void Warp::leave_convergence(u8 barrier, u32 partners, u32 lanes) {
  for (unsigned i = 0; i < parked_count_; ++i) {
    Split& split = parked_[i];
    const bool converging = split.wait == Wait::kConvergence || split.wait == Wait::kReconvergence;
    if (converging && split.barrier == barrier && split.partners == partners) split.partners &= ~lanes;
  }
}

void Warp::wake(Wait wait, u8 barrier) {
  if (const Split& only = parked_[0];
      parked_count_ == 1 && active == 0 && only.wait == wait && only.barrier == barrier) {
    active = only.lanes;
    pc = only.pc;
    parked_count_ = 0;
    return;
  }
  for (unsigned i = parked_count_; i-- > 0;) {
    if (parked_[i].wait == wait && parked_[i].barrier == barrier) make_ready(i);
  }
  resume();
}

}  // namespace wg::sm
