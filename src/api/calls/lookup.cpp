// The versions of the APIs: finding the driver's functions by name, and refusing its private ones.
#include <dlfcn.h>

#include "api/refused_libraries.h"
#include "api/simulator.h"
#include "driver/host.h"

namespace wg::api {
namespace {

struct Version {
  std::string_view function;
  int since;
  const char* symbol;
  const char* per_thread_symbol;
};

// In order of function, then of version.
constexpr auto kVersions = std::to_array<Version>({
#include "api/driver_versions.inc"
});

// The address is that of the stub in libcuda, so a function that is not modelled stops the run only if it is called.
CUdriverProcAddressQueryResult find_function(const char* name, void** address, int version, u64 flags) {
  const u32 newest = std::max(gpus::DriverRelease::standard().cuda, chosen_driver() ? chosen_driver()->cuda : 0);
  require(name != nullptr && version <= static_cast<int>(newest) &&
          flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
  out(address) = nullptr;
  const auto* first = std::ranges::lower_bound(kVersions, std::string_view(name), {}, &Version::function);
  const auto* end = std::ranges::upper_bound(kVersions, std::string_view(name), {}, &Version::function);
  if (first == end) return CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  const auto* later = std::ranges::upper_bound(first, end, version, {}, &Version::since);
  if (later == first) return CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
  const bool per_thread =
      flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM || (flags == 0 && Call::current().per_thread_stream);
  const driver::Unlocked unlocked;  // A constructor that holds the loader's lock may be waiting for ours.
  static void* const library =
      dlopen((file_holding(&kVersions).parent_path() / "libcuda.so.1").c_str(), RTLD_NOW | RTLD_LOCAL);
  *address = dlsym(library, per_thread ? later[-1].per_thread_symbol : later[-1].symbol);
  return *address != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
}

// A runtime's symbols tell only its major version. The toolkit that made the program's first cubin tells the rest.
u32 runtime_version(u32 major) {
  const CodeUnit* first = nullptr;
  for (const auto& [handle, unit] : simulator().units) {
    if (first == nullptr || handle < first->handle) first = unit.get();
  }
  try {
    for (const binary::Image& image :
         first != nullptr ? simulator().units.get(first->handle)->images() : std::vector<binary::Image>()) {
      const u32 version = image.kind == binary::ImageKind::kCubin ? binary::Cubin(image.unpack()).toolkit_version() : 0;
      if (version / 1000 == major) return version;
    }
  } catch (const std::exception&) {  // A corrupt one is reported when it is used.
  }
  return major * 1000;
}

// NVIDIA's own runtime and libraries start by asking for tables of private functions.
void refuse_private_interface() {
  const std::string caller = file_holding(Call::current().caller);
  const std::string name = Path(caller).filename();
  // The compilers can do without.
  for (const std::string_view compiler : {"libnvrtc", "libnvJitLink", "libnvvm", "libnvfatbin"})
    require(!name.starts_with(compiler), cudaErrorNotSupported);
  refuse_library(caller);
  // The runtimes that we know were swapped for ours before they could load.
  if (name.starts_with("libcudart")) {
    throw Stop({text("the program uses the CUDA runtime {}", caller), "warpglass supplies those of CUDA 12 and 13",
                "install or build it for one of those"});
  }
  throw Stop({text("cannot redirect the CUDA runtime in {}", caller),
              "the file is stripped and its static runtime matches no toolkit on this machine, or it uses the driver's "
              "private tables",
              "rebuild it with -cudart shared (in CMake, CMAKE_CUDA_RUNTIME_LIBRARY=Shared), or keep its symbols"});
}

}  // namespace

WG_DRIVER(cuGetProcAddress, const char* name, void** address, int version, cuuint64_t flags,
          CUdriverProcAddressQueryResult* result) {
  const CUdriverProcAddressQueryResult found = find_function(name, address, version, flags);
  if (result != nullptr) *result = found;
}
WG_UNCHECKED(Api::kDriver, "cuGetProcAddress", get_address_without_result, const char* name, void** address,
             int version, cuuint64_t flags) {
  require(find_function(name, address, version, flags) == CU_GET_PROC_ADDRESS_SUCCESS, cudaErrorSymbolNotFound);
}
WG_RUNTIME(cudaGetDriverEntryPointByVersion, const char* name, void** address, unsigned version,
           unsigned long long flags, cudaDriverEntryPointQueryResult* result) {
  simulator().hardware();
  const CUdriverProcAddressQueryResult found = find_function(name, address, static_cast<int>(version), flags);
  if (result != nullptr) *result = static_cast<cudaDriverEntryPointQueryResult>(found);
}
WG_UNCHECKED(Api::kRuntime, "cudaGetDriverEntryPoint", get_entry_point, const char* name, void** address,
             unsigned long long flags, cudaDriverEntryPointQueryResult* result) {
  cudaGetDriverEntryPointByVersion_body(name, address, kCudaVersion, flags, result);
}
WG_UNCHECKED(Api::kRuntime, "cudaGetDriverEntryPoint/12", get_entry_point_12, const char* name, void** address,
             unsigned long long flags, cudaDriverEntryPointQueryResult* result) {
  cudaGetDriverEntryPointByVersion_body(name, address, runtime_version(12), flags, result);
}
WG_RUNTIME(cudaRuntimeGetVersion, int* version) { out(version) = static_cast<int>(runtime_version(13)); }
WG_UNCHECKED(Api::kRuntime, "cudaRuntimeGetVersion/12", version_12, int* version) {
  out(version) = static_cast<int>(runtime_version(12));
}
WG_UNCHECKED(Api::kRuntime, "cudaRuntimeGetVersion/11", version_11, int* version) {
  out(version) = static_cast<int>(runtime_version(11));
}
WG_DRIVER(cuGetExportTable, const void** /*table*/, const CUuuid* /*id*/) { refuse_private_interface(); }
WG_RUNTIME(cudaGetExportTable, const void** /*table*/, const cudaUUID_t* /*id*/) { refuse_private_interface(); }

}  // namespace wg::api
