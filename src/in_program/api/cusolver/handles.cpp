// Handles and their settings, the objects that choose an algorithm, and versions.
#include "in_program/api/cusolver/routine.h"
#include "in_program/api/simulator.h"
// It must come after them.
#include <cusolverSp.h>

namespace wg::api::cusolver {
namespace {

// The releases that come with CUDA 13.0 and 12.8.
constexpr int kVersion = 12004, kVersion12 = 11703;

// A choice among the card's algorithms.
struct Params {
  static constexpr int kIfMissing = CUSOLVER_STATUS_INVALID_VALUE;
  static constexpr std::string_view kName = "params";
};

template <class Object, class Handle>
void create_library(Handle* handle) {
  try {
    context();
  } catch (const driver::Error&) {
    refuse(CUSOLVER_STATUS_NOT_INITIALIZED);
  }
  create<Object>(handle);
}

template <class Object>
void destroy_if_any(const void* handle) {
  if (handle != nullptr) destroy<Object>(handle);
}

template <class Object>
void set_stream(const void* handle, cudaStream_t stream) {
  object_at<Object>(handle).stream = stream;
}

template <class Object, auto kSetting, class Value>
void get(const void* handle, Value* value) {
  out(value) = object_at<Object>(handle).*kSetting;
}

void set_determinism(cusolverDnHandle_t handle, cusolverDeterministicMode_t mode) {
  Library& library = object_at<Library>(handle);
  check({within(kNoInfo, "the mode", mode, CUSOLVER_DETERMINISTIC_RESULTS, CUSOLVER_ALLOW_NON_DETERMINISTIC_RESULTS)},
        CUSOLVER_STATUS_INTERNAL_ERROR);
  library.determinism = mode;
}

void set_math(cusolverDnHandle_t handle, cusolverMathMode_t mode) {
  Library& library = object_at<Library>(handle);
  check({within(kNoInfo, "the mode", mode, CUSOLVER_DEFAULT_MATH, CUSOLVER_FP32_EMULATED_BF16X9_MATH)});
  library.math = mode;
}

void set_emulation(cusolverDnHandle_t handle, cudaEmulationStrategy_t strategy) {
  Library& library = object_at<Library>(handle);
  check({within(kNoInfo, "the strategy", strategy, CUDA_EMULATION_STRATEGY_DEFAULT, CUDA_EMULATION_STRATEGY_EAGER)});
  library.emulation = strategy;
}

void choose_algorithm(cusolverDnParams_t params, cusolverDnFunction_t function, cusolverAlgMode_t algorithm) {
  object_at<Params>(params);
  check({within(kNoInfo, "the function", function, CUSOLVERDN_GETRF, CUSOLVERDN_POTRF),
         within(kNoInfo, "the algorithm", algorithm, CUSOLVER_ALG_0, CUSOLVER_ALG_2)});
}

template <class Value>
void set_jacobi(const void* settings, Value /*value*/) {
  object_at<Jacobi>(settings);
}

// No sweep is made, and nothing is left off the diagonal.
template <class Value>
void get_jacobi(cusolverDnHandle_t handle, const void* settings, Value* sweeps_or_residual) {
  object_at<Library>(handle);
  require_supported(!object_at<Jacobi>(settings).was_batched, "the batched routines keep no sweeps or residual");
  out(sweeps_or_residual) = 0;
}

template <int kRelease>
void get_version(int* version) {
  out(version) = kRelease;
}

template <int kRelease>
void get_property(libraryPropertyType type, int* value) {
  require_valid(static_cast<u32>(type) <= PATCH_LEVEL);
  out(value) = std::array{kRelease / 1000, kRelease / 100 % 10, kRelease % 100}[type];
}

}  // namespace

WG_LIBRARY(cusolverDnCreate, (create_library<Library, cusolverDnHandle_t>));
WG_LIBRARY(cusolverDnDestroy, destroy<Library>);
WG_LIBRARY(cusolverDnSetStream, set_stream<Library>);
WG_LIBRARY(cusolverDnGetStream, (get<Library, &Library::stream, cudaStream_t>));
WG_LIBRARY(cusolverDnSetDeterministicMode, set_determinism);
WG_LIBRARY(cusolverDnGetDeterministicMode, (get<Library, &Library::determinism, cusolverDeterministicMode_t>));
WG_LIBRARY(cusolverDnSetMathMode, set_math);
WG_LIBRARY(cusolverDnGetMathMode, (get<Library, &Library::math, cusolverMathMode_t>));
WG_LIBRARY(cusolverDnSetEmulationStrategy, set_emulation);
WG_LIBRARY(cusolverDnGetEmulationStrategy, (get<Library, &Library::emulation, cudaEmulationStrategy_t>));

WG_LIBRARY(cusolverSpCreate, (create_library<SparseLibrary, cusolverSpHandle_t>));
WG_LIBRARY(cusolverSpDestroy, destroy<SparseLibrary>);
WG_LIBRARY(cusolverSpSetStream, set_stream<SparseLibrary>);
WG_LIBRARY(cusolverSpGetStream, (get<SparseLibrary, &Library::stream, cudaStream_t>));

WG_LIBRARY(cusolverDnCreateParams, (create<Params, cusolverDnParams_t>));
WG_LIBRARY(cusolverDnDestroyParams, destroy_if_any<Params>);
WG_LIBRARY(cusolverDnSetAdvOptions, choose_algorithm);

WG_LIBRARY(cusolverDnCreateSyevjInfo, (create<Jacobi, syevjInfo_t>));
WG_LIBRARY(cusolverDnDestroySyevjInfo, destroy_if_any<Jacobi>);
WG_LIBRARY(cusolverDnXsyevjSetTolerance, set_jacobi<double>);
WG_LIBRARY(cusolverDnXsyevjSetMaxSweeps, set_jacobi<int>);
WG_LIBRARY(cusolverDnXsyevjSetSortEig, set_jacobi<int>);
WG_LIBRARY(cusolverDnXsyevjGetResidual, get_jacobi<double>);
WG_LIBRARY(cusolverDnXsyevjGetSweeps, get_jacobi<int>);

WG_LIBRARY(cusolverDnCreateGesvdjInfo, (create<Jacobi, gesvdjInfo_t>));
WG_LIBRARY(cusolverDnDestroyGesvdjInfo, destroy_if_any<Jacobi>);
WG_LIBRARY(cusolverDnXgesvdjSetTolerance, set_jacobi<double>);
WG_LIBRARY(cusolverDnXgesvdjSetMaxSweeps, set_jacobi<int>);
WG_LIBRARY(cusolverDnXgesvdjSetSortEig, set_jacobi<int>);
WG_LIBRARY(cusolverDnXgesvdjGetResidual, get_jacobi<double>);
WG_LIBRARY(cusolverDnXgesvdjGetSweeps, get_jacobi<int>);

WG_LIBRARY(cusolverGetVersion, get_version<kVersion>);
WG_LIBRARY(cusolverGetProperty, get_property<kVersion>);
WG_OLDER_LIBRARY(cusolverGetVersion, get_version<kVersion12>);
WG_OLDER_LIBRARY(cusolverGetProperty, get_property<kVersion12>);

}  // namespace wg::api::cusolver
