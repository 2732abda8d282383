// What cuBLASLt's one algorithm can do here. It has no tiles, stages or splits to choose among.
#include "in_program/api/cublas/descriptors.h"
#include "in_program/api/cublas/routine.h"

namespace wg::api::cublas {
namespace {

struct Capability {
  u64 value;
  size_t bytes = 4;
};

Capability capability(int attribute) {
  constexpr u32 kEveryPointerMode = 0x1f, kEveryEpilogue = 0x3ff, kAlignment = 1;
  switch (attribute) {
    case CUBLASLT_ALGO_CAP_TILE_IDS:
    case CUBLASLT_ALGO_CAP_STAGES_IDS: return {0, 0};
    case CUBLASLT_ALGO_CAP_NUMERICAL_IMPL_FLAGS: return {CUBLASLT_NUMERICAL_IMPL_FLAGS_FMA, 8};
    case CUBLASLT_ALGO_CAP_POINTER_MODE_MASK: return {kEveryPointerMode};
    case CUBLASLT_ALGO_CAP_EPILOGUE_MASK: return {kEveryEpilogue};
    case CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_A_BYTES:
    case CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_B_BYTES:
    case CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_C_BYTES:
    case CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_D_BYTES: return {kAlignment};
    case CUBLASLT_ALGO_CAP_STRIDED_BATCH_SUPPORT:
    case CUBLASLT_ALGO_CAP_POINTER_ARRAY_BATCH_SUPPORT:
    case CUBLASLT_ALGO_CAP_OUT_OF_PLACE_RESULT_SUPPORT: return {1};
    case CUBLASLT_ALGO_CAP_SPLITK_SUPPORT:
    case CUBLASLT_ALGO_CAP_REDUCTION_SCHEME_MASK:
    case CUBLASLT_ALGO_CAP_CTA_SWIZZLING_SUPPORT:
    case CUBLASLT_ALGO_CAP_UPLO_SUPPORT:
    case CUBLASLT_ALGO_CAP_CUSTOM_OPTION_MAX:
    case CUBLASLT_ALGO_CAP_CUSTOM_MEMORY_ORDER:
    case CUBLASLT_ALGO_CAP_LD_NEGATIVE:
    case CUBLASLT_ALGO_CAP_FLOATING_POINT_EMULATION_SUPPORT: return {0};
    default: throw not_modelled(text("capability {} of a cuBLASLt algorithm", attribute));
  }
}

// With no room given, it tells how much is needed.
void get_capability(const void* algorithm, int attribute, void* buffer, size_t bytes, size_t* written) {
  described<Algorithm>(algorithm);
  const Capability found = capability(attribute);
  if (bytes != 0 || written == nullptr) {
    require_valid(buffer != nullptr && bytes >= found.bytes, "the buffer is too small for the capability");
    std::memcpy(buffer, &found.value, found.bytes);
  }
  give(written, found.bytes);
}

}  // namespace

WG_LIBRARY(cublasLtMatmulAlgoCapGetAttribute, get_capability);

}  // namespace wg::api::cublas
