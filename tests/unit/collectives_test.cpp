#include <gtest/gtest.h>

#include <random>

#include "in_program/collectives/deadlock.h"
#include "in_program/collectives/reduction.h"

namespace wg::collectives {
namespace {

template <class T>
T reduced(Element element, Reduction reduction, const std::vector<T>& values) {
  std::vector<const u8*> inputs;
  inputs.reserve(values.size());
  for (const T& value : values) inputs.push_back(reinterpret_cast<const u8*>(&value));
  T result{};
  reduce({.element = element, .reduction = reduction, .count = 1}, inputs, reinterpret_cast<u8*>(&result));
  return result;
}

TEST(Reduction, RoundsAtEachStepInTheOrderOfTheRanks) {
  constexpr u16 kOne = 0x3c00, k2048 = 0x6800;  // In FP16, where the next after 2048 is 2050.
  EXPECT_EQ(reduced<u16>(Element::kFp16, Reduction::kSum, {k2048, kOne, kOne}), k2048);
  EXPECT_EQ(reduced<u16>(Element::kFp16, Reduction::kSum, {kOne, kOne, k2048}), k2048 + 1);
}

TEST(Reduction, IntegersWrapAndKeepTheirSigns) {
  EXPECT_EQ(reduced<i8>(Element::kInt8, Reduction::kSum, {100, 100}), -56);
  EXPECT_EQ(reduced<i8>(Element::kInt8, Reduction::kAverage, {-7, 2}), -2);
  EXPECT_EQ(reduced<u8>(Element::kUint8, Reduction::kMax, {200, 100}), 200);
  EXPECT_EQ(reduced<u64>(Element::kUint64, Reduction::kProduct, {~u64{0}, 3}), ~u64{2});
}

// Process p waits for a message from awaited[p], which has queued it behind its own wait.
std::map<Process, Standing> standings_for(const std::vector<u32>& awaited) {
  std::map<Process, Standing> all;
  for (u32 waiter = 0; waiter < awaited.size(); ++waiter) {
    const Route route{0, awaited[waiter], waiter};
    all[{waiter}].process = {waiter};
    all[{waiter}].waits = {{{{route, 4}, {awaited[waiter]}}}};
    if (awaited[waiter] < awaited.size()) all[{awaited[waiter]}].counts.push_back({route, 5, 4});
  }
  return all;
}

TEST(Deadlock, HoldsJustThoseWhoseWaitsNeverLeadToAFreeProcess) {
  for (u32 seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const u32 count = 1 + random() % 6;
    std::vector<u32> awaited(count);
    for (u32& each : awaited) each = random() % (count + 1);  // The last is not blocked.
    const std::map<Process, Standing> stuck = deadlocked(standings_for(awaited));
    for (u32 first = 0; first < count; ++first) {
      u32 at = first;
      for (u32 step = 0; step < count && at < count; ++step) at = awaited[at];
      EXPECT_EQ(stuck.contains({first}), at < count) << "seed " << seed;
    }
  }
}

TEST(Deadlock, NeedsAMessageThatIsNeitherOnItsWayNorStillToBeQueued) {
  std::map<Process, Standing> ring = standings_for({1, 0});
  Standing& second = ring[{1}];
  second.counts.front().sent = 5;
  EXPECT_TRUE(deadlocked(ring).empty());
  second.counts.clear();
  EXPECT_TRUE(deadlocked(ring).empty());
  second.host = HostState::kHeld;
  EXPECT_EQ(deadlocked(ring).size(), 2);
}

}  // namespace
}  // namespace wg::collectives
