// The device's end of a channel: it fetches GPFIFO entries, decodes their methods, and executes semaphores itself.
#pragma once

#include <deque>
#include <variant>

#include "machine/device/copy_engine.h"
#include "machine/device/methods.h"
#include "machine/device/qmd.h"
#include "machine/device/watchers.h"
#include "machine/hooks/instrument.h"

namespace wg::device {

struct ChannelMemory {
  u64 userd = 0, gpfifo = 0;
  u32 entries = 0;
};

class Channel {
 public:
  struct Empty {};
  struct Acquiring {};
  struct GridLaunch {
    Qmd qmd;
    u64 texture_pool;
  };
  struct StandInCall {
    u32 token;
  };
  // The entries up to `put` have this place in the device's order, and the host's simulated time.
  struct Submission {
    u32 put = 0;
    u64 order = 0;
    hooks::Nanoseconds time = 0;
    Escort escort;
  };
  // Why it stopped. Work for an engine must end before the channel advances again.
  using Halt = std::variant<Empty, Acquiring, GridLaunch, Transfer, StandInCall>;

  using DeviceWatchers = std::vector<std::unique_ptr<hooks::DeviceWatcher>>;

  Channel(u32 id, const ChannelMemory& layout, const memory::AddressSpace& memory, Generation generation,
          const DeviceWatchers& watchers)
      : id_(id), layout_(layout), memory_(memory), generation_(generation), device_watchers_(watchers) {}

  u32 read_put() const;  // GP_PUT. It needs no lock.
  void ring(Submission submission) { submissions_.push_back(std::move(submission)); }
  // Leaves submissions of `held_order` and later for another time. Throws Stop on a malformed pushbuffer.
  Halt advance(u64 held_order = ~u64{0});
  // Whether it has released a semaphore since it was last asked.
  bool take_released() { return std::exchange(released_, false); }

  // Whether it is acquiring a semaphore that the program or another process writes. The driver's own have one form.
  bool awaits_program() const {
    return acquiring_ && semaphore_.operation != (host::kAcquireAtLeast | host::kWidePayload | host::kTimestamp);
  }

  u32 id() const { return id_; }
  u64 order() const { return order_; }
  // Those of the work that it has halted for. They last until it advances.
  const Watchers& watchers() const { return escort_.watchers != nullptr ? *escort_.watchers : no_watchers(); }
  sm::GridLink* link() const { return escort_.link.get(); }
  DeviceRuntime* runtime() const { return escort_.runtime.get(); }
  bool is_timed() const { return escort_.is_timed; }
  std::optional<u64> timed_arguments() const { return is_timed() ? std::optional(escort_.arguments) : std::nullopt; }
  bool is_watched() const { return escort_.watchers != nullptr; }

  hooks::Nanoseconds time = 0;

 private:
  template <class T>
  T* at(u64 address, u64 count = 1) const;
  [[noreturn]] void reject(const std::string& cause) const;
  bool fetch_entry(u64 held_order);
  void take_qmd_words();
  std::optional<Halt> execute(u32 subchannel, u32 method, u32 data);
  void host_method(u32 subchannel, u32 method, u32 data);
  std::optional<Halt> compute_method(u32 method, u32 data);
  std::optional<Halt> copy_method(u32 method, u32 data);
  void tell_of_release(u64 semaphore, u64 value);
  void release_semaphore();
  bool try_acquire();

  u32 id_;
  ChannelMemory layout_;
  const memory::AddressSpace& memory_;
  Generation generation_;
  const DeviceWatchers& device_watchers_;

  std::deque<Submission> submissions_;
  u64 order_ = 0;
  u32 get_ = 0;
  u64 high_address_ = 0;
  std::span<const u32> words_;
  Escort escort_;  // Of the entry that it is executing, until the entry's first release.

  MethodHeader burst_{};
  u32 bound_subchannels_ = 0;

  struct {
    std::array<u32, 2> address{}, payload{};
    u32 operation = 0;
  } semaphore_;
  bool acquiring_ = false, released_ = false;

  std::array<u32, 2> texture_pool_{};
  std::vector<u32> qmd_;
  size_t qmd_words_ = 0;

  std::array<u32, 8> copy_registers_{};
  u32 remap_constant_ = 0, remap_components_ = 0;
};

}  // namespace wg::device
