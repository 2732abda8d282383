#include <mutex>
#include <utility>

#include "in_program/native/injected/deliveries.h"
#include "in_program/native/injected/injected.h"
#include "in_program/native/injected/snapshot.h"
#include "records/measured.h"
#include "records/selection.h"
#include "records/spool.h"
#include "support/diagnostic.h"

namespace wg::native {
namespace {

// The per-thread forms of these calls have the same parameters.
struct OutputRequest {
  CUfunction function = nullptr;
  Dim3 grid, block;
  void **arguments = nullptr, **extra = nullptr;
};

template <class Shape>
OutputRequest shaped(const Shape& shape, CUfunction function, void** arguments, void** extra) {
  return {function,
          {shape.gridDimX, shape.gridDimY, shape.gridDimZ},
          {shape.blockDimX, shape.blockDimY, shape.blockDimZ},
          arguments,
          extra};
}

std::optional<OutputRequest> request_of(std::string_view name, const CUpti_CallbackData& call) {
  if (name.starts_with("cuLaunchKernelEx")) {
    const auto& given = parameters_of<cuLaunchKernelEx_params>(call);
    return given.config == nullptr ? std::nullopt
                                   : std::optional(shaped(*given.config, given.f, given.kernelParams, given.extra));
  }
  if (name.starts_with("cuLaunchKernel")) {
    const auto& given = parameters_of<cuLaunchKernel_params>(call);
    return shaped(given, given.f, given.kernelParams, given.extra);
  }
  if (name != "cuLaunchCooperativeKernel" && name != "cuLaunchCooperativeKernel_ptsz") return std::nullopt;
  const auto& given = parameters_of<cuLaunchCooperativeKernel_params>(call);
  return shaped(given, given.f, given.kernelParams, nullptr);
}

// The runtime passes a library's kernel where the driver's signature has a function.
std::vector<u8> pack_arguments(const OutputRequest& request, std::vector<records::ParameterPlace>& places) {
  size_t offset = 0, size = 0;
  while (WG_CUDA(cuFuncGetParamInfo, request.function, places.size(), &offset, &size) == CUDA_SUCCESS ||
         WG_CUDA(cuKernelGetParamInfo, reinterpret_cast<CUkernel>(request.function), places.size(), &offset, &size) ==
             CUDA_SUCCESS)
    places.push_back({low_word(offset), low_word(size)});
  const u64 end = places.empty() ? 0 : places.back().offset + places.back().size;
  std::vector<u8> packed(round_up(end, 4));
  for (size_t index = 0; index < places.size() && request.arguments != nullptr; ++index)
    std::memcpy(&packed[places[index].offset], request.arguments[index], places[index].size);
  for (void** entry = request.extra; entry != nullptr && *entry != CU_LAUNCH_PARAM_END; entry += 2) {
    if (*entry == CU_LAUNCH_PARAM_BUFFER_POINTER && end != 0) std::memcpy(packed.data(), entry[1], end);
  }
  return packed;
}

std::string current_gpu() {
  CUdevice device = 0;
  std::array<char, 256> name{};
  WG_CUDA(cuCtxGetDevice, &device);
  WG_CUDA(cuDeviceGetName, name.data(), static_cast<int>(name.size()), device);
  return name.data();
}

bool writes_values(std::string_view name) {
  return name.starts_with("cuStreamWriteValue") || name.starts_with("cuStreamBatchMemOp");
}

bool may_allocate_or_free(std::string_view name) {
  return std::ranges::any_of(std::array{"cuMem", "cuModuleGet", "cuLibraryGet", "cuDevicePrimaryCtxRe", "cuCtxDestroy"},
                             [&](const char* start) { return name.starts_with(start); });
}

// Whether the host may learn from a call that earlier work is done.
bool is_wait(std::string_view name) {
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  return has("Synchronize") || has("Query") || has("EventRecord") || has("HostFunc") || has("AddCallback") ||
         has("MemFree") || writes_values(name) || ((has("Memcpy") || has("Memset")) && !has("Async"));
}

// Launches, copies and fills run one at a time, each with the card to itself.
class Recorder {
 public:
  void enter(std::string_view name, const CUpti_CallbackData& call) {
    if (name.starts_with("cuGraphLaunch") || name.starts_with("cuStreamBeginCapture")) {
      throw Stop({"cannot compare a CUDA graph with --gpu native",
                  "the card does not show a graph's launches one at a time",
                  "compare on a simulated GPU, or launch the kernels without a graph"});
    }
    if (const std::optional<OutputRequest> request = request_of(name, call)) {
      working_.lock();
      begin_launch(*request, call);
    } else if (name.starts_with("cuMemcpy")) {
      working_.lock();
      deliveries_.before_copy(slices_of(name, call).value_or(std::vector<Slice>{}));
    } else if (name.starts_with("cuMemset") || writes_values(name)) {
      working_.lock();
      deliveries_.before_write(writes_values(name) ? 0 : parameters_of<cuMemsetD8_v2_params>(call).dstDevice);
    }
  }

