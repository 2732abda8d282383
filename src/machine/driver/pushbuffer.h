// The driver's end of a channel. Methods go into a ring, a GPFIFO entry points at them, and the doorbell is rung.
#pragma once

#include <deque>
#include <vector>

#include "machine/device/device.h"
#include "machine/driver/memory.h"

namespace wg::driver {

class Methods {
 public:
  Methods() { words_.reserve(kUsualWords); }

  void add(device::Subchannel subchannel, u32 first_method, std::span<const u32> data);
  void add(device::Subchannel subchannel, u32 first_method, std::initializer_list<u32> data) {
    add(subchannel, first_method, std::span(data.begin(), data.size()));
  }
  void semaphore(u64 address, u64 payload, u32 operation);

  std::span<const u32> words() const { return words_; }

 private:
  static constexpr size_t kUsualWords = 128;  // A launch's.

  std::vector<u32> words_;
};

// A semaphore with a timestamp, as the host sees it.
struct SemaphoreView {
  u64 address = 0;

  u64 payload() const;
  hooks::Nanoseconds time() const;
};

class Pushbuffer {
 public:
  // The most data that can travel with one submission.
  static constexpr u64 kLargestAttachment = kMiB / 2;

  Pushbuffer(Memory& memory, device::Device& device, u32 sm);
  Pushbuffer(const Pushbuffer&) = delete;
  Pushbuffer& operator=(const Pushbuffer&) = delete;
  ~Pushbuffer() { device_.close_channel(token_); }

  // Whether a submission with this much attached data fits now. If not, it will once more work completes.
  bool has_room(u64 attachment_bytes);
  // Room in the ring for data that the next submission's methods refer to, aligned to 256 bytes.
  u64 attach(u64 bytes);
  // Appends a release of the channel's progress semaphore, and submits. `held` lives until the work completes.
  void submit(Methods methods, std::shared_ptr<const void> held = nullptr, device::Escort escort = {});

  u32 token() const { return token_; }
  u64 submitted() const { return submitted_; }
  SemaphoreView progress() const { return {control_->address() + kProgress}; }

 private:
  static constexpr u32 kEntries = 2048;
  static constexpr u64 kRingBytes = 2 * kMiB, kMethodBytes = kKiB;
  static constexpr u64 kProgress = device::kUserdBytes, kGpfifo = 2 * device::kUserdBytes;

  struct InFlight {
    u64 ring_end;
    std::shared_ptr<const void> held;
  };

  void put_segment(u64 address, size_t words);

  device::Device& device_;
  std::unique_ptr<Buffer> control_, ring_;
  u32 token_;
  u32 put_ = 0;
  u64 high_address_ = 0;
  u64 head_ = 0, tail_ = 0;  // Bytes taken from the ring, and given back, since it was last empty.
  u64 submitted_ = 0;
  std::deque<InFlight> in_flight_;
};

}  // namespace wg::driver
