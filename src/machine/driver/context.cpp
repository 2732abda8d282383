#include "machine/driver/context.h"

#include "machine/driver/host.h"

namespace wg::driver {

Context::Context(gpus::Gpu gpu, Memory& memory, const device::Options& options)
    : gpu_(std::move(gpu)),
      ordinal_(options.ordinal),
      memory_(memory),
      services_(memory.instruments()),
      device_(gpu_, memory.space(), services_, memory.instruments(), options),
      markers_(std::make_shared<MarkerPool>(memory)),
      host_functions_(std::make_unique<HostFunctions>(*this)) {
  services_.after_fault = [this] { markers_->abandon(); };
  create_stream(Stream::Kind::kLegacy);
}

Context::~Context() {
  device_.shut_down();
  host_functions_.reset();
  services_.flush_output();
  streams_.clear();
  markers_->abandon();
  memory_.remove_all_of(*this);
}

TexturePool& Context::textures() {
  if (!textures_) textures_ = std::make_unique<TexturePool>(memory_);
  return *textures_;
}

std::shared_ptr<Stream> Context::create_stream(Stream::Kind kind) {
  // To an instrument, the order of a stream's work may matter until the host has waited for it. The oldest go all the
  // same, so that streams do not run out.
  constexpr i64 kMostUnawaited = 512;
  const bool keeps_order = instruments().needs().stream_order;
  const auto has_ended = [](const std::shared_ptr<Stream>& stream) {
    return stream.use_count() == 1 && stream->kind() != Stream::Kind::kLegacy && stream->is_drained();
  };
  std::erase_if(streams_, [&](const std::shared_ptr<Stream>& stream) {
    return has_ended(stream) && (!keeps_order || stream->is_known_to_be_drained());
  });
  if (keeps_order && std::ranges::count_if(streams_, has_ended) > kMostUnawaited)
    streams_.erase(std::ranges::find_if(streams_, has_ended));
  std::shared_ptr<Stream> made = streams_.emplace_back(std::make_shared<Stream>(*this, kind));
  std::erase_if(awaited_, [](const Marker& marker) { return marker->is_reached(); });
  for (const Marker& marker : std::vector(awaited_)) made->wait_for(marker);
  return made;
}

void Context::hold_back(const Marker& marker) {
  awaited_.push_back(marker);
  for (const std::shared_ptr<Stream>& stream : std::vector(streams_)) stream->wait_for(marker);
}

std::vector<std::shared_ptr<Stream>> Context::streams(Stream::Kind kind) const {
  std::vector<std::shared_ptr<Stream>> chosen;
  std::ranges::copy_if(streams_, std::back_inserter(chosen),
                       [&](const auto& stream) { return stream->kind() == kind; });
  return chosen;
}

void Context::wait_until(const std::function<bool()>& done) {
#ifdef __SANITIZE_THREAD__
  // Host and device reach a semaphore at two addresses, so ThreadSanitizer sees their order only in the device's lock.
  bool is_done = false;
#else
  bool is_done = done();
#endif
  if (!is_done) {
    const Waiting waiting;
    is_done = device_.wait_until(done);
  }
  check();
  require(is_done, cudaErrorContextIsDestroyed);
}

void Context::wait_for(const Marker& marker) {
  // No interrupt tells of another process's release.
  while (marker->is_shared && !marker->is_reached() && status() == cudaSuccess) {
    device_.hurry();
    const Unlocked unlocked;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  wait_until([&] { return marker->is_reached(); });
  host_clock::catch_up_with(marker->semaphore.time());
  instruments().tell(&hooks::DriverWatcher::saw, marker->semaphore.address);
}

void Context::synchronize() {
  for (const std::shared_ptr<Stream>& stream : std::vector(streams_)) stream->drain();
}

u64 Context::allocate(Allocation wanted) {
  wanted.owner = this;
  wanted.location.device = ordinal_;
  return memory_.allocate(std::move(wanted));
}

}  // namespace wg::driver
