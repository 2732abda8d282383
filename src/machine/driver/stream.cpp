#include "machine/driver/stream.h"

#include "machine/driver/context.h"
#include "machine/driver/host.h"
#include "machine/driver/launch.h"
#include "machine/driver/watcher.h"

namespace wg::driver {
namespace {

using namespace device::host;

u64 next_stream_id() {
  static u64 last = 0;
  return ++last;
}

void note_wait() {
  if (watcher != nullptr) watcher->waiting();
}

}  // namespace

Stream::Stream(Context& context, Kind kind)
    : context_(context),
      kind_(kind),
      id_(next_stream_id()),
      channel_(context.memory(), context.device(), context.gpu().sm) {}

void Stream::make_room(u64 attachment_bytes) {
  while (!channel_.has_room(attachment_bytes)) {
    // Waiting for half of the backlog saves a wake-up for every submission.
    const SemaphoreView progress = channel_.progress();
    const u64 halfway = (progress.payload() + channel_.submitted() + 1) / 2;
    context_.wait_until([&] { return progress.payload() >= halfway; });
  }
}

Marker Stream::release(Marker marker) {
  make_room();
  if (marker == nullptr) marker = context_.markers().take();
  Methods methods;
  methods.semaphore(marker->semaphore.address, marker->value, kRelease | kIdleFirst | kWidePayload | kTimestamp);
  channel_.submit(std::move(methods), marker);
  return marker;
}

void Stream::acquire(const Marker& marker) {
  make_room();
  Methods methods;
  methods.semaphore(marker->semaphore.address, marker->value, kAcquireAtLeast | kWidePayload | kTimestamp);
  channel_.submit(std::move(methods), marker);
}

void Stream::order_after_implicit_dependencies() {
  if (kind_ == Kind::kBlocking) {
    Stream& legacy = context_.legacy_stream();
    if (std::exchange(seen_of_legacy_, legacy.operations_) != legacy.operations_) acquire(legacy.release());
  } else if (kind_ == Kind::kLegacy) {
    for (const std::shared_ptr<Stream>& other : context_.streams(Kind::kBlocking)) {
      if (std::exchange(other->seen_by_legacy_, other->operations_) != other->operations_) acquire(other->release());
    }
  }
  ++operations_;
  if (watcher != nullptr)
    watcher->queuing(context_.memory(), channel_.token(), channel_.progress().address, channel_.submitted() + 1);
}

Marker Stream::record() {
  note_wait();
  order_after_implicit_dependencies();
  return release();
}

void Stream::signal(const Marker& marker) {
  note_wait();
  order_after_implicit_dependencies();
  release(marker);
}

void Stream::keep_until_done(std::shared_ptr<const void> held) {
  order_after_implicit_dependencies();
  make_room();
  channel_.submit({}, std::move(held));
}

void Stream::announce(std::optional<hooks::Operation> operation) const {
  if (!operation) return;
  operation->channel = channel_.token();
  operation->progress = channel_.progress().address;
  operation->sequence = channel_.submitted() + 1;
  operation->stream = kind_ == Kind::kLegacy ? 0 : id_;
  operation->is_in_graph = graphs_being_queued != 0;
  order_observer->queued(*operation);
}

void Stream::announce_use(hooks::Operation::Kind kind, u64 address, u64 size) {
  if (order_observer == nullptr) return;
  order_after_implicit_dependencies();
  make_room();
  announce(hooks::Operation{.kind = kind, .to = {address}, .width = size});
  channel_.submit({});
}

std::shared_ptr<Stream> Stream::branch(size_t index) {
  while (branches_.size() <= index) branches_.push_back(context_.create_stream(Kind::kNonBlocking));
  return branches_[index];
}

void Stream::wait_for(const Marker& marker) {
  order_after_implicit_dependencies();
  acquire(marker);
}

bool Stream::is_drained() {
  channel_.has_room(0);  // Lets go of what finished work held.
  return channel_.progress().payload() == channel_.submitted();
}

void Stream::drain() {
  note_wait();
  const SemaphoreView progress = channel_.progress();
  const u64 submitted = channel_.submitted();
  context_.wait_until([&] { return progress.payload() >= submitted; });
  host_clock::catch_up_with(progress.time());
  note_seen(progress.address);
  drained_to_ = submitted;
  is_drained();
}

bool Stream::is_idle() {
  note_wait();
  std::vector<std::shared_ptr<Stream>> covered{shared_from_this()};
  if (kind_ == Kind::kLegacy) std::ranges::copy(context_.streams(Kind::kBlocking), std::back_inserter(covered));
  if (!std::ranges::all_of(covered, &Stream::is_drained)) return false;
  for (const std::shared_ptr<Stream>& stream : covered) note_seen(stream->channel_.progress().address);
  return true;
}

void Stream::synchronize() {
  if (kind_ == Kind::kLegacy) {
    for (const std::shared_ptr<Stream>& other : context_.streams(Kind::kBlocking)) other->drain();
  }
  drain();
}

// Constant bank 0 travels in the ring, beside the QMD that points at it.
void Stream::submit(const KernelLaunch& launch) {
  const u64 bytes = launch_data_bytes(launch);
  make_room(bytes);
  const u32 version = device::Generation::of(context_.gpu().sm).qmd_version;
  const u64 data = channel_.attach(bytes);
  if (watcher != nullptr) watcher->submitting(context_, launch, data);
  std::vector<u32> words = write_launch_data(context_, launch, data).encode(version);
  // The engine keeps an inline QMD to itself, so the address at which the card would store it is not used.
  words.insert(words.begin(), {words.size() > 64 ? device::compute::kLongQmd : 0, 0});

  Methods methods;
  if (const u64 pool = context_.texture_pool_address(); pool != 0) {
    methods.add(device::kCompute, device::compute::kTexturePoolHigh, {high_word(pool), low_word(pool)});
  }
  methods.add(device::kCompute, device::compute::kInlineQmdAddressHigh, words);
  channel_.submit(std::move(methods), launch.kernel);
}

void Stream::submit(const StandInCall& call) {
  make_room();
  Methods methods;
  methods.add(device::kSoftware, device::software::kRunStandIn, {context_.device().hand_over(call.stand_in)});
  channel_.submit(std::move(methods));
}

void Stream::submit(const SemaphoreBatch& batch) {
  note_wait();
  for (const auto& [address, value, operation] : batch.steps) {
    make_room();
    Methods methods;
    methods.semaphore(address, value, operation);
    channel_.submit(std::move(methods));
  }
}

// The channel signals the host, then waits for the host's answer.
void Stream::submit(const HostCall& call) {
  note_wait();
  const Marker done = context_.markers().take();
  context_.host_functions().add(release(), call, done);
  acquire(done);
}

}  // namespace wg::driver
