// cuSPARSE's handle, the legacy description of a matrix, and what all of its opaque objects share.
#pragma once

#include "in_program/api/cusparse/symbols.h"
#include "in_program/api/handles.h"

namespace wg::api::cusparse {

struct Library {
  static constexpr std::string_view kName = "its handle";

  cudaStream_t stream = nullptr;
  cusparsePointerMode_t pointer_mode = CUSPARSE_POINTER_MODE_HOST;
};

// A cusparseMatDescr_t points to one. cuSOLVER takes them too.
struct MatrixTraits {
  static constexpr u32 kMark = 0x7767'6d64;

  cusparseMatrixType_t type = CUSPARSE_MATRIX_TYPE_GENERAL;
  cusparseFillMode_t fill = CUSPARSE_FILL_MODE_LOWER;
  cusparseDiagType_t diagonal = CUSPARSE_DIAG_TYPE_NON_UNIT;
  cusparseIndexBase_t base = CUSPARSE_INDEX_BASE_ZERO;
  u32 mark = kMark;
};

// Refuses the call unless there is such a description there.
MatrixTraits& traits_at(cusparseMatDescr_t description);

template <class Object>
Handles<Object>& all_of() {
  static auto* const all = new Handles<Object>;
  return *all;
}

template <class Object>
Object& object_at(const void* handle) {
  const std::shared_ptr<Object> object = all_of<Object>().find(handle);
  if (object != nullptr) return *object;
  refuse(CUSPARSE_STATUS_INVALID_VALUE, text("{} was never created, or has been destroyed", Object::kName));
}

// `handle` is the address of any of the header's opaque pointers.
template <class Object>
void publish(void* handle, Object object) {
  require_valid(handle != nullptr, "there is no place for the new object");
  store(static_cast<u8*>(handle), all_of<Object>().template add<void*>(std::make_shared<Object>(std::move(object))));
}

template <class Object>
void create(void* handle) {
  publish(handle, Object{});
}

template <class Object>
void destroy(const void* handle) {
  if (handle == nullptr) return;
  object_at<Object>(handle);
  all_of<Object>().remove(handle);
}

// Refuses a number that is none of an enumeration's.
void check_choice(std::string_view name, int value, int highest, int lowest = 0);

}  // namespace wg::api::cusparse
