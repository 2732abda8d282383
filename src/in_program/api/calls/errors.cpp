// The last error, and the names and descriptions of error codes.
#include "in_program/api/simulator.h"

namespace wg::api {
namespace {

struct CodeText {
  int code;
  const char* text;
};

constexpr std::array kRuntimeNames{
#include "api/runtime_errors.inc"
};
constexpr std::array kDriverNames{
#include "api/driver_errors.inc"
};

// Programs print these and tests match them, so they are CUDA's own words. Only codes that can occur have one.
constexpr auto kDescriptions = std::to_array<CodeText>({
    {0, "no error"},
    {1, "invalid argument"},
    {2, "out of memory"},
    {3, "initialization error"},
    {4, "driver shutting down"},
    {9, "invalid configuration argument"},
    {12, "invalid pitch argument"},
    {13, "invalid device symbol"},
    {20, "invalid channel descriptor"},
    {21, "invalid copy direction for memcpy"},
    {26, "linear filtering not supported for non-float type"},
    {27, "read as normalized float not supported for data type"},
    {35, "CUDA driver version is insufficient for CUDA runtime version"},
    {36, "API call is not supported in the installed CUDA driver"},
    {52, "__global__ function call is not configured"},
    {69, "launch failed because launch would exceed cudaLimitDevRuntimePendingLaunchCount"},
    {98, "invalid device function"},
    {100, "no CUDA-capable device is detected"},
    {101, "invalid device ordinal"},
    {200, "device kernel image is invalid"},
    {201, "invalid device context"},
    {209, "no kernel image is available for execution on the device"},
    {215, "limit is not supported on this architecture"},
    {217, "peer access is not supported between these two devices"},
    {218, "a PTX JIT compilation failed"},
    {222, "the provided PTX was compiled with an unsupported toolchain."},
    {223, "PTX JIT compilation was disabled"},
    {300, "device kernel image is invalid"},
    {301, "file not found"},
    {304, "OS call failed or operation not supported on this OS"},
    {400, "invalid resource handle"},
    {401, "the operation cannot be performed in the present state"},
    {402, "attempted introspection would be semantically lossy"},
    {500, "named symbol not found"},
    {600, "device not ready"},
    {700, "an illegal memory access was encountered"},
    {701, "too many resources requested for launch"},
    {704, "peer access is already enabled"},
    {705, "peer access has not been enabled"},
    {709, "context is destroyed"},
    {710, "device-side assert triggered"},
    {712, "part or all of the requested memory range is already mapped"},
    {713, "pointer does not correspond to a registered memory region"},
    {715, "an illegal instruction was encountered"},
    {716, "misaligned address"},
    {717, "operation not supported on global/shared address space"},
    {718, "invalid program counter"},
    {719, "unspecified launch failure"},
    {720, "too many blocks in cooperative launch"},
    {800, "operation not permitted"},
    {801, "operation not supported"},
    {900, "operation not permitted when stream is capturing"},
    {901, "operation failed due to a previous error during capture"},
    {902, "operation would result in a merge of separate capture sequences"},
    {903, "capture was not ended in the same stream as it began"},
    {904, "capturing stream has unjoined work"},
    {905, "dependency created on uncaptured work in another stream"},
    {906, "operation would make the legacy stream depend on a capturing blocking stream"},
    {907, "operation not permitted on an event last recorded in a capturing stream"},
    {908, "attempt to terminate a thread-local capture sequence from another thread"},
    {910,
     "the graph update was not performed because it included changes which violated constraints specific to "
     "instantiated graph update"},
    {912, "a kernel launch error has occurred due to cluster misconfiguration"},
    {999, "unknown error"},
});

const char* look_up(std::span<const CodeText> table, int code, const char* otherwise = nullptr) {
  const auto found = std::ranges::find(table, code, &CodeText::code);
  return found == table.end() ? otherwise : found->text;
}

constexpr const char* kUnknownCode = "unrecognized error code";

CUresult give_text(const char** result, const char* text) {
  if (result != nullptr) *result = text;
  return result != nullptr && text != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

WG_PLAIN(cudaError_t, cudaGetLastError) {
  return observed({reinterpret_cast<void*>(plain_cudaGetLastError)},
                  [] { return std::exchange(this_thread().last_error, cudaSuccess); });
}
WG_PLAIN(cudaError_t, cudaPeekAtLastError) {
  return observed({reinterpret_cast<void*>(plain_cudaPeekAtLastError)}, [] { return this_thread().last_error; });
}
WG_PLAIN(const char*, cudaGetErrorName, int code) { return look_up(kRuntimeNames, code, kUnknownCode); }
WG_PLAIN(const char*, cudaGetErrorString, int code) {
  return look_up(kDescriptions, code, look_up(kRuntimeNames, code, kUnknownCode));
}
WG_PLAIN(CUresult, cuGetErrorName, int code, const char** name) { return give_text(name, look_up(kDriverNames, code)); }
WG_PLAIN(CUresult, cuGetErrorString, int code, const char** description) {
  const char* name = look_up(kDriverNames, code);
  return give_text(description, name == nullptr ? nullptr : look_up(kDescriptions, code, name));
}

}  // namespace wg::api
