// Launching kernels.
#include "in_program/api/kernel_arguments.h"
#include "in_program/api/launch_attributes.h"
#include "in_program/api/stream_work.h"
#include "machine/driver/launch.h"

namespace wg::api {
namespace {

using driver::KernelLaunch;
using driver::RefusedLaunch;

[[noreturn]] void refuse(const void* function, const driver::LaunchFault& fault) {
  const std::shared_ptr<CodeSymbol> symbol = simulator().kernels.find(function);
  throw RefusedLaunch(symbol != nullptr ? symbol->name : "", fault);
}

std::shared_ptr<driver::Stream> stream_for(const void* function, cudaStream_t handle) {
  const bool is_default = handle == nullptr || handle == cudaStreamLegacy || handle == cudaStreamPerThread;
  if (is_default && !is_runtime_call() && simulator().is_initialised() && this_thread().contexts.empty()) {
    refuse(function, {"its thread has no context", "a default stream is that of the calling thread's context",
                      "call cuCtxSetCurrent in this thread first", cudaErrorDeviceUninitialized});
  }
  if (!is_default && simulator().is_initialised() && simulator().streams.find(handle) == nullptr) {
    refuse(function,
           {"its stream does not exist", "the stream was destroyed, or never created",
            "create the stream before the launch, and destroy it only after", cudaErrorInvalidResourceHandle});
  }
  std::shared_ptr<driver::Stream> stream = simulator().stream(handle);
  if (is_runtime_call() && &stream->context() != &context()) {
    refuse(function, {"its stream is not of the current context",
                      text("the stream is on device {}, and the current device is {}", stream->context().ordinal(),
                           context().ordinal()),
                      "make the stream's device or context current first, as with cudaSetDevice",
                      cudaErrorInvalidResourceHandle});
  }
  return stream;
}

bool names_event(const cudaLaunchAttribute& attribute) {
  const u32 id = id_of(attribute);
  return id == cudaLaunchAttributeProgrammaticEvent || id == cudaLaunchAttributeLaunchCompletionEvent;
}

// The two attributes that name an event start alike.
void check_event(const driver::Kernel& kernel, const AttributeValue& value, bool is_captured) {
  const auto refuse_event = [&](const char* cause, driver::Status status) {
    throw RefusedLaunch(kernel,
                        {"it cannot record the event in its attributes", cause,
                         "give an event that was created with cudaEventDisableTiming alone, and flags of 0", status});
  };
  const std::shared_ptr<Event> event = simulator().events.find(value.launchCompletionEvent.event);
  const auto flags = static_cast<unsigned>(value.launchCompletionEvent.flags);
  if (event == nullptr) return refuse_event("the event does not exist", cudaErrorInvalidResourceHandle);
  if (event->context != &kernel.module.context())
    refuse_event("the event is of another context", cudaErrorInvalidResourceHandle);
  if ((event->flags & cudaEventDisableTiming) == 0) refuse_event("the event keeps time", cudaErrorNotSupported);
  if ((event->flags & cudaEventInterprocess) != 0) refuse_event("it is an interprocess event", cudaErrorNotSupported);
  if (flags > cudaEventRecordExternal) refuse_event("the flags are unknown", cudaErrorInvalidValue);
  if (flags != 0 && !is_captured) refuse_event("cudaEventRecordExternal needs a capture", cudaErrorIllegalState);
}

void set_attributes(KernelLaunch& launch, const cudaLaunchConfig_t& given, bool is_captured) {
  if (given.attrs == nullptr && given.numAttrs != 0) {
    throw RefusedLaunch(*launch.kernel,
                        {"its attributes are missing", text("attrs is null, and numAttrs is {}", given.numAttrs),
                         "start the configuration from zeros, or point attrs at the attributes"});
  }
  for (const cudaLaunchAttribute& attribute : listed(given.attrs, given.numAttrs)) {
    if (id_of(attribute) == cudaLaunchAttributeDeviceUpdatableKernelNode && !is_captured) {
      throw RefusedLaunch(*launch.kernel,
                          {"it is in no graph", "cudaLaunchAttributeDeviceUpdatableKernelNode is for nodes",
                           "capture the launch, or leave the attribute out", cudaErrorNotSupported});
    }
    if (names_event(attribute)) check_event(*launch.kernel, attribute.val, is_captured);
    set_launch_attribute(launch, attribute);
  }
}

// Gives a reason to the codes that the rules of capture have for any kind of work.
void issue_launch(KernelLaunch launch, driver::Stream& stream) {
  const std::shared_ptr<driver::Kernel> kernel = launch.kernel;
  try {
    issue(std::move(launch), stream);
  } catch (const driver::Error& error) {
    if (error.status() == cudaErrorStreamCaptureImplicit) {
      throw RefusedLaunch(*kernel, {"it is in the legacy stream during a capture",
                                    "the legacy stream would wait for a blocking stream that is being captured",
                                    "launch it in the stream that is being captured", error.status()});
    }
    if (error.status() == cudaErrorStreamCaptureInvalidated) {
      throw RefusedLaunch(*kernel,
                          {"its stream's capture has failed", "an earlier call in the capture returned an error",
                           "check the status of the calls before it", error.status()});
    }
    throw;
  }
}

// The node keeps the kernel's cluster as its own. What the GPU has room for is asked when the graph is instantiated.
void accept_in_capture(KernelLaunch& launch, const driver::CapturingStream& captured) {
  try {
    check_configuration(launch);
  } catch (const driver::Error&) {
    captured.capture->is_invalid = true;
    throw;
  }
  launch.cluster = shape_of(launch).cluster;
  launch.kernel->load();
}

// Records the events that attributes name. The card may do so before the kernel ends, and promises no sooner.
void launch(const cudaLaunchConfig_t& given, const void* function, Arguments arguments) {
  const std::shared_ptr<driver::Stream> stream = stream_for(function, given.stream);
  const driver::CapturingStream* captured = simulator().captures.find(*stream);
  arguments.are_for_node = captured != nullptr;
  KernelLaunch work =
      launch_of(function, stream->context(), given.gridDim, given.blockDim, given.dynamicSmemBytes, arguments);
  if (captured != nullptr) inherit_attributes(work, *stream);
  set_attributes(work, given, captured != nullptr);
  check_cluster_has_blocks(work);
  if (captured != nullptr) {
    accept_in_capture(work, *captured);
  } else {
    check_has_cluster(work);
    prepare_launch(work);
  }
  issue_launch(std::move(work), *stream);
  for (const cudaLaunchAttribute& attribute : listed(given.attrs, given.numAttrs)) {
    if (!names_event(attribute)) continue;
    const auto& [event, flags] = attribute.val.launchCompletionEvent;
    WG_BODY(cudaEventRecordWithFlags)(event, given.stream, static_cast<unsigned>(flags));
  }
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
static const Registrar kLaunchFromStub("__cudaLaunchKernel", "cudaLaunchKernel");
// NOLINTEND(bugprone-reserved-identifier)

WG_RUNTIME(cudaLaunchKernel, const void* function, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
           cudaStream_t stream) {
  launch({grid, block, shared_bytes, stream}, function, {arguments});
}
WG_RUNTIME(cudaLaunchCooperativeKernel, const void* function, dim3 grid, dim3 block, void** arguments,
           size_t shared_bytes, cudaStream_t stream) {
  cudaLaunchAttribute cooperative{.id = cudaLaunchAttributeCooperative, .val = {.cooperative = 1}};
  launch({grid, block, shared_bytes, stream, &cooperative, 1}, function, {arguments});
}
WG_RUNTIME(cudaLaunchKernelExC, const cudaLaunchConfig_t* configuration, const void* function, void** arguments) {
  launch(out(configuration), function, {arguments});
}

WG_DRIVER(cuLaunchKernel, CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
          unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** arguments, void** extra) {
  launch({{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream}, function, {arguments, extra});
}
WG_DRIVER(cuLaunchCooperativeKernel, CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
          unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream,
          void** arguments) {
  cudaLaunchCooperativeKernel_body(function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, arguments,
                                   shared_bytes, stream);
}
WG_DRIVER(cuLaunchKernelEx, const CUlaunchConfig* configuration, CUfunction function, void** arguments, void** extra) {
  launch(configuration_of(out(configuration)), function, {arguments, extra});
}

}  // namespace wg::api
