#include "in_program/api/cupti/instrument.h"

#include "code/binary/cubin.h"
#include "in_program/api/cupti/buffers.h"
#include "in_program/api/cupti/calls.h"
#include "in_program/api/cupti/clock.h"
#include "in_program/api/cupti/objects.h"

namespace wg::api::cupti {
namespace {

using Kind = hooks::Operation::Kind;

template <class Fields>
void add_placed(Fields fields, const hooks::Booking& booking, Nanoseconds queued) {
  const Span span = place(booking, queued);
  fields.start = span.start;
  fields.end = span.end;
  add(fields);
}

class RecordedLaunch final : public hooks::LaunchWatcher {
 public:
  explicit RecordedLaunch(const CUpti_ActivityKernel10& fields) : fields_(fields) {}

  hooks::Sight sight() const override { return hooks::Sight::kEnds; }

  void start(const hooks::LaunchInfo& launch) override {
    const auto signed_size = [](u32 size) { return static_cast<i32>(size); };
    fields_.gridX = signed_size(launch.grid.x);
    fields_.gridY = signed_size(launch.grid.y);
    fields_.gridZ = signed_size(launch.grid.z);
    fields_.blockX = signed_size(launch.block.x);
    fields_.blockY = signed_size(launch.block.y);
    fields_.blockZ = signed_size(launch.block.z);
    if (launch.cluster.count() <= 1) return;
    fields_.clusterX = launch.cluster.x;
    fields_.clusterY = launch.cluster.y;
    fields_.clusterZ = launch.cluster.z;
  }

  void booked(const hooks::Booking& booking) override { add_placed(fields_, booking, queued_); }

 private:
  CUpti_ActivityKernel10 fields_;
  Nanoseconds queued_ = real_now();
};

// One record covers all of an operation's entries.
template <class Fields>
class RecordedTransfer final : public hooks::TransferWatcher {
 public:
  explicit RecordedTransfer(const Fields& fields) : fields_(fields) {}

  hooks::Sight sight() const override { return hooks::Sight::kEnds; }

  // A fill's first method sets its pattern.
  void fetched(const hooks::Entry& entry) override {
    if constexpr (std::is_same_v<Fields, CUpti_ActivityMemset4>) fields_.value = entry.words[1];
  }

  void copy_booked(const hooks::CopyRun& /*copy*/, const hooks::Booking& booking) override { extend(booking); }
  void stand_in_booked(bool /*is_complete*/, const hooks::Booking& booking) override { extend(booking); }

  void ended() override {
    if (booking_) add_placed(fields_, *booking_, queued_);
  }

 private:
  void extend(const hooks::Booking& booking) {
    if (!booking_) booking_ = booking;
    booking_->end = booking.end;
  }

  Fields fields_;
  std::optional<hooks::Booking> booking_;
  Nanoseconds queued_ = real_now();
};

// One end of a copy or fill.
struct End {
  End(driver::Memory& memory, u64 address) {
    if (address == 0) return;
    const driver::Allocation* allocation = memory.find(address);
    const auto holds_it = [&](const auto& entry) {
      const sm::TexelLayout& texels = entry.second->array.texels;
      return address - texels.address < texels.pitch * texels.height * texels.depth;
    };
    if (allocation != nullptr) device = allocation->location.device;
    kind = std::ranges::any_of(simulator().arrays, holds_it)        ? CUPTI_ACTIVITY_MEMORY_KIND_ARRAY
           : allocation == nullptr                                  ? CUPTI_ACTIVITY_MEMORY_KIND_DEVICE
           : allocation->kind == driver::Allocation::Kind::kManaged ? CUPTI_ACTIVITY_MEMORY_KIND_MANAGED
           : allocation->is_on_host()                               ? CUPTI_ACTIVITY_MEMORY_KIND_PINNED
                                                                    : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  }

  // The host, a device, or an array.
  size_t side() const {
    return kind <= CUPTI_ACTIVITY_MEMORY_KIND_PINNED ? 0 : kind == CUPTI_ACTIVITY_MEMORY_KIND_ARRAY ? 2 : 1;
  }

  u8 kind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
  u32 device = 0;
};

// By the sides that a copy goes from and to.
constexpr std::array<std::array<u8, 3>, 3> kDirections{{
    {CUPTI_ACTIVITY_MEMCPY_KIND_HTOH, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, CUPTI_ACTIVITY_MEMCPY_KIND_HTOA},
    {CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, CUPTI_ACTIVITY_MEMCPY_KIND_DTOA},
    {CUPTI_ACTIVITY_MEMCPY_KIND_ATOH, CUPTI_ACTIVITY_MEMCPY_KIND_ATOD, CUPTI_ACTIVITY_MEMCPY_KIND_ATOA},
}};

std::optional<CUpti_ActivityKind> kind_of_kernels() {
  for (const CUpti_ActivityKind kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_KERNEL}) {
    if (is_enabled(kind)) return kind;
  }
  return std::nullopt;
}

class RecordedDevice final : public hooks::DeviceWatcher {
 public:
  std::unique_ptr<hooks::LaunchWatcher> watch_launch(const hooks::Operation& operation,
                                                     const hooks::LaunchFacts& facts) override {
    const std::optional<CUpti_ActivityKind> kind = kind_of_kernels();
    if (!kind) return nullptr;
    const binary::KernelInfo& kernel = facts.kernel;
    const u32 fixed_shared = kernel.shared_bytes - std::min(kernel.shared_bytes, facts.shared.start);
    constexpr u32 kFewestRegisters = 16;
    return std::make_unique<RecordedLaunch>(queued(
        operation,
        CUpti_ActivityKernel10{.kind = *kind,
                               .registersPerThread = static_cast<u16>(std::max(kernel.registers, kFewestRegisters)),
                               .staticSharedMemory = static_cast<i32>(fixed_shared),
                               .dynamicSharedMemory = static_cast<i32>(facts.shared.bytes - fixed_shared),
                               .gridId = ++grids_,
                               .name = kept_name(kernel.name)}));
  }