  void leave(std::string_view name, const CUpti_CallbackData& call) {
    const bool succeeded = *static_cast<const CUresult*>(call.functionReturnValue) == CUDA_SUCCESS;
    const bool is_launch = request_of(name, call).has_value(), is_copy = name.starts_with("cuMemcpy");
    if (is_launch || is_copy || name.starts_with("cuMemset") || writes_values(name)) {
      const std::scoped_lock lock(std::adopt_lock, working_);
      if (!succeeded) {
        note_refusal(name, call);
      } else if (is_launch) {
        finish_launch();
      } else if (is_copy) {
        finish_copy(name, call);
      } else {
        deliveries_.after_write();
      }
    } else if (succeeded && may_allocate_or_free(name)) {
      const std::scoped_lock lock(working_);
      allocations_.note(name, call);
    }
    if (is_wait(name)) records::Request::count_wait();
  }

  Deliveries& deliveries() { return deliveries_; }

 private:
  void begin_launch(const OutputRequest& request, const CUpti_CallbackData& call) {
    launch_ = {.kernel = call.symbolName == nullptr ? "" : call.symbolName,
               .gpu = current_gpu(),
               .number = launches_,
               .grid = request.grid,
               .block = request.block};
    if (selector_.next(launch_.kernel)) {
      WG_CUDA(cuCtxSynchronize);
      snapshot_.emplace(pack_arguments(request, launch_.parameters), allocations_);
    }
    deliveries_.before_launch();
  }

  void finish_launch() {
    ++launches_;
    if (!snapshot_) return deliveries_.after_launch(launch_.kernel, nullptr);
    launch_.complete = WG_CUDA(cuCtxSynchronize) == CUDA_SUCCESS;
    if (launch_.complete) snapshot_->finish(launch_, outputs_[launch_.kernel]);
    snapshot_.reset();
    sink().put(launch_);
    for (const records::BufferUse& buffer : launch_.buffers) {
      if (buffer.is_output()) unread_[buffer.address] = {buffer.size, launch_.number};
    }
    deliveries_.after_launch(launch_.kernel, &launch_);
  }

  void finish_copy(std::string_view name, const CUpti_CallbackData& call) {
    note_copy(name, call);
    if (const std::optional<std::vector<Slice>> slices = slices_of(name, call)) return deliveries_.after_copy(*slices);
    sink().put(records::ResultNote{.kind = records::ResultNote::Kind::kUnseen,
                                   .text = text("--gpu native does not follow {}", name)});
  }

  void note_refusal(std::string_view name, const CUpti_CallbackData& call) {
    snapshot_.reset();
    deliveries_.abandon();
    const char* error = "an unknown error";
    WG_CUDA(cuGetErrorName, *static_cast<const CUresult*>(call.functionReturnValue), &error);
    records::append(records::Record::Kind::kRefusal,
                    {text("{} failed with {}", name, error), "the card refused the work",
                     "check the call's arguments, or run warpglass check"});
  }

  // A copy whose source is not plain to see may have fetched anything.
  void note_copy(std::string_view name, const CUpti_CallbackData& call) {
    if (name.starts_with("cuMemcpyHto")) return;
    const bool is_plain = name.starts_with("cuMemcpyDtoH") || name.starts_with("cuMemcpyDtoD");
    std::erase_if(unread_, [&](const auto& entry) {
      const auto& copy = parameters_of<cuMemcpyDtoH_v2_params>(call);
      if (is_plain &&
          (copy.srcDevice >= entry.first + entry.second.first || entry.first >= copy.srcDevice + copy.ByteCount))
        return false;
      sink().put(records::ReadBack{entry.second.second});
      return true;
    });
  }

  std::recursive_mutex working_;  // Held from the entry of a launch, copy or fill to its exit.
  records::CapturedLaunch launch_;
  std::optional<Snapshot> snapshot_;
  u64 launches_ = 0;
  records::Selector selector_{settings().selection};
  CardAllocations allocations_;
  Deliveries deliveries_{allocations_};
  std::map<std::string, std::set<u64>> outputs_;
  std::map<u64, std::pair<u64, u64>> unread_;  // The size of each output, and the launch that wrote it.
};

void on_call(void* recorder, CUpti_CallbackDomain domain, CUpti_CallbackId /*id*/, const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    const auto& module =
        *static_cast<const CUpti_ModuleResourceData*>(static_cast<const CUpti_ResourceData*>(data)->resourceDescriptor);
    return static_cast<Recorder*>(recorder)->deliveries().module_loaded({module.pCubin, module.cubinSize});
  }
  thread_local bool is_inside = false;  // The recorder calls the driver too.
  if (is_inside) return;
  is_inside = true;
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  guarded([&] {
    (static_cast<Recorder*>(recorder)->*(call.callbackSite == CUPTI_API_ENTER ? &Recorder::enter : &Recorder::leave))(
        call.functionName, call);
  });
  is_inside = false;
}

}  // namespace

void record_outputs() {
  static auto* const recorder = new Recorder;
  CUpti_SubscriberHandle subscriber = nullptr;
  WG_CUPTI(cuptiSubscribe, &subscriber, on_call, static_cast<void*>(recorder));
  WG_CUPTI(cuptiEnableDomain, 1U, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
  WG_CUPTI(cuptiEnableCallback, 1U, subscriber, CUPTI_CB_DOMAIN_RESOURCE, u32{CUPTI_CBID_RESOURCE_MODULE_LOADED});
}

}  // namespace wg::native
