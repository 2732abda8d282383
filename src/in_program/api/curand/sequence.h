// A generator's numbers. They come from a host generator of the program's own cuRAND, which gives the card's sequence.
#pragma once

#include <curand.h>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "support/bits.h"

namespace wg::api::curand {

// A function of the real library. Throws Stop if the process has none.
void* real_function(const char* symbol);
#define WG_REAL_CURAND(name) reinterpret_cast<decltype(&::name)>(::wg::api::curand::real_function(#name))

// Draws are made only when their streams get to them, so queued ones take no memory. But they get their numbers in the
// order of the calls, whichever stream is first. Any thread may use it.
class Sequence {
 public:
  // A change of a setting, or a draw into `to`.
  struct Step {
    std::function<curandStatus_t(curandGenerator_t host, void* to)> take;
    u64 bytes = 0;
  };

  explicit Sequence(curandRngType_t type);
  Sequence(const Sequence&) = delete;
  Sequence& operator=(const Sequence&) = delete;
  ~Sequence();

  // Gives the step's number.
  u64 add(Step step);
  // Fills `to` for a step that was added. When a graph comes to it again, it gets the numbers that are next by then,
  // or else the same ones if there is somewhere to keep them.
  void deliver(u64 number, const Step& step, u8* to, std::vector<u8>* kept);

 private:
  void take_until(u64 number, u8* to);

  curandGenerator_t host_ = nullptr;
  decltype(&curandDestroyGenerator) destroy_;

  std::mutex waiting_mutex_;  // Held only briefly, so that a call never waits for a draw.
  std::deque<Step> waiting_;
  u64 added_ = 0;

  std::mutex drawing_mutex_;
  u64 taken_ = 0;
  std::map<u64, std::vector<u8>> early_;  // Draws that a later one has overtaken.
};

}  // namespace wg::api::curand