  std::unique_ptr<hooks::TransferWatcher> watch_transfer(const hooks::Operation& operation) override {
    if (!is_any_enabled()) return nullptr;
    if (operation.kind == Kind::kCopy) return watch_copy(operation);
    if (operation.kind == Kind::kFill && is_enabled(CUPTI_ACTIVITY_KIND_MEMSET)) {
      return watch(operation, CUpti_ActivityMemset4{.kind = CUPTI_ACTIVITY_KIND_MEMSET,
                                                    .bytes = bytes_of(operation),
                                                    .flags = flags_of(operation),
                                                    .memoryKind = End(context->memory(), operation.to.address).kind});
    }
    const std::optional<CUpti_ActivityKind> kind = kind_of_kernels();
    if (operation.kind != Kind::kStandIn || !kind) return nullptr;
    CUpti_ActivityKernel10 fields{
        .kind = *kind, .gridId = ++grids_, .name = kept_name(text("{} (stand-in)", operation.stand_in))};
    fields.gridX = fields.gridY = fields.gridZ = fields.blockX = fields.blockY = fields.blockZ = 1;
    return watch(operation, fields);
  }

  driver::Context* context = nullptr;

 private:
  static u64 bytes_of(const hooks::Operation& operation) {
    return operation.width * operation.height * operation.depth;
  }
  // Copies and fills have the same flag.
  static u8 flags_of(const hooks::Operation& operation) {
    return operation.is_in_graph || is_call_asynchronous() ? CUPTI_ACTIVITY_FLAG_MEMCPY_ASYNC
                                                           : CUPTI_ACTIVITY_FLAG_NONE;
  }

  std::unique_ptr<hooks::TransferWatcher> watch_copy(const hooks::Operation& operation) const {
    const End from(context->memory(), operation.from.address), to(context->memory(), operation.to.address);
    const bool is_peer =
        from.kind == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE && to.kind == from.kind && from.device != to.device;
    if (!is_enabled(CUPTI_ACTIVITY_KIND_MEMCPY) && !(is_peer && is_enabled(CUPTI_ACTIVITY_KIND_MEMCPY2)))
      return nullptr;
    const auto with_ends = [&](auto fields) {
      fields.srcKind = from.kind;
      fields.dstKind = to.kind;
      fields.flags = flags_of(operation);
      fields.bytes = bytes_of(operation);
      return watch(operation, fields);
    };
    if (is_peer) {
      return with_ends(CUpti_ActivityMemcpyPtoP4{.kind = CUPTI_ACTIVITY_KIND_MEMCPY2,
                                                 .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP,
                                                 .srcDeviceId = from.device,
                                                 .dstDeviceId = to.device});
    }
    return with_ends(CUpti_ActivityMemcpy6{
        .kind = CUPTI_ACTIVITY_KIND_MEMCPY, .copyKind = kDirections[from.side()][to.side()], .copyCount = 1});
  }

  template <class Fields>
  std::unique_ptr<hooks::TransferWatcher> watch(const hooks::Operation& operation, const Fields& fields) const {
    return std::make_unique<RecordedTransfer<Fields>>(queued(operation, fields));
  }

  // From here on the device keeps the clock that events read.
  template <class Fields>
  Fields queued(const hooks::Operation& operation, Fields fields) const {
    context->device().time_submissions();
    const Origin origin = origin_of(operation);
    fields.deviceId = operation.device;
    fields.contextId = context_id(*context);
    fields.streamId = stream_id(operation.stream != 0 ? operation.stream : context->legacy_stream().id());
    fields.correlationId = origin.correlation;
    fields.graphId = origin.graph;
    fields.graphNodeId = origin.node;
    fields.channelID = operation.channel;
    const bool is_transfer = operation.kind == Kind::kCopy || operation.kind == Kind::kFill;
    fields.channelType = is_transfer ? CUPTI_CHANNEL_TYPE_ASYNC_MEMCPY : CUPTI_CHANNEL_TYPE_COMPUTE;
    return fields;
  }

  i64 grids_ = 0;
};

RecordedDevice* newest_device = nullptr;

class Recorder final : public hooks::Instrument {
 public:
  std::unique_ptr<hooks::DeviceWatcher> watch_device(const gpus::Gpu& /*gpu*/, u32 /*ordinal*/) override {
    auto made = std::make_unique<RecordedDevice>();
    newest_device = made.get();
    return made;
  }
};

}  // namespace

std::unique_ptr<hooks::Instrument> make_instrument() { return std::make_unique<Recorder>(); }

void note_context(driver::Context& context) {
  newest_device->context = &context;
  add_context(context);
  if (context_id(context) == 1) record_devices();
  record_context(context);
  note_context_made_by_call(context);
}

}  // namespace wg::api::cupti
