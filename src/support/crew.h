// Threads that share short rounds of work, each of which has a part that must be done in order. A round may last only
// a tenth of a millisecond, so they spin between rounds, and the leader never waits for a helper to wake.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "support/bits.h"

namespace wg {

class Crew {
 public:
  // Each item goes through the three steps. Members are numbered, and the leader is 0.
  struct Round {
    u32 items = 0;
    std::function<u32(u32 item)> home;  // The member whose cache holds it, and which gets it unless another is idle.
    std::function<void(u32 item, u32 member)> begin;
    std::function<void(u32 item)> in_order;  // By the leader.
    std::function<void(u32 item)> end;       // By the member that began it.
  };

  explicit Crew(u32 most_items) : states_(most_items) {}

  // Returns when every item has ended, and then throws whatever a step threw.
  void lead(const Round& round);
  // Joins rounds until `is_done`. Whoever makes that true must then call `rouse`.
  void help(u32 member, const std::function<bool()>& is_done);
  void rouse();

 private:
  // An item that nobody has taken is kOffered plus its home.
  enum State : u8 { kTaken, kBegun, kOffered };

  void take_share(u32 member, std::vector<u32>& own);
  std::optional<u32> take_item(u32 member);
  void attempt(const auto& step, auto... arguments);

  const Round* round_ = nullptr;  // A helper may look at it only while it holds an item.
  std::vector<std::atomic<u8>> states_;
  std::vector<u32> leaders_items_;
  alignas(64) std::atomic<u32> ordered_ = 0;
  alignas(64) std::atomic<u32> ended_ = 0;
  alignas(64) std::atomic<u32> news_ = 0;

  std::mutex mutex_;
  std::exception_ptr error_;
};

}  // namespace wg
