// cuBLASLt's descriptors. Each lies wholly in the opaque structure of the header, which a program may copy or keep
// on its stack.
#pragma once

#include "in_program/api/cublas/symbols.h"

namespace wg::api::cublas {

// A type that an attribute leaves to be inferred.
constexpr i32 kInferred = -1;

struct Layout {
  static constexpr u32 kMark = 0x7767'6c61;

  u32 mark = kMark;
  i32 type = 0, order = CUBLASLT_ORDER_COL, batch = 1, batch_mode = CUBLASLT_BATCH_MODE_STRIDED;
  i64 rows = 0, columns = 0, leading = 0, batch_stride = 0, plane_offset = 0;
};

// The device's pointer to a matrix's scale, and how its factors are laid out.
struct Scaling {
  void* factors = nullptr;
  i32 mode = CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F;
};

struct Matmul {
  static constexpr u32 kMark = 0x7767'6d6d;

  u32 mark = kMark;
  i32 compute_type = 0, scale_type = 0, pointer_mode = CUBLASLT_POINTER_MODE_HOST;
  i32 on_a = CUBLAS_OP_N, on_b = CUBLAS_OP_N, on_c = CUBLAS_OP_N, fill = CUBLAS_FILL_MODE_FULL;
  i32 epilogue = CUBLASLT_EPILOGUE_DEFAULT, bias_type = kInferred, aux_type = kInferred, sm_count_target = 0;
  i8 accumulates_fast = 0;
  void *bias = nullptr, *aux = nullptr, *d_largest = nullptr, *aux_largest = nullptr, *emulation = nullptr;
  i64 bias_stride = 0, aux_leading = 0, aux_stride = 0, alpha_stride = 0;
  Scaling a_scale, b_scale, c_scale, d_scale, aux_scale, d_out_scale;
};

struct Transform {
  static constexpr u32 kMark = 0x7767'7472;

  u32 mark = kMark;
  i32 scale_type = 0, pointer_mode = CUBLASLT_POINTER_MODE_HOST, on_a = CUBLAS_OP_N, on_b = CUBLAS_OP_N;
};

// There is one algorithm. So wishes can only rule it out, and its settings change nothing.
struct Preference {
  static constexpr u32 kMark = 0x7767'7072;

  u32 mark = kMark;
  u32 search = CUBLASLT_SEARCH_BEST_FIT, reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
  std::array<u32, 4> alignments{256, 256, 256, 256};
  float waves = 0;
  u64 workspace_bytes = 0, implementations = ~u64{0};
};

struct Algorithm {
  static constexpr u32 kMark = 0x7767'616c;

  u32 mark = kMark;
  i32 id = 0, tile = 0, splits = 1, reduction = 0, swizzling = 0, custom = 0, stages = 0;
  u16 inner_shape = 0, cluster_shape = 0;
};

// Refuses the call unless there is such a descriptor there.
template <class Descriptor>
Descriptor& described(const void* opaque) {
  require_valid(opaque != nullptr && load<u32>(opaque) == Descriptor::kMark,
                "a descriptor is null, or was not initialised");
  return *static_cast<Descriptor*>(const_cast<void*>(opaque));
}

}  // namespace wg::api::cublas
