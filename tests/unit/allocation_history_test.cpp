#include "instruments/capture/allocation_history.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

namespace wg::capture {
namespace {

TEST(AllocationHistory, EachMomentAgreesWithACopyTakenThen) {
  using Owners = std::array<u64, 64>;  // The id of the allocation at each address, or 0.
  std::mt19937 random(7);
  AllocationHistory history;
  Owners owners{};
  std::vector<std::pair<std::shared_ptr<const AllocationHistory::Moment>, Owners>> held(8, {history.now(), owners});
  for (u64 id = 1; id < 1000; ++id) {
    const u64 address = random() % owners.size(), size = std::min<u64>(1 + random() % 8, owners.size() - address);
    if (const u64 owner = owners[address]; owner != 0) {
      history.remove(static_cast<u64>(std::ranges::find(owners, owner) - owners.begin()));
      std::ranges::replace(owners, owner, 0);
    } else if (std::all_of(&owners[address], &owners[address] + size, [](u64 other) { return other == 0; })) {
      history.add({address, size, id});
      std::fill_n(&owners[address], size, id);
    }
    held[random() % held.size()] = {history.now(), owners};
    for (const auto& [moment, then] : held)
      ASSERT_EQ(moment->allocation_at(address).value_or(Extent{}).id, then[address]);
  }
}

}  // namespace
}  // namespace wg::capture
