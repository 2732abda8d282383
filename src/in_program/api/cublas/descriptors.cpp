#include "in_program/api/cublas/descriptors.h"

#include <unordered_set>

#include "in_program/api/cublas/routine.h"

namespace wg::api::cublas {
namespace {

using Field = std::span<std::byte>;

Field bytes_in(auto& member) { return std::as_writable_bytes(std::span(&member, 1)); }

// Each is empty for an attribute that there is not.
Field field_of(Layout& layout, int attribute) {
  switch (attribute) {
    case CUBLASLT_MATRIX_LAYOUT_TYPE: return bytes_in(layout.type);
    case CUBLASLT_MATRIX_LAYOUT_ORDER: return bytes_in(layout.order);
    case CUBLASLT_MATRIX_LAYOUT_ROWS: return bytes_in(layout.rows);
    case CUBLASLT_MATRIX_LAYOUT_COLS: return bytes_in(layout.columns);
    case CUBLASLT_MATRIX_LAYOUT_LD: return bytes_in(layout.leading);
    case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT: return bytes_in(layout.batch);
    case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET: return bytes_in(layout.batch_stride);
    case CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET: return bytes_in(layout.plane_offset);
    case CUBLASLT_MATRIX_LAYOUT_BATCH_MODE: return bytes_in(layout.batch_mode);
    default: return {};
  }
}

Field field_of(Matmul& matmul, int attribute) {
  switch (attribute) {
    case CUBLASLT_MATMUL_DESC_COMPUTE_TYPE: return bytes_in(matmul.compute_type);
    case CUBLASLT_MATMUL_DESC_SCALE_TYPE: return bytes_in(matmul.scale_type);
    case CUBLASLT_MATMUL_DESC_POINTER_MODE: return bytes_in(matmul.pointer_mode);
    case CUBLASLT_MATMUL_DESC_TRANSA: return bytes_in(matmul.on_a);
    case CUBLASLT_MATMUL_DESC_TRANSB: return bytes_in(matmul.on_b);
    case CUBLASLT_MATMUL_DESC_TRANSC: return bytes_in(matmul.on_c);
    case CUBLASLT_MATMUL_DESC_FILL_MODE: return bytes_in(matmul.fill);
    case CUBLASLT_MATMUL_DESC_EPILOGUE: return bytes_in(matmul.epilogue);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return bytes_in(matmul.bias);
    case CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE: return bytes_in(matmul.bias_stride);
    case CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE: return bytes_in(matmul.bias_type);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER: return bytes_in(matmul.aux);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD: return bytes_in(matmul.aux_leading);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE: return bytes_in(matmul.aux_stride);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE: return bytes_in(matmul.aux_type);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER: return bytes_in(matmul.aux_scale.factors);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_MODE: return bytes_in(matmul.aux_scale.mode);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_AMAX_POINTER: return bytes_in(matmul.aux_largest);
    case CUBLASLT_MATMUL_DESC_ALPHA_VECTOR_BATCH_STRIDE: return bytes_in(matmul.alpha_stride);
    case CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET: return bytes_in(matmul.sm_count_target);
    case CUBLASLT_MATMUL_DESC_A_SCALE_POINTER: return bytes_in(matmul.a_scale.factors);
    case CUBLASLT_MATMUL_DESC_B_SCALE_POINTER: return bytes_in(matmul.b_scale.factors);
    case CUBLASLT_MATMUL_DESC_C_SCALE_POINTER: return bytes_in(matmul.c_scale.factors);
    case CUBLASLT_MATMUL_DESC_D_SCALE_POINTER: return bytes_in(matmul.d_scale.factors);
    case CUBLASLT_MATMUL_DESC_D_OUT_SCALE_POINTER: return bytes_in(matmul.d_out_scale.factors);
    case CUBLASLT_MATMUL_DESC_A_SCALE_MODE: return bytes_in(matmul.a_scale.mode);
    case CUBLASLT_MATMUL_DESC_B_SCALE_MODE: return bytes_in(matmul.b_scale.mode);
    case CUBLASLT_MATMUL_DESC_C_SCALE_MODE: return bytes_in(matmul.c_scale.mode);
    case CUBLASLT_MATMUL_DESC_D_SCALE_MODE: return bytes_in(matmul.d_scale.mode);
    case CUBLASLT_MATMUL_DESC_D_OUT_SCALE_MODE: return bytes_in(matmul.d_out_scale.mode);
    case CUBLASLT_MATMUL_DESC_AMAX_D_POINTER: return bytes_in(matmul.d_largest);
    case CUBLASLT_MATMUL_DESC_FAST_ACCUM: return bytes_in(matmul.accumulates_fast);
    case CUBLASLT_MATMUL_DESC_EMULATION_DESCRIPTOR: return bytes_in(matmul.emulation);
    default: return {};
  }
}

Field field_of(Transform& transform, int attribute) {
  switch (attribute) {
    case CUBLASLT_MATRIX_TRANSFORM_DESC_SCALE_TYPE: return bytes_in(transform.scale_type);
    case CUBLASLT_MATRIX_TRANSFORM_DESC_POINTER_MODE: return bytes_in(transform.pointer_mode);
    case CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA: return bytes_in(transform.on_a);
    case CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSB: return bytes_in(transform.on_b);
    default: return {};
  }
}

Field field_of(Preference& preference, int attribute) {
  switch (attribute) {
    case CUBLASLT_MATMUL_PREF_SEARCH_MODE: return bytes_in(preference.search);
    case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES: return bytes_in(preference.workspace_bytes);
    case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK: return bytes_in(preference.reductions);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES: return bytes_in(preference.alignments[0]);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES: return bytes_in(preference.alignments[1]);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES: return bytes_in(preference.alignments[2]);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES: return bytes_in(preference.alignments[3]);
    case CUBLASLT_MATMUL_PREF_MAX_WAVES_COUNT: return bytes_in(preference.waves);
    case CUBLASLT_MATMUL_PREF_IMPL_MASK: return bytes_in(preference.implementations);
    default: return {};
  }
}

Field field_of(Algorithm& algorithm, int attribute) {
  switch (attribute) {
    case CUBLASLT_ALGO_CONFIG_ID: return bytes_in(algorithm.id);
    case CUBLASLT_ALGO_CONFIG_TILE_ID: return bytes_in(algorithm.tile);
    case CUBLASLT_ALGO_CONFIG_SPLITK_NUM: return bytes_in(algorithm.splits);
    case CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME: return bytes_in(algorithm.reduction);
    case CUBLASLT_ALGO_CONFIG_CTA_SWIZZLING: return bytes_in(algorithm.swizzling);
    case CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION: return bytes_in(algorithm.custom);
    case CUBLASLT_ALGO_CONFIG_STAGES_ID: return bytes_in(algorithm.stages);
    case CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID: return bytes_in(algorithm.inner_shape);
    case CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID: return bytes_in(algorithm.cluster_shape);
    default: return {};
  }
}

void check_field(Field field, int attribute, const void* buffer, size_t bytes) {
  if (field.empty()) refuse(CUBLAS_STATUS_INVALID_VALUE, text("there is no attribute {}", attribute));
  if (buffer == nullptr || bytes != field.size())
    refuse(CUBLAS_STATUS_INVALID_VALUE, text("attribute {} needs a buffer of {} bytes", attribute, field.size()));
}

template <class Descriptor>
void set(void* opaque, int attribute, const void* buffer, size_t bytes) {
  const Field field = field_of(described<Descriptor>(opaque), attribute);
  check_field(field, attribute, buffer, bytes);
  std::memcpy(field.data(), buffer, bytes);
}

// With no room given, it tells how much is needed.
template <class Descriptor>
void get(const void* opaque, int attribute, void* buffer, size_t bytes, size_t* written) {
  const Field field = field_of(described<Descriptor>(opaque), attribute);
  if (bytes != 0 || written == nullptr || field.empty()) {
    check_field(field, attribute, buffer, bytes);
    std::memcpy(buffer, field.data(), bytes);
  }
  give(written, field.size());
}

Layout layout_of(cudaDataType type, u64 rows, u64 columns, i64 leading) {
  return {.type = type, .rows = static_cast<i64>(rows), .columns = static_cast<i64>(columns), .leading = leading};
}
Matmul matmul_of(cublasComputeType_t compute, cudaDataType scale) {
  return {.compute_type = compute, .scale_type = scale};
}
Transform transform_of(cudaDataType scale) { return {.scale_type = scale}; }
Preference any_preference() { return {}; }

// The descriptors that were made here, and not by the program.
std::unordered_set<void*>& created() {
  static auto* const all = new std::unordered_set<void*>;
  return *all;
}

template <class Opaque, auto kMake>
struct Life;
template <class Opaque, class Descriptor, class... Parameters, Descriptor (*kMake)(Parameters...)>
struct Life<Opaque, kMake> {
  static_assert(sizeof(Descriptor) <= sizeof(Opaque));

