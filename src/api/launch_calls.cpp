// Launches, and the attributes and occupancy of kernels.
#include "api/simulator.h"
#include "driver/launch.h"

namespace wg::api {
namespace {

using driver::Kernel;
using driver::KernelLaunch;

KernelLaunch launch_of(const void* function, dim3 grid, dim3 block, size_t shared_bytes) {
  return {simulator().kernel(function), {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_bytes};
}

void submit(KernelLaunch launch, cudaStream_t handle) {
  const std::shared_ptr<driver::Stream> stream = simulator().stream(handle);
  require(&stream->context() == &launch.kernel->module.context(), cudaErrorInvalidResourceHandle);
  prepare_launch(launch);
  stream->enqueue(std::move(launch));
}

void submit(KernelLaunch launch, void** arguments, cudaStream_t stream) {
  launch.parameters = pack_parameters(*launch.kernel, arguments);
  submit(std::move(launch), stream);
}

// The two APIs lay attributes out alike.
void apply_attributes(KernelLaunch& launch, const cudaLaunchAttribute* attributes, unsigned count) {
  require(attributes != nullptr || count == 0);
  for (const cudaLaunchAttribute& attribute : std::span(attributes, count)) {
    switch (attribute.id) {
      case cudaLaunchAttributeCooperative: launch.cooperative = attribute.val.cooperative != 0; break;
      case cudaLaunchAttributeClusterDimension:
        launch.cluster = {attribute.val.clusterDim.x, attribute.val.clusterDim.y, attribute.val.clusterDim.z};
        if (launch.cluster == Dim3{0, 0, 0}) launch.cluster.reset();
        break;
      // Each of these is a preference or a permission, which the card too is free to pass over.
      case cudaLaunchAttributeIgnore:
      case cudaLaunchAttributeAccessPolicyWindow:
      case cudaLaunchAttributeSynchronizationPolicy:
      case cudaLaunchAttributeClusterSchedulingPolicyPreference:
      case cudaLaunchAttributeProgrammaticStreamSerialization:
      case cudaLaunchAttributePriority:
      case cudaLaunchAttributeMemSyncDomainMap:
      case cudaLaunchAttributeMemSyncDomain:
      case cudaLaunchAttributePreferredClusterDimension:
      case cudaLaunchAttributePreferredSharedMemoryCarveout: break;
      default: throw not_modelled(text("launch attribute {}", static_cast<int>(attribute.id)));
    }
  }
}

// The driver API also takes the parameters ready packed, in a list of tags and values.
void submit_either(KernelLaunch launch, void** arguments, void** extra, cudaStream_t stream) {
  if (extra == nullptr) return submit(std::move(launch), arguments, stream);
  require(arguments == nullptr);
  const u8* packed = nullptr;
  size_t size = 0;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    require(extra[1] != nullptr &&
            (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER || extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE));
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) packed = static_cast<const u8*>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *static_cast<const size_t*>(extra[1]);
  }
  launch.parameters.resize(launch.kernel->info.parameter_bytes);
  require(packed != nullptr || launch.parameters.empty());
  std::copy_n(packed, std::min(size, launch.parameters.size()), launch.parameters.begin());
  submit(std::move(launch), stream);
}

cudaFuncAttributes attributes_of(Kernel& kernel) {
  const auto number = [](u64 value) { return static_cast<int>(value); };
  const Dim3 cluster = kernel.info.required_cluster.value_or(Dim3{0, 0, 0});
  return {.sharedSizeBytes = kernel.static_shared_bytes,
          .constSizeBytes = kernel.module.constant_bytes(),
          .localSizeBytes = kernel.info.stack_bytes,
          .maxThreadsPerBlock = number(kernel.max_threads()),
          .numRegs = number(kernel.info.registers),
          .ptxVersion = number(kernel.module.cubin().virtual_sm()),
          .binaryVersion = number(kernel.module.cubin().target().sm),
          .maxDynamicSharedSizeBytes = number(kernel.max_dynamic_shared_bytes),
          .preferredShmemCarveout = kernel.carveout_percent,
          .clusterDimMustBeSet = kernel.info.needs_cluster ? 1 : 0,
          .requiredClusterWidth = number(cluster.x),
          .requiredClusterHeight = number(cluster.y),
          .requiredClusterDepth = number(cluster.z),
          .nonPortableClusterSizeAllowed = kernel.allows_large_clusters ? 1 : 0};
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): these names are nvcc's.
WG_PLAIN(unsigned, __cudaPushCallConfiguration, dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  this_thread().configurations.push_back({grid, block, shared_bytes, stream});
  return 0;
}
WG_PLAIN(cudaError_t, __cudaPopCallConfiguration, dim3* grid, dim3* block, size_t* shared_bytes, cudaStream_t* stream) {
  ThreadState& thread = this_thread();
  if (thread.configurations.empty()) return thread.last_error = cudaErrorMissingConfiguration;
  const ThreadState::Configuration& last = thread.configurations.back();
  std::tie(*grid, *block, *shared_bytes, *stream) = std::tie(last.grid, last.block, last.shared_bytes, last.stream);
  thread.configurations.pop_back();
  return cudaSuccess;
}
// A host stub serves as its kernel's handle.
WG_PLAIN(cudaError_t, __cudaGetKernel, const void** kernel, const void* stub) {
  *kernel = stub;
  return cudaSuccess;
}
// NOLINTEND(bugprone-reserved-identifier)

WG_RUNTIME(cudaLaunchKernel, const void* function, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
           cudaStream_t stream) {
  submit(launch_of(function, grid, block, shared_bytes), arguments, stream);
}
WG_UNCHECKED(Api::kRuntime, "__cudaLaunchKernel", launch_from_stub, const void* function, dim3 grid, dim3 block,
             void** arguments, size_t shared_bytes, cudaStream_t stream) {
  cudaLaunchKernel_body(function, grid, block, arguments, shared_bytes, stream);
}
WG_RUNTIME(cudaLaunchCooperativeKernel, const void* function, dim3 grid, dim3 block, void** arguments,
           size_t shared_bytes, cudaStream_t stream) {
  KernelLaunch launch = launch_of(function, grid, block, shared_bytes);
  launch.cooperative = true;
  submit(std::move(launch), arguments, stream);
}
WG_RUNTIME(cudaLaunchKernelExC, const cudaLaunchConfig_t* configuration, const void* function, void** arguments) {
  const cudaLaunchConfig_t& given = out(configuration);
  KernelLaunch launch = launch_of(function, given.gridDim, given.blockDim, given.dynamicSmemBytes);
  apply_attributes(launch, given.attrs, given.numAttrs);
  submit(std::move(launch), arguments, given.stream);
}
WG_RUNTIME(cudaGetKernel, cudaKernel_t* kernel, const void* function) {
  simulator().kernels.get(function, cudaErrorInvalidDeviceFunction);
  out(kernel) = static_cast<cudaKernel_t>(const_cast<void*>(function));
}
WG_RUNTIME(cudaGetFuncBySymbol, cudaFunction_t* handle, const void* function) {
  simulator().kernel(function);
  out(handle) = static_cast<cudaFunction_t>(const_cast<void*>(function));
}

WG_RUNTIME(cudaFuncGetAttributes, cudaFuncAttributes* attributes, const void* function) {
  out(attributes) = attributes_of(*simulator().kernel(function));
}
WG_RUNTIME(cudaFuncSetAttribute, const void* function, cudaFuncAttribute attribute, int value) {
  const std::shared_ptr<Kernel> kernel = simulator().kernel(function);
  switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize:
      require(value >= 0 &&
              kernel->static_shared_bytes + static_cast<u64>(value) <= simulator().gpu().max_shared_per_block());
      kernel->max_dynamic_shared_bytes = static_cast<u32>(value);
      break;
    case cudaFuncAttributePreferredSharedMemoryCarveout:
      require(value >= -1 && value <= 100);
      kernel->carveout_percent = value;
      break;
    case cudaFuncAttributeNonPortableClusterSizeAllowed: kernel->allows_large_clusters = value != 0; break;
    case cudaFuncAttributeClusterSchedulingPolicyPreference:
      require(value >= 0 && value <= cudaClusterSchedulingPolicyLoadBalancing);
      break;
    default:
      require(attribute > cudaFuncAttributeClusterDimMustBeSet && attribute < cudaFuncAttributeMax);
      throw not_modelled("setting a kernel's required cluster size");
  }
}
// A preference that changes no result.
WG_RUNTIME(cudaFuncSetCacheConfig, const void* function, cudaFuncCache preference) {
  simulator().kernel(function);
  require(preference <= cudaFuncCachePreferEqual);
}
WG_RUNTIME(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, int* blocks, const void* function, int threads,
           size_t shared_bytes, unsigned flags) {
  const std::shared_ptr<Kernel> kernel = simulator().kernel(function);
  require(threads > 0 && flags <= cudaOccupancyDisableCachingOverride);
  out(blocks) = static_cast<int>(occupancy_of(*kernel, static_cast<u32>(threads), shared_bytes).blocks_per_sm());
}
WG_RUNTIME(cudaOccupancyMaxActiveBlocksPerMultiprocessor, int* blocks, const void* function, int threads,
           size_t shared_bytes) {
  cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags_body(blocks, function, threads, shared_bytes, 0);
}

