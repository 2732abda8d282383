// Handles and their settings, versions, the names of statuses, and copies of vectors and matrices.
#include "in_program/api/cublas/routine.h"
#include "in_program/api/transfers.h"

namespace wg::api::cublas {
namespace {

// The releases that come with CUDA 13.0 and 12.8.
constexpr int kVersion = 130100, kVersion12 = 120804;

Handles<Library>& cublas_libraries() {
  static auto* const all = new Handles<Library>;
  return *all;
}

template <class Handle>
void create(Handle* handle) {
  Handle& result = out(handle);
  try {
    context();
  } catch (const driver::Error&) {
    refuse(CUBLAS_STATUS_NOT_INITIALIZED);
  }
  result = cublas_libraries().add<Handle>(std::make_shared<Library>());
}

void destroy(const void* handle) {
  library_at(handle);
  cublas_libraries().remove(handle);
}

template <auto kSetting, class Value>
void get_setting(cublasHandle_t handle, Value* value) {
  out(value) = library_at(handle).*kSetting;
}

template <auto kSetting, u32 kHighest, class Value>
void set_setting(cublasHandle_t handle, Value value) {
  Library& library = library_at(handle);
  require_valid(static_cast<u32>(value) <= kHighest, "the setting is out of range");
  library.*kSetting = value;
}

void set_stream(cublasHandle_t handle, cudaStream_t stream) { library_at(handle).stream = stream; }

void set_math(cublasHandle_t handle, cublasMath_t mode) {
  Library& library = library_at(handle);
  // The low bits are a mode, or several that emulate.
  require_valid(static_cast<u32>(mode) < 2 * CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION,
                "there is no such math mode");
  library.math = mode;
}

// A stand-in works in the host's memory.
void set_workspace(cublasHandle_t handle, void* /*workspace*/, size_t /*bytes*/) { library_at(handle); }

template <int kRelease>
void get_version(cublasHandle_t /*handle*/, int* version) {
  out(version) = kRelease;
}

template <int kRelease>
void get_property(libraryPropertyType type, int* value) {
  require_valid(static_cast<u32>(type) <= PATCH_LEVEL);
  out(value) = std::array{kRelease / 10000, kRelease / 100 % 100, kRelease % 100}[type];
}

template <size_t kValue>
size_t constant() noexcept {
  return kValue;
}

struct StatusText {
  cublasStatus_t status;
  const char *name, *meaning;
};

const StatusText& text_of(cublasStatus_t status) {
  static constexpr auto kTexts = std::to_array<StatusText>({
      {CUBLAS_STATUS_SUCCESS, "CUBLAS_STATUS_SUCCESS", "success"},
      {CUBLAS_STATUS_NOT_INITIALIZED, "CUBLAS_STATUS_NOT_INITIALIZED", "the library was not initialized"},
      {CUBLAS_STATUS_ALLOC_FAILED, "CUBLAS_STATUS_ALLOC_FAILED", "the resource allocation failed"},
      {CUBLAS_STATUS_INVALID_VALUE, "CUBLAS_STATUS_INVALID_VALUE",
       "an unsupported value or parameter was passed to the function"},
      {CUBLAS_STATUS_ARCH_MISMATCH, "CUBLAS_STATUS_ARCH_MISMATCH",
       "the function requires an architectural feature absent from the device"},
      {CUBLAS_STATUS_MAPPING_ERROR, "CUBLAS_STATUS_MAPPING_ERROR", "an access to GPU memory space failed"},
      {CUBLAS_STATUS_EXECUTION_FAILED, "CUBLAS_STATUS_EXECUTION_FAILED", "the function failed to launch on the GPU"},
      {CUBLAS_STATUS_INTERNAL_ERROR, "CUBLAS_STATUS_INTERNAL_ERROR", "an internal operation failed"},
      {CUBLAS_STATUS_NOT_SUPPORTED, "CUBLAS_STATUS_NOT_SUPPORTED", "the requested functionality is not supported"},
      {CUBLAS_STATUS_LICENSE_ERROR, "CUBLAS_STATUS_LICENSE_ERROR", "the license check failed"},
      {CUBLAS_STATUS_SUCCESS, "unrecognized status", "unrecognized status"},
  });
  return *std::ranges::find(kTexts.begin(), kTexts.end() - 1, status, &StatusText::status);
}

// A matrix is one copy of its columns.
template <cudaMemcpyKind kKind>
void move_matrix(i64 rows, i64 columns, i64 size, const void* from, i64 from_leading, void* to, i64 to_leading,
                 Order order) {
  require_valid(std::min(rows, columns) >= 0 && std::min({size, from_leading, to_leading}) > 0,
                "a size is negative, or an element's size, leading dimension or increment is not positive");
  const auto bytes = [&](i64 elements) { return static_cast<u64>(std::min(i128{elements} * size, i128{1} << 56)); };
  const bool is_dense = from_leading == rows && to_leading == rows && i128{rows} * columns <= Operand::kAll;
  const driver::Extent extent =
      is_dense ? driver::Extent{bytes(rows * columns)} : driver::Extent{bytes(rows), static_cast<u64>(columns)};
  try {
    submit(
        copy_of(region_at(to, bytes(to_leading)), region_at(from, bytes(from_leading)), extent, Direction::of(kKind)),
        order);
  } catch (const driver::Error&) {
    refuse(CUBLAS_STATUS_MAPPING_ERROR);
  }
}

template <cudaMemcpyKind kKind>
struct Moves {
  static void matrix(i64 rows, i64 columns, i64 size, const void* from, i64 from_leading, void* to, i64 to_leading) {
    move_matrix<kKind>(rows, columns, size, from, from_leading, to, to_leading, kBlocking);
  }
  static void matrix_on(i64 rows, i64 columns, i64 size, const void* from, i64 from_leading, void* to, i64 to_leading,
                        cudaStream_t stream) {
    move_matrix<kKind>(rows, columns, size, from, from_leading, to, to_leading, {stream});
  }
  static void vector(i64 n, i64 size, const void* from, i64 from_increment, void* to, i64 to_increment) {
    matrix(1, n, size, from, from_increment, to, to_increment);
  }
  static void vector_on(i64 n, i64 size, const void* from, i64 from_increment, void* to, i64 to_increment,
                        cudaStream_t stream) {
    matrix_on(1, n, size, from, from_increment, to, to_increment, stream);
  }
};
using ToDevice = Moves<cudaMemcpyHostToDevice>;
using ToHost = Moves<cudaMemcpyDeviceToHost>;

}  // namespace

Library& library_at(const void* handle) {
  const std::shared_ptr<Library> library = cublas_libraries().find(handle);
  if (library != nullptr) return *library;
  refuse(CUBLAS_STATUS_NOT_INITIALIZED, "its handle was never created, or has been destroyed");
}

WG_LIBRARY(cublasCreate_v2, create<cublasHandle_t>);
WG_LIBRARY(cublasLtCreate, create<cublasLtHandle_t>);
WG_LIBRARY(cublasDestroy_v2, destroy);
WG_LIBRARY(cublasLtDestroy, destroy);
WG_LIBRARY(cublasSetStream_v2, set_stream);
WG_LIBRARY(cublasGetStream_v2, (get_setting<&Library::stream, cudaStream_t>));
WG_LIBRARY(cublasSetWorkspace_v2, set_workspace);
WG_LIBRARY(cublasSetMathMode, set_math);
WG_LIBRARY(cublasGetMathMode, (get_setting<&Library::math, cublasMath_t>));
WG_LIBRARY(cublasSetPointerMode_v2,
           (set_setting<&Library::pointer_mode, CUBLAS_POINTER_MODE_DEVICE, cublasPointerMode_t>));
WG_LIBRARY(cublasGetPointerMode_v2, (get_setting<&Library::pointer_mode, cublasPointerMode_t>));
WG_LIBRARY(cublasSetAtomicsMode, (set_setting<&Library::atomics, CUBLAS_ATOMICS_ALLOWED, cublasAtomicsMode_t>));
WG_LIBRARY(cublasGetAtomicsMode, (get_setting<&Library::atomics, cublasAtomicsMode_t>));
WG_LIBRARY_AS(cublasStatus_t (*)(cublasHandle_t, cublasEmulationStrategy_t), cublasSetEmulationStrategy,
              (set_setting<&Library::emulation, CUBLAS_EMULATION_STRATEGY_EAGER, cublasEmulationStrategy_t>));
WG_LIBRARY_AS(cublasStatus_t (*)(cublasHandle_t, cublasEmulationStrategy_t*), cublasGetEmulationStrategy,
              (get_setting<&Library::emulation, cublasEmulationStrategy_t>));
WG_LIBRARY(cublasSetSmCountTarget, (set_setting<&Library::sm_count_target, INT_MAX, int>));
WG_LIBRARY(cublasGetSmCountTarget, (get_setting<&Library::sm_count_target, int>));

WG_LIBRARY(cublasGetVersion_v2, get_version<kVersion>);
WG_LIBRARY(cublasGetProperty, get_property<kVersion>);
WG_LIBRARY(cublasLtGetProperty, get_property<kVersion>);
WG_OLDER_LIBRARY(cublasGetVersion_v2, get_version<kVersion12>);
WG_OLDER_LIBRARY(cublasGetProperty, get_property<kVersion12>);
WG_OLDER_LIBRARY(cublasLtGetProperty, get_property<kVersion12>);
static const std::array kPlainRegistrars{
    Registrar("cublasLtGetVersion", reinterpret_cast<void*>(constant<kVersion>)),
    Registrar("cublasLtGetVersion/12", reinterpret_cast<void*>(constant<kVersion12>)),
    Registrar("cublasGetCudartVersion", reinterpret_cast<void*>(constant<kCudaVersion>)),
    Registrar("cublasGetCudartVersion/12", reinterpret_cast<void*>(constant<12080>)),
    Registrar("cublasLtGetCudartVersion", "cublasGetCudartVersion"),
    Registrar("cublasLtGetCudartVersion/12", "cublasGetCudartVersion/12"),
    Registrar("cublasLtGetStatusName", "cublasGetStatusName"),
    Registrar("cublasLtGetStatusString", "cublasGetStatusString"),
};
WG_PLAIN(const char*, cublasGetStatusName, cublasStatus_t status) { return text_of(status).name; }
WG_PLAIN(const char*, cublasGetStatusString, cublasStatus_t status) { return text_of(status).meaning; }

WG_BOTH_WIDTHS(cublasSetMatrix, ToDevice::matrix);
WG_BOTH_WIDTHS(cublasGetMatrix, ToHost::matrix);
WG_BOTH_WIDTHS(cublasSetMatrixAsync, ToDevice::matrix_on);
WG_BOTH_WIDTHS(cublasGetMatrixAsync, ToHost::matrix_on);
WG_BOTH_WIDTHS(cublasSetVector, ToDevice::vector);
WG_BOTH_WIDTHS(cublasGetVector, ToHost::vector);
WG_BOTH_WIDTHS(cublasSetVectorAsync, ToDevice::vector_on);
WG_BOTH_WIDTHS(cublasGetVectorAsync, ToHost::vector_on);

}  // namespace wg::api::cublas