  static void initialise(Opaque* opaque, size_t bytes, Parameters... given) {
    if (bytes < sizeof(Opaque)) refuse(CUBLAS_STATUS_ALLOC_FAILED);
    new (&out(opaque)) Descriptor(kMake(given...));
  }
  static void create(Opaque** handle, Parameters... given) {
    Opaque*& result = out(handle);
    created().insert(result = new Opaque);
    initialise(result, sizeof(Opaque), given...);
  }
  static void destroy(Opaque* opaque) {
    require_valid(opaque == nullptr || created().erase(opaque) != 0,
                  "the descriptor was never created, or has been destroyed");
    delete opaque;
  }
};

}  // namespace

#define WG_DESCRIPTOR(stem, Descriptor, make)                                \
  WG_LIBRARY(stem##Init_internal, (Life<stem##Opaque_t, make>::initialise)); \
  WG_LIBRARY(stem##Create, (Life<stem##Opaque_t, make>::create));            \
  WG_LIBRARY(stem##Destroy, (Life<stem##Opaque_t, make>::destroy));          \
  WG_LIBRARY(stem##SetAttribute, set<Descriptor>);                           \
  WG_LIBRARY(stem##GetAttribute, get<Descriptor>)
WG_DESCRIPTOR(cublasLtMatrixLayout, Layout, layout_of);
WG_DESCRIPTOR(cublasLtMatmulDesc, Matmul, matmul_of);
WG_DESCRIPTOR(cublasLtMatrixTransformDesc, Transform, transform_of);
WG_DESCRIPTOR(cublasLtMatmulPreference, Preference, any_preference);
WG_LIBRARY(cublasLtMatmulAlgoConfigSetAttribute, set<Algorithm>);
WG_LIBRARY(cublasLtMatmulAlgoConfigGetAttribute, get<Algorithm>);

}  // namespace wg::api::cublas
