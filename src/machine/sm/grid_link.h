// Programmatic dependent launch under a shuffled schedule, which starts a dependent grid as early as it may. Each grid
// has a link, and a dependent grid's refers to its primary's.
#pragma once

#include <atomic>
#include <memory>

#include "support/bits.h"

namespace wg::sm {

// The driver makes it. After that only the device's one thread uses it, but for `has_dependent`.
class GridLink {
 public:
  GridLink(u64 blocks, std::shared_ptr<GridLink> primary) : untriggered_(blocks), primary_(std::move(primary)) {
    if (primary_ != nullptr) primary_->has_dependent_ = true;
  }

  bool may_start() const { return primary_ == nullptr || primary_->untriggered_ == 0; }
  bool has_primary_ended() {
    if (primary_ != nullptr && primary_->has_ended_ && primary_->has_primary_ended()) primary_ = nullptr;
    return primary_ == nullptr;
  }

  // Once for each block, at its trigger or else at its end.
  void trigger() { --untriggered_; }
  // Whether warps should stay at their trigger, so that the dependent grid gets ahead of them.
  bool holds_back() const { return has_dependent_ && !is_overtaken_; }

  // Every resident block has had a turn, and none has finished.
  void stall() {
    if (has_waited_) let_primary_go_on();
    // A block that is held may be what another needs before its own trigger, or keep it from being resident.
    constexpr u64 kPatience = 64, kPatienceForDependent = 100'000;
    ++stalls_;
    is_overtaken_ = is_overtaken_ || stalls_ > (untriggered_ != 0 ? kPatience : kPatienceForDependent);
  }
  void note_wait() { has_waited_ = true; }
  void end() {
    untriggered_ = 0;
    has_ended_ = true;
    let_primary_go_on();
    has_primary_ended();
  }

 private:
  void let_primary_go_on() const {
    if (primary_ != nullptr) primary_->is_overtaken_ = true;
  }

  u64 untriggered_, stalls_ = 0;
  std::shared_ptr<GridLink> primary_;
  std::atomic<bool> has_dependent_ = false;
  bool is_overtaken_ = false, has_waited_ = false, has_ended_ = false;
};

}  // namespace wg::sm
