// Copies and fills, of one line or of several at a pitch.
#pragma once

#include <atomic>

#include "machine/device/task.h"
#include "machine/device/watchers.h"
#include "machine/memory/address_space.h"

namespace wg::device {

struct Transfer {
  struct End {
    u64 address = 0, pitch = 0;
    bool physical = false;
  };

  End to, from;
  u64 line_bytes = 0, lines = 1;
  u32 fill_bytes = 0;  // The size of the pattern; 0 for a copy.
  u32 pattern = 0;
};

class CopyTask final : public Task {
 public:
  CopyTask(const Transfer& transfer, const memory::AddressSpace& memory, const Watchers& watchers)
      : transfer_(transfer), memory_(memory), watchers_(watchers) {}

  bool claim() override { return !std::exchange(claimed_, true); }
  Turn run() override;
  bool release() override { return true; }
  void abort() override { aborted_ = true; }
  std::optional<Error> error() const override { return error_; }
  hooks::Nanoseconds finish(hooks::Timing& timing, hooks::Nanoseconds ready) override;

 private:
  u8* line(const Transfer::End& end, u64 index, bool written);

  Transfer transfer_;
  const memory::AddressSpace& memory_;
  const Watchers& watchers_;
  bool claimed_ = false;
  std::atomic<bool> aborted_ = false;
  std::optional<Error> error_;
};

}  // namespace wg::device
