#include "support/crew.h"

#include <immintrin.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

namespace wg {
namespace {

// The awaited thread may have no core, so after a moment this one offers its own.
void relax(u32& spins) {
  constexpr u32 kSpinsBeforeYielding = 256;
  ++spins < kSpinsBeforeYielding ? _mm_pause() : std::this_thread::yield();
}

}  // namespace

void Crew::attempt(const auto& step, auto... arguments) {
  try {
    step(arguments...);
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    error_ = std::current_exception();
  }
}

std::optional<u32> Crew::take_item(u32 member) {
  for (const bool only_own : {true, false}) {
    for (u32 item = ordered_; item < states_.size(); ++item) {
      u8 state = states_[item].load(std::memory_order_relaxed);
      const bool wants = only_own ? state == kOffered + member : state >= kOffered;
      if (wants && states_[item].compare_exchange_strong(state, kTaken)) return item;
    }
  }
  return std::nullopt;
}

void Crew::take_share(u32 member, std::vector<u32>& own) {
  const bool leads = member == 0;
  u32 spins = 0;
  while (true) {
    for (u32 item = ordered_; leads && item < round_->items && states_[item] == kBegun; ++item) {
      attempt(round_->in_order, item);
      ordered_.store(item + 1, std::memory_order_release);
    }
    for (; !own.empty() && own.front() < ordered_; own.erase(own.begin())) {
      attempt(round_->end, own.front());
      ++ended_;
    }
    if (const std::optional<u32> item = take_item(member)) {
      own.insert(std::ranges::upper_bound(own, *item), *item);
      attempt(round_->begin, *item, member);
      states_[*item].store(kBegun, std::memory_order_release);
      continue;
    }
    if (leads ? ended_ == round_->items : own.empty()) return;
    relax(spins);
  }
}

void Crew::lead(const Round& round) {
  leaders_items_.reserve(states_.size());
  round_ = &round;
  ordered_ = ended_ = 0;
  for (u32 item = 0; item < round.items; ++item)
    states_[item].store(static_cast<u8>(kOffered + round.home(item)), std::memory_order_release);
  rouse();
  take_share(0, leaders_items_);
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void Crew::help(u32 member, const std::function<bool()>& is_done) {
  constexpr std::chrono::microseconds kPatience{100};
  std::vector<u32> own;
  own.reserve(states_.size());
  for (u32 seen = news_; !is_done(); seen = news_) {
    take_share(member, own);
    const auto bedtime = std::chrono::steady_clock::now() + kPatience;
    for (u32 spins = 0; news_ == seen && std::chrono::steady_clock::now() < bedtime;) relax(spins);
    news_.wait(seen);
  }
}

void Crew::rouse() {
  ++news_;
  news_.notify_all();
}

}  // namespace wg
