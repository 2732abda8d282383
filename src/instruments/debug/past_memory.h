// Global memory for a stretch that runs again. It is a private copy, so the program never sees the past.
#pragma once

#include <bitset>

#include "instruments/debug/history.h"

namespace wg::debug {

class PastMemory final : public sm::Tap {
 public:
  explicit PastMemory(const History& history) : history_(history) {}

  // Becomes memory as this epoch found it.
  void start(u64 epoch);

  // Throws Refusal where the epoch reached nothing the first time.
  u8* reach(hooks::AccessKind kind, u64 address, u32 bytes) override;
  void clock_read() override {}

  // Any memory, whether or not the epoch reached it. Of that which it did not, only the latest launch knows the past.
  const u8* chunk_at(u64 address) const;

 private:
  // The copy of so much lies in one piece, as an access needs.
  static constexpr u64 kWindowBytes = 16 * kGiB;

  u8* fill(u64 chunk);

  const History& history_;
  u64 epoch_ = 0;
  std::map<u64, sm::Pages> windows_;
  std::unordered_map<u64, u8*> chunks_;
  std::array<std::pair<u64, u8*>, 1024> recent_{};
  u64 filled_ = 0;  // Since the windows were made.
};

}  // namespace wg::debug
