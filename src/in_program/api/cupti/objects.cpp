#include "in_program/api/cupti/objects.h"

#include "in_program/api/cupti/buffers.h"
#include "in_program/api/launch_attributes.h"

namespace wg::api::cupti {
namespace {

std::map<const driver::Context*, u32>& context_ids() {
  static auto* const all = new std::map<const driver::Context*, u32>;
  return *all;
}

CUpti_ActivityDevice5 record_of(const Device& device) {
  const gpus::Gpu& gpu = device.card.gpu;
  return {.kind = CUPTI_ACTIVITY_KIND_DEVICE,
          .flags = CUPTI_ACTIVITY_FLAG_DEVICE_CONCURRENT_KERNELS,
          .globalMemoryBandwidth = u64{gpu.memory_clock_mhz} * gpu.memory_bus_bits * 2000 / 8,
          .globalMemorySize = gpu.memory_bytes(),
          .constantMemorySize = gpus::kConstantBankBytes,
          .l2CacheSize = low_word(gpu.l2_kib * kKiB),
          .numThreadsPerWarp = gpus::kWarpSize,
          .coreClockRate = gpu.sm_clock_mhz * 1000,
          .numMemcpyEngines = gpu.copy_engines,
          .numMultiprocessors = gpu.sm_count,
          .maxIPC = ~0U,
          .maxWarpsPerMultiprocessor = gpu.threads_per_sm / gpus::kWarpSize,
          .maxBlocksPerMultiprocessor = gpu.blocks_per_sm,
          .maxSharedMemoryPerMultiprocessor = gpu.shared_per_sm(),
          .maxRegistersPerMultiprocessor = gpus::kRegistersPerSm,
          .maxRegistersPerBlock = gpus::kRegistersPerSm,
          .maxSharedMemoryPerBlock = gpus::kDefaultSharedPerBlock,
          .maxThreadsPerBlock = gpus::kMaxThreadsPerBlock,
          .maxBlockDimX = gpus::kMaxBlock.x,
          .maxBlockDimY = gpus::kMaxBlock.y,
          .maxBlockDimZ = gpus::kMaxBlock.z,
          .maxGridDimX = gpus::kMaxGrid.x,
          .maxGridDimY = gpus::kMaxGrid.y,
          .maxGridDimZ = gpus::kMaxGrid.z,
          .computeCapabilityMajor = gpu.major(),
          .computeCapabilityMinor = gpu.minor(),
          .id = device.ordinal,
          .eccEnabled = gpu.ecc,
          .uuid = std::bit_cast<CUuuid>(device.card.uuid()),
          .name = kept_name(gpu.name),
          .isCudaVisible = 1,
          .gpuInstanceId = ~0U,
          .computeInstanceId = ~0U,
          .numaId = ~0U};
}

}  // namespace

void add_context(const driver::Context& context) {
  static u32 last = 0;
  context_ids()[&context] = ++last;
}

u32 context_id(const driver::Context& context) { return context_ids().at(&context); }

driver::Context* find_context(CUcontext handle) {
  if (handle == nullptr && !this_thread().contexts.empty()) handle = this_thread().contexts.back();
  return simulator().contexts.find(handle).get();
}

std::shared_ptr<driver::Stream> find_stream(const driver::Context* context, CUstream handle, bool per_thread) {
  if (handle == nullptr) handle = per_thread ? cudaStreamPerThread : cudaStreamLegacy;
  if (handle != cudaStreamPerThread && handle != cudaStreamLegacy) return simulator().streams.find(handle);
  if (context == nullptr) return nullptr;
  if (handle == cudaStreamLegacy) return context->legacy_stream().shared_from_this();
  return simulator().streams.find(this_thread().own_streams[context->handle]);
}

u32 object_id(const void* handle) {
  static auto* const ids = new std::map<const void*, u32>;
  return ids->try_emplace(handle, low_word(ids->size() + 1)).first->second;
}

void record_devices() {
  if (!is_enabled(CUPTI_ACTIVITY_KIND_DEVICE)) return;
  for (const Device& device : simulator().devices()) add(record_of(device));
}

void record_context(const driver::Context& context) {
  if (!is_enabled(CUPTI_ACTIVITY_KIND_CONTEXT)) return;
  add(CUpti_ActivityContext3{.kind = CUPTI_ACTIVITY_KIND_CONTEXT,
                             .contextId = context_id(context),
                             .deviceId = context.ordinal(),
                             .computeApiKind = CUPTI_ACTIVITY_COMPUTE_API_CUDA,
                             .nullStreamId = static_cast<u16>(stream_id(context.legacy_stream().id()))});
}

void record_stream(driver::Stream& stream, u32 correlation) {
  using Kind = driver::Stream::Kind;
  if (!is_enabled(CUPTI_ACTIVITY_KIND_STREAM)) return;
  add(CUpti_ActivityStream{.kind = CUPTI_ACTIVITY_KIND_STREAM,
                           .contextId = context_id(stream.context()),
                           .streamId = stream_id(stream.id()),
                           .priority = static_cast<u32>(stream_attribute(stream, cudaLaunchAttributePriority).priority),
                           .flag = stream.kind() == Kind::kLegacy     ? CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NULL
                                   : stream.kind() == Kind::kBlocking ? CUPTI_ACTIVITY_STREAM_CREATE_FLAG_DEFAULT
                                                                      : CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NON_BLOCKING,
                           .correlationId = correlation});
}

}  // namespace wg::api::cupti
