#include "instruments/check/host/fault_guard.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

namespace wg::check {
namespace {

TEST(FaultGuard, TellsWhereEachReadFaulted) {
  constexpr size_t kPage = 4096;
  auto* pages = static_cast<char*>(mmap(nullptr, 2 * kPage, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(pages + kPage, kPage, PROT_NONE), 0);
  FaultGuard guard;
  const auto fault_at = [&](size_t offset) {
    return guard.fault_in([&] { [[maybe_unused]] const char byte = static_cast<volatile char*>(pages)[offset]; });
  };
  EXPECT_EQ(fault_at(kPage + 5), address_of(pages + kPage + 5));
  EXPECT_EQ(fault_at(kPage - 1), std::nullopt);
  EXPECT_EQ(fault_at(kPage), address_of(pages + kPage));
  munmap(pages, 2 * kPage);
}

}  // namespace
}  // namespace wg::check
