#include "machine/driver/redzones.h"

namespace wg::driver {
namespace {

constexpr u64 kQuarantineWeight = 256 * kMiB, kQuarantineCount = 4096;
// The device's pages are filled as a whole, so margins cost the host as much as data does.
constexpr u64 kWideMargins = 2048, kWideMargin = 8 * kKiB, kNarrowMargin = 256;

}  // namespace

// A large allocation starts a page of the GPU's, as it does unchecked. Any other has the host's pages to itself,
// until there are very many. Then a small one on the device has only a margin after it, which its neighbour shares.
u64 Redzones::allocate(u64 size) {
  const u64 alignment = size > memory::Heap::kLargestSmall ? memory::kPageSize : 4 * kKiB;
  const bool is_packed = live_.size() >= kWideMargins && size < kWideMargin && !space_.is_on_host(live_.begin()->first);
  const u64 margin = is_packed ? 0 : round_up(std::clamp(size, kWideMargin, 64 * kMiB), alignment);
  const u64 whole = is_packed ? size + std::max(size, kNarrowMargin) : margin + round_up(size, alignment) + margin;
  auto buffer = std::make_unique<Buffer>(heap_, space_, whole);
  const u64 address = buffer->address() + margin;
  live_[address] = {std::move(buffer), std::min(whole, size + memory::kPageSize)};
  return address;
}

void Redzones::free(u64 address, std::function<bool()> is_unused) {
  Block& freed = quarantine_.emplace_back(std::move(live_.extract(address).mapped()));
  freed.is_unused = std::move(is_unused);
  quarantined_weight_ += freed.weight;
  while (quarantined_weight_ > kQuarantineWeight || quarantine_.size() > kQuarantineCount) {
    const Block& oldest = quarantine_.front();
    if (oldest.is_unused && !oldest.is_unused()) break;
    quarantined_weight_ -= oldest.weight;
    quarantine_.pop_front();
  }
}

}  // namespace wg::driver
