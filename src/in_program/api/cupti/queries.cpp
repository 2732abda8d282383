// CUPTI's version, errors, names and numbers.
#include "in_program/api/cupti/names.h"
#include "in_program/api/cupti/objects.h"
#include "machine/driver/host.h"
#include "records/spool.h"

namespace wg::api::cupti {
namespace {

template <u32 kVersion>
CUptiResult give_version(u32* version) noexcept {
  give(version, kVersion);
  return version != nullptr ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult take_last_error() noexcept { return std::exchange(last_result, CUPTI_SUCCESS); }

// Those of CUDA 13.0 and 12.8, whose records the stand-in makes.
const libraries::Symbol kVersion("cuptiGetVersion", reinterpret_cast<void*>(give_version<130001>), {});
const libraries::Symbol kOlderVersion("cuptiGetVersion/12", reinterpret_cast<void*>(give_version<26>), {});
const libraries::Symbol kLastError("cuptiGetLastError", reinterpret_cast<void*>(take_last_error), {});

const driver::Context& context_at(CUcontext handle) {
  const driver::Context* context = find_context(handle);
  demand(context != nullptr, CUPTI_ERROR_INVALID_CONTEXT);
  return *context;
}

}  // namespace

CUptiResult handle_exception() noexcept {
  try {
    throw;
  } catch (const Refusal& refusal) {
    // The card's library does not keep this one.
    if (refusal.result != CUPTI_ERROR_INVALID_PARAMETER) last_result = refusal.result;
    return refusal.result;
  } catch (const Failure& failure) {
    records::stop_process(failure.diagnostic());
  } catch (const std::bad_alloc&) {
    return last_result = CUPTI_ERROR_OUT_OF_MEMORY;
  }
}

WG_CUPTI(cuptiGetResultString, CUptiResult code, const char** name) {
  result(name) = result_name(code) != nullptr ? result_name(code) : "<unknown>";
  demand(result_name(code) != nullptr);
}
WG_CUPTI(cuptiGetErrorMessage, CUptiResult code, const char** message) { cuptiGetResultString_body(code, message); }
WG_CUPTI(cuptiGetCallbackName, CUpti_CallbackDomain domain, u32 id, const char** name) {
  result(name) = callback_name(domain, id);
  demand(*name != nullptr);
}

WG_CUPTI(cuptiGetContextId, CUcontext context, u32* id) {
  const std::scoped_lock lock(driver::driver_mutex());
  result(id) = context_id(context_at(context));
}
WG_CUPTI(cuptiGetDeviceId, CUcontext context, u32* id) {
  const std::scoped_lock lock(driver::driver_mutex());
  result(id) = context_at(context).ordinal();
}
WG_CUPTI(cuptiGetStreamIdEx, CUcontext context, CUstream handle, u8 per_thread, u32* id) {
  const std::scoped_lock lock(driver::driver_mutex());
  const std::shared_ptr<driver::Stream> stream = find_stream(find_context(context), handle, per_thread != 0);
  demand(stream != nullptr && (context == nullptr || stream->context().handle == context), CUPTI_ERROR_INVALID_STREAM);
  result(id) = stream_id(stream->id());
}
WG_CUPTI(cuptiGetStreamId, CUcontext context, CUstream stream, u32* id) {
  cuptiGetStreamIdEx_body(context, stream, 0, id);
}
WG_CUPTI(cuptiGetGraphId, CUgraph graph, u32* id) {
  demand(graph != nullptr);
  const std::scoped_lock lock(driver::driver_mutex());
  result(id) = object_id(graph);
}
WG_CUPTI(cuptiGetGraphExecId, CUgraphExec instance, u32* id) {
  const std::scoped_lock lock(driver::driver_mutex());
  demand(simulator().instances.find(instance) != nullptr);
  result(id) = object_id(instance);
}

WG_CUPTI(cuptiComputeCapabilitySupported, int major, int minor, int* is_supported) {
  result(is_supported) = major > 7 || (major == 7 && minor >= 5) ? 1 : 0;
}
WG_CUPTI(cuptiDeviceSupported, CUdevice device, int* is_supported) {
  result(is_supported);
  const std::scoped_lock lock(driver::driver_mutex());
  demand(simulator().is_initialised(), CUPTI_ERROR_NOT_INITIALIZED);
  demand(static_cast<size_t>(device) < simulator().devices().size(), CUPTI_ERROR_INVALID_DEVICE);
  *is_supported = 1;
}

}  // namespace wg::api::cupti
