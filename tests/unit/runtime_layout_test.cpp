#include "in_program/inject/runtime_layout.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace wg::inject {
namespace {

// Functions of a program's own, from `address` on. Returns where they end.
u64 add_others(std::vector<u64>& starts, u64 address, u64 bytes, std::mt19937_64& random) {
  const u64 end = address + bytes;
  for (; address < end; address += 16 * (1 + random() % 50)) starts.push_back(address);
  return end;
}

// A file's functions with the runtime among them, and where its entry points went.
std::pair<std::vector<u64>, RuntimeLayout> linked(RuntimeLayout runtime, std::mt19937_64& random) {
  constexpr u64 kLongestEntryPoint = 1024;
  std::vector<u64> starts;
  const u64 base = add_others(starts, 0x1000, 16 * (random() % 100'000), random);
  for (RuntimeFunction& function : runtime.functions) {
    function.address += base;
    const u64 internals = starts.empty() ? function.address : starts.back() + kLongestEntryPoint;
    if (function.address > internals) add_others(starts, internals, function.address - internals, random);
    starts.push_back(function.address);
  }
  add_others(starts, starts.back() + kLongestEntryPoint, 16 * (random() % 100'000), random);
  return {starts, runtime};
}

TEST(RuntimeLayout, EveryReleaseIsFoundAmongOtherFunctions) {
  const std::vector<RuntimeLayout> released = released_layouts();
  std::mt19937_64 random(1);
  for (const RuntimeLayout& release : released) {
    const auto [starts, expected] = linked(release, random);
    const RuntimeLayout found = place(released, starts).value_or(RuntimeLayout{});
    ASSERT_EQ(found.release, release.release);
    ASSERT_EQ(found.functions.size(), expected.functions.size());
    for (size_t i = 0; i < found.functions.size(); ++i) {
      ASSERT_EQ(found.functions[i].symbol, expected.functions[i].symbol);
      ASSERT_EQ(found.functions[i].address, expected.functions[i].address);
    }
  }
}

TEST(RuntimeLayout, AReleaseWithOneMoreEntryPointIsNotTakenForAnother) {
  const std::vector<RuntimeLayout> released = released_layouts();
  std::mt19937_64 random(2);
  for (int round = 0; round < 20; ++round) {
    RuntimeLayout next = released.back();
    // It is as long as its neighbour, which is the hardest to tell. Only among the last few is every other in place.
    const size_t at = 30 + random() % 380;
    const u64 length = next.functions[at + 1].address - next.functions[at].address;
    next.functions.insert(next.functions.begin() + static_cast<i64>(at), next.functions[at]);
    for (size_t i = at + 1; i < next.functions.size(); ++i) next.functions[i].address += length;
    EXPECT_FALSE(place(released, linked(next, random).first)) << at;
  }
}

TEST(RuntimeLayout, EveryMinorReleaseFrom12IsThere) {
  std::set<u32> releases;
  for (const RuntimeLayout& layout : released_layouts()) releases.insert(layout.release);
  // NVIDIA passed over 12.7.
  for (const u32 release :
       {12000, 12010, 12020, 12030, 12040, 12050, 12060, 12080, 12090, 13000, 13010, 13020, 13030, 13040, 13050})
    EXPECT_TRUE(releases.contains(release)) << release;
}

}  // namespace
}  // namespace wg::inject
