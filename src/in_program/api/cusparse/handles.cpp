#include "in_program/api/cusparse/handles.h"

#include "in_program/api/simulator.h"

namespace wg::api::cusparse {
namespace {

// The release that comes with CUDA 13.0.
constexpr int kVersion = 12603;

void create_library(cusparseHandle_t* handle) {
  require_valid(handle != nullptr);
  try {
    context();
  } catch (const driver::Error&) {
    refuse(CUSPARSE_STATUS_NOT_INITIALIZED);
  }
  create<Library>(handle);
}

void set_stream(cusparseHandle_t handle, cudaStream_t stream) { object_at<Library>(handle).stream = stream; }
void get_stream(cusparseHandle_t handle, cudaStream_t* stream) { out(stream) = object_at<Library>(handle).stream; }

void set_pointer_mode(cusparseHandle_t handle, cusparsePointerMode_t mode) {
  Library& library = object_at<Library>(handle);
  check_choice("the pointer mode", mode, CUSPARSE_POINTER_MODE_DEVICE);
  library.pointer_mode = mode;
}

void get_pointer_mode(cusparseHandle_t handle, cusparsePointerMode_t* mode) {
  out(mode) = object_at<Library>(handle).pointer_mode;
}

void get_version(cusparseHandle_t handle, int* version) {
  object_at<Library>(handle);
  out(version) = kVersion;
}

void get_property(libraryPropertyType type, int* value) {
  check_choice("the property", type, PATCH_LEVEL);
  out(value) = std::array{kVersion / 1000, kVersion / 100 % 10, kVersion % 100}[type];
}

struct StatusText {
  const char *name, *meaning;
};

const StatusText& text_of(cusparseStatus_t status) {
  static constexpr auto kTexts = std::to_array<StatusText>({
      {"CUSPARSE_STATUS_SUCCESS", "success"},
      {"CUSPARSE_STATUS_NOT_INITIALIZED", "initialization error"},
      {"CUSPARSE_STATUS_ALLOC_FAILED", "out of memory"},
      {"CUSPARSE_STATUS_INVALID_VALUE", "invalid value"},
      {"CUSPARSE_STATUS_ARCH_MISMATCH", "architecture mismatch"},
      {"CUSPARSE_STATUS_MAPPING_ERROR", "texture memory mapping error"},
      {"CUSPARSE_STATUS_EXECUTION_FAILED", "kernel launch failure"},
      {"CUSPARSE_STATUS_INTERNAL_ERROR", "internal error"},
      {"CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED", "matrix type not supported"},
      {"CUSPARSE_STATUS_ZERO_PIVOT", "zero pivot"},
      {"CUSPARSE_STATUS_NOT_SUPPORTED", "operation not supported"},
      {"CUSPARSE_STATUS_INSUFFICIENT_RESOURCES", "insufficient resources"},
      {"unrecognized error code", "unrecognized error code"},
  });
  return kTexts[std::min<size_t>(static_cast<u32>(status), kTexts.size() - 1)];
}

void create_traits(cusparseMatDescr_t* description) {
  cusparseMatDescr_t& result = out(description);
  result = reinterpret_cast<cusparseMatDescr_t>(new MatrixTraits);
}

void destroy_traits(cusparseMatDescr_t description) {
  if (description == nullptr) return;
  MatrixTraits& traits = traits_at(description);
  // A plain store would be dropped as dead.
  *static_cast<volatile u32*>(&traits.mark) = 0;
  delete &traits;
}

template <auto kTrait, int kHighest, class Value>
void set_trait(cusparseMatDescr_t description, Value value) {
  if (description == nullptr) refuse(CUSPARSE_STATUS_NOT_INITIALIZED, "its cusparseMatDescr_t is null");
  MatrixTraits& traits = traits_at(description);
  check_choice("the setting", value, kHighest);
  traits.*kTrait = value;
}

MatrixTraits traits_or_defaults(cusparseMatDescr_t description) {
  return description == nullptr ? MatrixTraits{} : *reinterpret_cast<MatrixTraits*>(description);
}

}  // namespace

MatrixTraits& traits_at(cusparseMatDescr_t description) {
  auto* const traits = reinterpret_cast<MatrixTraits*>(description);
  require_valid(traits != nullptr && traits->mark == MatrixTraits::kMark,
                "a cusparseMatDescr_t was never created, or has been destroyed");
  return *traits;
}

void check_choice(std::string_view name, int value, int highest, int lowest) {
  if (value < lowest || value > highest)
    refuse(CUSPARSE_STATUS_INVALID_VALUE, text("{} is {}, which is none of its type's values", name, value));
}

WG_LIBRARY(cusparseCreate, create_library);
WG_LIBRARY(cusparseDestroy, destroy<Library>);
WG_LIBRARY(cusparseSetStream, set_stream);
WG_LIBRARY(cusparseGetStream, get_stream);
WG_LIBRARY(cusparseSetPointerMode, set_pointer_mode);
WG_LIBRARY(cusparseGetPointerMode, get_pointer_mode);
WG_LIBRARY(cusparseGetVersion, get_version);
WG_LIBRARY(cusparseGetProperty, get_property);
WG_PLAIN(const char*, cusparseGetErrorName, cusparseStatus_t status) { return text_of(status).name; }
WG_PLAIN(const char*, cusparseGetErrorString, cusparseStatus_t status) { return text_of(status).meaning; }

WG_LIBRARY(cusparseCreateMatDescr, create_traits);
WG_LIBRARY(cusparseDestroyMatDescr, destroy_traits);
WG_LIBRARY(cusparseSetMatType, (set_trait<&MatrixTraits::type, CUSPARSE_MATRIX_TYPE_TRIANGULAR, cusparseMatrixType_t>));
WG_LIBRARY(cusparseSetMatFillMode, (set_trait<&MatrixTraits::fill, CUSPARSE_FILL_MODE_UPPER, cusparseFillMode_t>));
WG_LIBRARY(cusparseSetMatDiagType, (set_trait<&MatrixTraits::diagonal, CUSPARSE_DIAG_TYPE_UNIT, cusparseDiagType_t>));
WG_LIBRARY(cusparseSetMatIndexBase, (set_trait<&MatrixTraits::base, CUSPARSE_INDEX_BASE_ONE, cusparseIndexBase_t>));
WG_PLAIN(cusparseMatrixType_t, cusparseGetMatType, cusparseMatDescr_t description) {
  return traits_or_defaults(description).type;
}
WG_PLAIN(cusparseFillMode_t, cusparseGetMatFillMode, cusparseMatDescr_t description) {
  return traits_or_defaults(description).fill;
}
WG_PLAIN(cusparseDiagType_t, cusparseGetMatDiagType, cusparseMatDescr_t description) {
  return traits_or_defaults(description).diagonal;
}
WG_PLAIN(cusparseIndexBase_t, cusparseGetMatIndexBase, cusparseMatDescr_t description) {
  return traits_or_defaults(description).base;
}

}  // namespace wg::api::cusparse
