#include "support/range_map.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

namespace wg {
namespace {

TEST(RangeMap, AgreesWithAValueForEachAddress) {
  std::mt19937 random(5);
  RangeMap<u64> map;
  std::array<u64, 48> values{};  // 0 where there is none.
  for (int step = 0; step < 2000; ++step) {
    const auto [begin, end] = std::minmax({random() % values.size(), random() % values.size()});
    const u64 value = random() % 4;
    value == 0 ? map.erase(begin, end) : map.assign(begin, end, value);
    std::fill(&values[begin], &values[end], value);

    const auto [first, last] = std::minmax({random() % values.size(), random() % values.size()});
    std::array<u64, 48> found{};
    for (const auto& entry : map.within(first, last)) std::fill(&found[entry.begin], &found[entry.end], entry.value);
    for (u64 address = 0; address < values.size(); ++address) {
      ASSERT_EQ(found[address], address >= first && address < last ? values[address] : 0);
      ASSERT_EQ(map.at(address) == nullptr ? 0 : *map.at(address), values[address]);
    }
  }
}

}  // namespace
}  // namespace wg
