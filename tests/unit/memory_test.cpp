#include <gtest/gtest.h>

#include <random>

#include "machine/memory/heap.h"

namespace wg::memory {
namespace {

TEST(Heap, NeverOverlapsAndGivesEverythingBack) {
  AddressSpace space(kGiB, 0);
  Heap heap(space, Heap::Kind::kDevice, 256 * kMiB);
  std::mt19937 random(4);
  std::map<u64, u64> live;
  for (int i = 0; i < 5000; ++i) {
    const u64 size = 1 + random() % (random() % 8 == 0 ? 6 * kMiB : 200 * kKiB);
    const std::optional<u64> address = random() % 5 < 3 ? heap.allocate(size) : std::nullopt;
    if (address) {
      const auto next = live.lower_bound(*address);
      ASSERT_EQ(*address % Heap::kAlignment, 0U);
      ASSERT_TRUE(next == live.end() || *address + size <= next->first);
      ASSERT_TRUE(next == live.begin() || std::prev(next)->first + std::prev(next)->second <= *address);
      live[*address] = size;
    } else if (!live.empty()) {
      const auto doomed = std::next(live.begin(), static_cast<i64>(random() % live.size()));
      heap.free(doomed->first, doomed->second);
      live.erase(doomed);
    }
    ASSERT_LE(heap.used(), heap.capacity());
  }
  for (const auto& [address, size] : live) heap.free(address, size);
  EXPECT_EQ(heap.used(), 0U);
}

TEST(AddressSpace, ReachesOnlyWhatIsMapped) {
  AddressSpace space(kGiB, 0);
  Heap heap(space, Heap::Kind::kDevice, kGiB);
  const u64 address = heap.allocate(2 * kPageSize).value();
  ASSERT_NE(space.translate(address, 2 * kPageSize), nullptr);
  EXPECT_NE(*space.translate(address + kPageSize, 1), 0);
  const int on_the_stack = 0;
  for (const u64 wild :
       {u64{0}, address + 2 * kPageSize - 2, ~u64{0}, address_of(&on_the_stack), space.shared_window()}) {
    EXPECT_EQ(space.translate(wild, 4), nullptr);
  }
  heap.free(address, 2 * kPageSize);
  EXPECT_EQ(space.translate(address, 4), nullptr);
}

TEST(AddressSpace, OnlyAPossibleWriteBreaksASeal) {
  AddressSpace space(kGiB, 0);
  Heap heap(space, Heap::Kind::kDevice, kGiB);
  const u64 address = heap.allocate(kPageSize).value();
  const AddressSpace::Seal seal = space.seal(address).value();
  EXPECT_EQ(space.translate_for_reading(address + 8, 64), seal.data + 8);
  EXPECT_EQ(space.translate_for_reading(address + 8, kPageSize), nullptr);
  EXPECT_EQ(space.seal(address).value().stamp, seal.stamp);
  space.translate(address + 8, 64);
  EXPECT_NE(space.seal(address).value().stamp, seal.stamp);
}

}  // namespace
}  // namespace wg::memory