WG_DRIVER(cuLaunchKernel, CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
          unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** arguments, void** extra) {
  submit_either(launch_of(function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes), arguments,
                extra, stream);
}
WG_DRIVER(cuLaunchCooperativeKernel, CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
          unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream,
          void** arguments) {
  cudaLaunchCooperativeKernel_body(function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, arguments,
                                   shared_bytes, stream);
}
WG_DRIVER(cuLaunchKernelEx, const CUlaunchConfig* configuration, CUfunction function, void** arguments, void** extra) {
  const CUlaunchConfig& given = out(configuration);
  KernelLaunch launch = launch_of(function, {given.gridDimX, given.gridDimY, given.gridDimZ},
                                  {given.blockDimX, given.blockDimY, given.blockDimZ}, given.sharedMemBytes);
  static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute));
  apply_attributes(launch, reinterpret_cast<const cudaLaunchAttribute*>(given.attrs), given.numAttrs);
  submit_either(std::move(launch), arguments, extra, given.hStream);
}
WG_DRIVER(cuFuncGetAttribute, int* value, CUfunction_attribute attribute, CUfunction function) {
  const cudaFuncAttributes all = attributes_of(*simulator().kernel(function));
  const std::array in_order{all.maxThreadsPerBlock,
                            static_cast<int>(all.sharedSizeBytes),
                            static_cast<int>(all.constSizeBytes),
                            static_cast<int>(all.localSizeBytes),
                            all.numRegs,
                            all.ptxVersion,
                            all.binaryVersion,
                            all.cacheModeCA,
                            all.maxDynamicSharedSizeBytes,
                            all.preferredShmemCarveout,
                            all.clusterDimMustBeSet,
                            all.requiredClusterWidth,
                            all.requiredClusterHeight,
                            all.requiredClusterDepth,
                            all.nonPortableClusterSizeAllowed,
                            all.clusterSchedulingPolicyPreference};
  require(static_cast<size_t>(attribute) < in_order.size());
  out(value) = in_order[attribute];
}
WG_DRIVER(cuFuncSetAttribute, CUfunction function, CUfunction_attribute attribute, int value) {
  cudaFuncSetAttribute_body(function, static_cast<cudaFuncAttribute>(attribute), value);
}
WG_DRIVER(cuFuncSetCacheConfig, CUfunction function, CUfunc_cache preference) {
  cudaFuncSetCacheConfig_body(function, static_cast<cudaFuncCache>(preference));
}
WG_DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, int* blocks, CUfunction function, int threads,
          size_t shared_bytes) {
  cudaOccupancyMaxActiveBlocksPerMultiprocessor_body(blocks, function, threads, shared_bytes);
}

}  // namespace wg::api
