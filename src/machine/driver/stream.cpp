#include "machine/driver/stream.h"

#include "machine/driver/context.h"
#include "machine/driver/device_runtime.h"
#include "machine/driver/host.h"
#include "machine/driver/launch.h"
#include "machine/driver/operations.h"

namespace wg::driver {
namespace {

using namespace device::host;
using hooks::DriverWatcher;
using OperationKind = hooks::Operation::Kind;

u64 next_stream_id() {
  static u64 last = 0;
  return ++last;
}

}  // namespace

Stream::Stream(Context& context, Kind kind)
    : context_(context),
      kind_(kind),
      id_(next_stream_id()),
      channel_(context.memory(), context.device(), context.gpu().sm) {}

Stream::~Stream() { instruments().tell(&DriverWatcher::closed, channel_.token()); }

const hooks::Instruments& Stream::instruments() const { return context_.instruments(); }

void Stream::make_room(u64 attachment_bytes) {
  while (!channel_.has_room(attachment_bytes)) {
    // Waiting for half of the backlog saves a wake-up for every submission.
    const SemaphoreView progress = channel_.progress();
    const u64 halfway = (progress.payload() + channel_.submitted() + 1) / 2;
    context_.wait_until([&] { return progress.payload() >= halfway; });
  }
}

Marker Stream::release(Marker marker, device::Escort escort) {
  make_room();
  if (marker == nullptr) marker = context_.markers().take();
  Methods methods;
  methods.semaphore(marker->semaphore.address, marker->value, kRelease | kIdleFirst | kWidePayload | kTimestamp);
  channel_.submit(std::move(methods), marker, std::move(escort));
  return marker;
}

void Stream::acquire(const Marker& marker) {
  make_room();
  Methods methods;
  const u32 test = marker->is_shared ? kAcquireCircular : kAcquireAtLeast;  // See Channel::awaits_program.
  methods.semaphore(marker->semaphore.address, marker->value, test | kWidePayload | kTimestamp);
  channel_.submit(std::move(methods), marker);
}

void Stream::order_after_implicit_dependencies() {
  if (kind_ == Kind::kBlocking) {
    Stream& legacy = context_.legacy_stream();
    const bool has_new_work = seen_of_legacy_ != legacy.operations_;
    seen_of_legacy_ = legacy.operations_;
    if (has_new_work) acquire(legacy.release());
  } else if (kind_ == Kind::kLegacy) {
    for (const std::shared_ptr<Stream>& other : context_.streams(Kind::kBlocking)) {
      if (other->seen_by_legacy_ == other->operations_) continue;
      other->seen_by_legacy_ = other->operations_;
      acquire(other->release());
    }
  }
  ++operations_;
}

Marker Stream::record() {
  instruments().tell(&DriverWatcher::waiting);
  order_after_implicit_dependencies();
  return release();
}

void Stream::signal(const Marker& marker) {
  instruments().tell(&DriverWatcher::waiting);
  order_after_implicit_dependencies();
  release(marker);
}

void Stream::keep_until_done(std::shared_ptr<const void> held) {
  order_after_implicit_dependencies();
  make_room();
  channel_.submit({}, std::move(held));
}

hooks::Operation Stream::placed(hooks::Operation operation) const {
  operation.channel = channel_.token();
  operation.stream = kind_ == Kind::kLegacy ? 0 : id_;
  operation.is_in_graph = graphs_being_queued != 0;
  operation.device = context_.ordinal();
  return operation;
}

device::SharedWatchers Stream::watch(const hooks::Operation& operation) const {
  return context_.device().watch_transfer(placed(operation));
}

void Stream::announce_use(OperationKind kind, u64 address, u64 size) {
  if (!instruments().needs().stream_order) return;
  order_after_implicit_dependencies();
  make_room();
  // Unwatched, the stream would have nothing here to come between two kernels.
  const bool follows_kernel = end_of_kernel_ == channel_.submitted();
  channel_.submit({}, nullptr, {watch({.kind = kind, .to = {address}, .width = size})});
  if (follows_kernel) end_of_kernel_ = channel_.submitted();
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

// Returns how many submissions that was.
u64 Stream::wait_for_own_work() {
  instruments().tell(&DriverWatcher::waiting);
  const SemaphoreView progress = channel_.progress();
  const u64 submitted = channel_.submitted();
  context_.wait_until([&] { return progress.payload() >= submitted; });
  host_clock::catch_up_with(progress.time());
  return submitted;
}

void Stream::drain() {
  const u64 submitted = wait_for_own_work();
  instruments().tell(&DriverWatcher::saw, channel_.progress().address);
  drained_to_ = submitted;
  is_drained();
}

void Stream::drain_after(const Copy& copy) {
  if (!copy.is_staged()) return drain();
  wait_for_own_work();
  instruments().tell(&DriverWatcher::saw_staged, channel_.progress().address, channel_.token());
  is_drained();
}

bool Stream::is_idle() {
  instruments().tell(&DriverWatcher::waiting);
  std::vector<std::shared_ptr<Stream>> covered{shared_from_this()};
  if (kind_ == Kind::kLegacy) std::ranges::copy(context_.streams(Kind::kBlocking), std::back_inserter(covered));
  if (!std::ranges::all_of(covered, &Stream::is_drained)) return false;
  for (const std::shared_ptr<Stream>& stream : covered)
    instruments().tell(&DriverWatcher::saw, stream->channel_.progress().address);
  return true;
}

void Stream::synchronize() {
  if (kind_ == Kind::kLegacy) {
    for (const std::shared_ptr<Stream>& other : context_.streams(Kind::kBlocking)) other->drain();
  }
  drain();
}

// Where a buffer lies hardly changes a kernel's time, but its alignment may.
u64 Stream::digest_of(std::span<const u8> arguments) const {
  constexpr u64 kAlignment = 128;
  u64 digest = 0;
  for (size_t at = 0; at < arguments.size(); at += sizeof(u64)) {
    u64 word = 0;
    std::memcpy(&word, &arguments[at], std::min(sizeof word, arguments.size() - at));
    digest = scramble(digest + (context_.memory().find(word) != nullptr ? word % kAlignment : word));
  }
  return digest;
}

void Stream::submit(const KernelLaunch& launch) {
  const std::shared_ptr<device::DeviceRuntime> runtime = device_runtime_for(launch.kernel->module);
  make_room(launch_data_bytes(launch));
  const bool starts_early = launch.starts_early && context_.gpu().sm >= 90 && end_of_kernel_ == channel_.submitted();
  device::Escort escort{context_.device().watch_launch(
      placed({.kind = OperationKind::kKernel, .starts_early = starts_early}), facts_of(launch))};
  escort.runtime = runtime;
  if (context_.device().times_submissions()) escort.arguments = digest_of(launch.parameters);
  // Otherwise a dependent kernel starts when the one before it has ended, which is legal too, and quickest.
  const bool may_overlap = context_.device().is_shuffled() && escort.watchers == nullptr && runtime == nullptr;
  const std::shared_ptr<sm::GridLink> primary = starts_early && may_overlap ? link_ : nullptr;
  escort.link = link_ = may_overlap ? std::make_shared<sm::GridLink>(launch.shape.grid.count(), primary) : nullptr;
  if (primary != nullptr) {
    submit_beside(launch, std::move(escort));
  } else {
    submit_grid(launch, std::move(escort));
  }
  end_of_kernel_ = channel_.submitted();
}

// A channel runs one grid at a time. Two sidings let three kernels of a chain overlap.
void Stream::submit_beside(const KernelLaunch& launch, device::Escort escort) {
  constexpr size_t kSidings = 2;
  if (sidings_.size() < kSidings) sidings_.push_front(context_.create_stream(Kind::kNonBlocking));
  const std::shared_ptr<Stream> siding = sidings_.front();
  std::rotate(sidings_.begin(), sidings_.begin() + 1, sidings_.end());
  siding->submit_grid(launch, std::move(escort));
  acquire(siding->release());
}

// Constant bank 0 travels in the ring, beside the QMD that points at it.
void Stream::submit_grid(const KernelLaunch& launch, device::Escort escort) {
  const u64 bytes = launch_data_bytes(launch);
  make_room(bytes);
  const u32 version = device::Generation::of(context_.gpu().sm).qmd_version;
  const u64 data = channel_.attach(bytes);

  std::vector<u32> words = write_launch_data(context_, launch, data).encode(version);
  // The engine keeps an inline QMD to itself, so the address at which the card would store it is not used.
  words.insert(words.begin(), {words.size() > 64 ? device::compute::kLongQmd : 0, 0});

  Methods methods;
  if (const u64 pool = context_.texture_pool_address(); pool != 0) {
    methods.add(device::kCompute, device::compute::kTexturePoolHigh, {high_word(pool), low_word(pool)});
  }
  methods.add(device::kCompute, device::compute::kInlineQmdAddressHigh, words);
  channel_.submit(std::move(methods), launch.kernel, std::move(escort));
}

void Stream::submit(const StandInCall& call) {
  for (const std::shared_ptr<Sequence>& sequence : call.sequences) {
    if (const Marker latest = sequence->latest; latest != nullptr) acquire(latest);
  }
  make_room();
  Methods methods;
  methods.add(device::kSoftware, device::software::kRunStandIn, {context_.device().hand_over(call.stand_in)});
  channel_.submit(std::move(methods), nullptr,
                  {watch({.kind = OperationKind::kStandIn,
                          .stand_in = call.stand_in->name,
                          .is_exchange = !call.stand_in->fills_gpu()})});
  for (const std::shared_ptr<Sequence>& sequence : call.sequences) sequence->latest = release();
}

void Stream::submit(const SemaphoreBatch& batch) {
  make_room();
  const device::SharedWatchers watchers = watch({.kind = OperationKind::kSemaphores});
  instruments().tell(&DriverWatcher::waiting);
  for (const SemaphoreBatch::Step& step : batch.steps) {
    make_room();
    Methods methods;
    methods.semaphore(step.address, step.value, step.operation);
    channel_.submit(std::move(methods), nullptr, {watchers, &step == &batch.steps.back()});
  }
}

// The channel signals the host, then waits for the host's answer.
void Stream::submit(const HostCall& call) {
  make_room();
  const device::SharedWatchers watchers = watch({.kind = OperationKind::kHostCall});
  instruments().tell(&DriverWatcher::waiting);
  const Marker done = context_.markers().take();
  context_.host_functions().add(release(nullptr, {watchers}), call, done);
  acquire(done);
}

}  // namespace wg::driver
