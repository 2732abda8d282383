// The checker's containers, against plain arrays.
#include <gtest/gtest.h>

#include <bitset>
#include <random>

#include "instruments/check/kernel/causality.h"
#include "instruments/check/process/definedness.h"
#include "instruments/check/process/footprint.h"
#include "machine/hooks/schedule.h"

namespace wg::check {
namespace {

constexpr u64 kSpan = 200;
using Bits = std::bitset<kSpan>;

Runs runs_of(const Bits& bits) {
  Runs runs;
  for (u64 at = 0; at < kSpan; ++at) {
    if (bits[at]) runs.append({at, at + 1});
  }
  return runs;
}

Bits bits_of(const Runs& runs) {
  Bits bits;
  for (u64 at = 0; at < kSpan; ++at) bits[at] = runs.contains(at);
  return bits;
}

TEST(Runs, BehaveAsSetsOfBytes) {
  std::mt19937 random(1);
  const auto draw = [&] {
    Bits bits;
    for (u64 stretches = random() % 6; stretches > 0; --stretches)
      bits |= Bits(low_mask(random() % 40)) << random() % kSpan;
    return bits;
  };
  for (int round = 0; round < 500; ++round) {
    const Bits first = draw(), second = draw();
    Runs difference = runs_of(first), sum = difference;
    const std::optional<u64> shared = difference.first_shared_with(runs_of(second));
    difference.subtract(runs_of(second));
    sum.unite(runs_of(second));
    ASSERT_EQ(shared.value_or(kSpan), (first & second)._Find_first());
    ASSERT_EQ(bits_of(difference), first & ~second);
    ASSERT_EQ(bits_of(sum), first | second);
    ASSERT_EQ(sum.all().size(), runs_of(first | second).all().size());
  }
}

TEST(Definedness, KeepsEachBytesTaintAcrossPages) {
  constexpr u64 kSize = 150'001;
  std::mt19937 random(2);
  Definedness definedness(kSize, kNeverWritten);
  std::vector<Taint> expected(kSize, kNeverWritten);
  for (int round = 0; round < 60; ++round) {
    const u64 start = random() % kSize,
              length = random() % std::min<u64>(kSize - start + 1, round % 2 == 0 ? 9 : kSize);
    const auto taint = static_cast<Taint>(random() % 2 * (random() % 8));
    definedness.set(start, length, {taint});
    std::fill_n(&expected[start], length, taint);
    std::vector<Taint> seen(kSize, kDefined);
    definedness.for_each_tainted(0, kSize,
                                 [&](u64 at, u64 bytes, Mark found) { std::fill_n(&seen[at], bytes, found.taint); });
    ASSERT_TRUE(seen == expected) << round;
  }
  definedness.set(0, kSize, {});
  EXPECT_TRUE(definedness.is_all_defined());
}

TEST(Knowledge, AgreesWithVectorClocks) {
  constexpr u32 kBlocks = 6;
  std::mt19937 random(3);
  Causality causality;
  std::vector<std::array<Tick, kBlocks>> clocks(1);
  for (Tick tick = 1; tick < 200; ++tick) {
    const u32 block = random() % kBlocks, first = random() % tick, second = random() % tick;
    const NodeId node = causality.add({block, 0, 0, tick, {first, second}});
    clocks.emplace_back();
    std::ranges::transform(clocks[first], clocks[second], clocks[node].begin(), std::ranges::max);
    clocks[node][block] = tick;
  }
  for (NodeId node = 1; node < clocks.size(); ++node) {
    Knowledge knowledge;
    knowledge.learn(node);
    for (int question = 0; question < 20; ++question) {
      const u32 block = random() % kBlocks, tick = random() % 200;
      ASSERT_EQ(knowledge.covers(causality, {block, 0, tick}), tick < clocks[node][block]);
    }
  }
}

TEST(Schedule, AShuffleVisitsEverythingOnce) {
  for (u64 count = 1; count < 70; ++count) {
    std::set<u64> seen;
    for (u64 turn = 0; turn < count; ++turn) seen.insert(hooks::shuffled(turn, count, count * 7));
    ASSERT_EQ(seen.size(), count);
    ASSERT_EQ(*seen.rbegin(), count - 1);
  }
}

}  // namespace
}  // namespace wg::check
