// Finding the driver's functions by name and version.
#include <dlfcn.h>

#include "in_program/api/foreign_runtimes.h"
#include "in_program/api/simulator.h"
#include "in_program/api/unmodelled_calls.h"
#include "machine/driver/host.h"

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

// Up to this version of CUDA, a function that the table lacks does not exist.
constexpr int kNewestKnown = std::ranges::max(kVersions, {}, &Version::since).since;
// Unless a driver is chosen, ours serves the releases to come, up to the end of the next major version.
constexpr int kNewestExpected = (kNewestKnown / 1000 + 2) * 1000 - 1;

// The address is that of a stub, so a function that is not modelled stops the run only if it is called.
CUdriverProcAddressQueryResult find_function(const char* name, void** address, int version, u64 flags) {
  require(name != nullptr && flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
  require(version <= (chosen_driver() ? static_cast<int>(chosen_driver()->cuda) : kNewestExpected));
  out(address) = nullptr;
  note_lookup(version);
  const auto* first = std::ranges::lower_bound(kVersions, std::string_view(name), {}, &Version::function);
  const auto* end = std::ranges::upper_bound(kVersions, std::string_view(name), {}, &Version::function);
  if (first == end && version > kNewestKnown) {
    *address = stopping_function(name);
    return CU_GET_PROC_ADDRESS_SUCCESS;
  }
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
WG_DRIVER(cuGetExportTable, const void** /*table*/, const CUuuid* id) { refuse_private_table(out(id)); }
WG_RUNTIME(cudaGetExportTable, const void** /*table*/, const cudaUUID_t* id) { refuse_private_table(out(id)); }

}  // namespace wg::api
