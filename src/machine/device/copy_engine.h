// Copies and fills, of one line or of several at a pitch.
#pragma once

#include <atomic>

#include "machine/device/task.h"
#include "machine/hooks/observer.h"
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
  CopyTask(const Transfer& transfer, const memory::AddressSpace& memory, u32 channel, hooks::Observer* observer)
      : transfer_(transfer), memory_(memory), channel_(channel), observer_(observer) {}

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
  u32 channel_;
  hooks::Observer* observer_;
  bool claimed_ = false;
  std::atomic<bool> aborted_ = false;
  std::optional<Error> error_;
};

}  // namespace wg::device
