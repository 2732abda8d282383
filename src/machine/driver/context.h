// A context: one use of a GPU, with its streams, limits and error state. Everything here needs the driver's lock.
#pragma once

#include "machine/driver/host_functions.h"
#include "machine/driver/limits.h"
#include "machine/driver/services.h"
#include "machine/driver/stream.h"
#include "machine/driver/textures.h"

namespace wg::driver {

struct RuntimeFacts;
struct RuntimeState;

class Context : public std::enable_shared_from_this<Context> {
 public:
  Context(gpus::Gpu gpu, Memory& memory, const device::Options& options);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  // Abandons unfinished work and frees everything that the context owns.
  ~Context();

  const gpus::Gpu& gpu() const { return gpu_; }
  u32 ordinal() const { return ordinal_; }
  Memory& memory() const { return memory_; }
  const hooks::Instruments& instruments() const { return memory_.instruments(); }
  device::Device& device() { return device_; }
  MarkerPool& markers() const { return *markers_; }
  HostFunctions& host_functions() { return *host_functions_; }
  Limits& limits() { return limits_; }
  TexturePool& textures();
  u64 texture_pool_address() const { return textures_ ? textures_->address() : 0; }

  // A kernel's fault sticks: from then on every call fails with it.
  Status status() const { return services_.status(); }
  void check() {
    const Status before_flushing = status();
    services_.flush_output();
    require(before_flushing == cudaSuccess, before_flushing);
  }

  Stream& legacy_stream() const { return *streams_.front(); }
  // A stream lives on, after its last holder lets go, until its work is done.
  std::shared_ptr<Stream> create_stream(Stream::Kind kind);
  // A copy of the list, which may change while a caller blocks.
  std::vector<std::shared_ptr<Stream>> streams(Stream::Kind kind) const;

  // Makes all later work, in any stream, wait for a marker.
  void hold_back(const Marker& marker);

  // These block without the driver's lock, and throw Error if a kernel faults.
  void wait_until(const std::function<bool()>& done);
  void wait_for(const Marker& marker);
  void synchronize();

  // Memory on its device, or its host, that goes when it does. Throws Error.
  u64 allocate(Allocation wanted);
  u64 next_grid_id() { return ++grids_; }

  // What the program calls it, and its preferences.
  void* handle = nullptr;
  u32 flags = 0, cache_preference = 0;

  // For the device runtime, whose state is made at the first launch of a kernel that is linked with it.
  RuntimeFacts (*runtime_facts)(u32 ordinal) = nullptr;
  std::shared_ptr<RuntimeState> runtime_state;

 private:
  gpus::Gpu gpu_;
  u32 ordinal_;
  Memory& memory_;
  Services services_;
  Limits limits_{*this, services_};
  device::Device device_;
  std::shared_ptr<MarkerPool> markers_;
  std::unique_ptr<HostFunctions> host_functions_;
  std::unique_ptr<TexturePool> textures_;
  std::vector<std::shared_ptr<Stream>> streams_;
  std::vector<Marker> awaited_;
  std::atomic<u64> grids_ = 0;  // Kernels launch some.
};

}  // namespace wg::driver
