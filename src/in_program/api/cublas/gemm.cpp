// General products, alone and in batches.
#include "in_program/api/cublas/precision.h"
#include "in_program/api/cublas/product_rules.h"
#include "in_program/api/cublas/routine.h"

namespace wg::api::cublas {
namespace {

// Where the members of a batch are.
struct ProductBatch {
  i64 count = 1;
  bool is_listed = false;
  std::array<i64, 3> strides{};
};

struct Gemm {
  cublasHandle_t handle;
  cublasOperation_t on_a, on_b;
  i64 m, n, k;
  const void *alpha, *a;
  i64 lda;
  const void* b;
  i64 ldb;
  const void *beta, *c;
  i64 ldc;

  void run(const Precision& precision, const ProductBatch& batch = {}) const {
    const Routine routine(handle);
    check_sizes({batch.count});
    blas::Product product{.a = matrix("A", a, m, k, lda, on_a, precision.a).strided(batch.strides[0]),
                          .b = matrix("B", b, k, n, ldb, on_b, precision.b).strided(batch.strides[1]),
                          .d = matrix("C", c, m, n, ldc, CUBLAS_OP_N, precision.c).strided(batch.strides[2]),
                          .batch = batch.count};
    if (m == 0 || n == 0 || batch.count == 0) return;
    product.a.is_listed = product.b.is_listed = product.d.is_listed = batch.is_listed;
    product.c = product.d;
    if (precision.c == kInt32) check_integer_shapes(product);
    check_alignments(product, {address_of(a), address_of(b), 0, 0});
    product.alpha = routine.scalar("alpha", alpha, precision.scalar);
    product.beta = routine.scalar("beta", beta, precision.scalar);
    const Library& library = library_at(handle);
    queue_product(std::move(product), under_math_mode(precision.compute, library.math), library.stream);
  }
};

Precision as_named() {
  const Type type = called().type;
  const bool is_double = type.number == Number::kFp64;
  return precision_of(type, type, type,
                      type == kHalf ? CUBLAS_COMPUTE_16F
                      : is_double   ? CUBLAS_COMPUTE_64F
                                    : CUBLAS_COMPUTE_32F);
}

// Programs in C may still give the compute type as a type of data, as before CUDA 11.
cublasComputeType_t modernised(cublasComputeType_t compute) {
  switch (static_cast<int>(compute)) {
    case CUDA_R_16F: return CUBLAS_COMPUTE_16F;
    case CUDA_R_32I: return CUBLAS_COMPUTE_32I;
    case CUDA_R_32F:
    case CUDA_C_32F: return CUBLAS_COMPUTE_32F;
    case CUDA_R_64F:
    case CUDA_C_64F: return CUBLAS_COMPUTE_64F;
    default: return compute;
  }
}

Precision as_told(cudaDataType a, cudaDataType b, cudaDataType c, cublasComputeType_t compute) {
  return precision_of(type_of(a), type_of(b), type_of(c), modernised(compute));
}

// For GemmEx and its batches.
Precision as_told(cudaDataType a, cudaDataType b, cudaDataType c, cublasComputeType_t compute,
                  cublasGemmAlgo_t algorithm) {
  require_valid((algorithm >= CUBLAS_GEMM_DEFAULT && algorithm <= CUBLAS_GEMM_ALGO23) ||
                    algorithm == CUBLAS_GEMM_AUTOTUNE ||
                    (algorithm >= CUBLAS_GEMM_DEFAULT_TENSOR_OP && algorithm <= CUBLAS_GEMM_ALGO15_TENSOR_OP),
                "there is no such algorithm");
  if (a == b) refuse_fp8({a, c});
  return as_told(a, b, c, compute);
}

bool can_be_grouped(cudaDataType type, cublasComputeType_t compute) {
  switch (compute) {
    case CUBLAS_COMPUTE_32F: return type == CUDA_R_16F || type == CUDA_R_16BF || type == CUDA_R_32F;
    case CUBLAS_COMPUTE_32F_PEDANTIC:
    case CUBLAS_COMPUTE_32F_FAST_TF32: return type == CUDA_R_32F;
    case CUBLAS_COMPUTE_64F: return type == CUDA_R_64F;
    default: return false;
  }
}

void gemm(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b, i64 m, i64 n, i64 k, const void* alpha,
          const void* a, i64 lda, const void* b, i64 ldb, const void* beta, void* c, i64 ldc) {
  Gemm{handle, on_a, on_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc}.run(as_named());
}

void gemm_listed(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b, i64 m, i64 n, i64 k,
                 const void* alpha, const void* a, i64 lda, const void* b, i64 ldb, const void* beta, const void* c,
                 i64 ldc, i64 batch) {
  Gemm{handle, on_a, on_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc}.run(as_named(), {batch, true});
}

void gemm_strided(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b, i64 m, i64 n, i64 k,
                  const void* alpha, const void* a, i64 lda, i64 a_stride, const void* b, i64 ldb, i64 b_stride,
                  const void* beta, void* c, i64 ldc, i64 c_stride, i64 batch) {
  Gemm{handle, on_a, on_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc}.run(
      as_named(), {batch, false, {a_stride, b_stride, c_stride}});
}

// SgemmEx and CgemmEx.
void gemm_in_single(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b, i64 m, i64 n, i64 k,
                    const void* alpha, const void* a, cudaDataType a_type, i64 lda, const void* b, cudaDataType b_type,
                    i64 ldb, const void* beta, void* c, cudaDataType c_type, i64 ldc) {
  const Precision precision = as_told(a_type, b_type, c_type, CUBLAS_COMPUTE_32F);
  require_supported(precision.scalar == called().type, "the matrices must be real or complex as alpha is");
  Gemm{handle, on_a, on_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc}.run(precision);
}

void gemm_ex(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b, i64 m, i64 n, i64 k,
             const void* alpha, const void* a, cudaDataType a_type, i64 lda, const void* b, cudaDataType b_type,
             i64 ldb, const void* beta, void* c, cudaDataType c_type, i64 ldc, cublasComputeType_t compute,
             cublasGemmAlgo_t algorithm) {
  Gemm{handle, on_a, on_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc}.run(
      as_told(a_type, b_type, c_type, compute, algorithm));
}

void gemm_listed_ex(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b, i64 m, i64 n, i64 k,
                    const void* alpha, const void* a, cudaDataType a_type, i64 lda, const void* b, cudaDataType b_type,
                    i64 ldb, const void* beta, const void* c, cudaDataType c_type, i64 ldc, i64 batch,
                    cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  Gemm{handle, on_a, on_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc}.run(
      as_told(a_type, b_type, c_type, compute, algorithm), {batch, true});
}

void gemm_strided_ex(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b, i64 m, i64 n, i64 k,
                     const void* alpha, const void* a, cudaDataType a_type, i64 lda, i64 a_stride, const void* b,
                     cudaDataType b_type, i64 ldb, i64 b_stride, const void* beta, void* c, cudaDataType c_type,
                     i64 ldc, i64 c_stride, i64 batch, cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  Gemm{handle, on_a, on_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc}.run(
      as_told(a_type, b_type, c_type, compute, algorithm), {batch, false, {a_stride, b_stride, c_stride}});
}

// Each group is a batch of its own shape. All arrays are the host's but those of pointers, which run on through the
// groups.
template <class Integer>
void gemm_grouped_as(const Precision& precision, cublasHandle_t handle, const cublasOperation_t* on_a,
                     const cublasOperation_t* on_b, const Integer* m, const Integer* n, const Integer* k,
                     const void* alpha, const void* a, const Integer* lda, const void* b, const Integer* ldb,
                     const void* beta, const void* c, const Integer* ldc, i64 groups, const Integer* sizes) {
  require_supported(!Routine(handle).has_device_pointers(), "a grouped product takes alpha and beta from the host");
  check_sizes({groups});
  const std::initializer_list<const void*> arrays{on_a, on_b, m, n, k, alpha, lda, ldb, beta, ldc, sizes};
  require_valid(groups == 0 || std::ranges::count(arrays, nullptr) == 0, "an array is null");
  const auto moved = [](const void* array, i64 index, u64 size) {
    return pointer_to<const void>(address_of(array) + static_cast<u64>(index) * size);
  };
  const u64 scalar = precision.scalar.bytes();
  for (i64 i = 0, first = 0; i < groups; first += sizes[i++]) {
    Gemm{handle,
         on_a[i],
         on_b[i],
         m[i],
         n[i],
         k[i],
         moved(alpha, i, scalar),
         moved(a, first, sizeof a),
         lda[i],
         moved(b, first, sizeof b),
         ldb[i],
         moved(beta, i, scalar),
         moved(c, first, sizeof c),
         ldc[i]}
        .run(precision, {sizes[i], true});
  }
}

template <class Integer>
void gemm_grouped(cublasHandle_t handle, const cublasOperation_t* on_a, const cublasOperation_t* on_b, const Integer* m,
                  const Integer* n, const Integer* k, const void* alpha, const void* a, const Integer* lda,
                  const void* b, const Integer* ldb, const void* beta, const void* c, const Integer* ldc, i64 groups,
                  const Integer* sizes) {
  gemm_grouped_as(as_named(), handle, on_a, on_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, groups, sizes);
}

template <class Integer>
void gemm_grouped_ex(cublasHandle_t handle, const cublasOperation_t* on_a, const cublasOperation_t* on_b,
                     const Integer* m, const Integer* n, const Integer* k, const void* alpha, const void* a,
                     cudaDataType a_type, const Integer* lda, const void* b, cudaDataType b_type, const Integer* ldb,
                     const void* beta, const void* c, cudaDataType c_type, const Integer* ldc, i64 groups,
                     const Integer* sizes, cublasComputeType_t compute) {
  require_supported(a_type == c_type && can_be_grouped(a_type, compute),
                    "a grouped product takes real floating-point matrices of one type, and few compute types");
  gemm_grouped_as(as_told(a_type, b_type, c_type, compute), handle, on_a, on_b, m, n, k, alpha, a, lda, b, ldb, beta, c,
                  ldc, groups, sizes);
}

}  // namespace

#define WG_GEMM(stem, suffix, body)                          \
  WG_BOTH_WIDTHS(cublasHgemm##stem, body, kHalf);            \
  WG_BOTH_WIDTHS(cublasCgemm3m##stem, body, kSingleComplex); \
  WG_EVERY_TYPE(WG_BOTH_WIDTHS, gemm##stem##suffix, body)
WG_GEMM(, _v2, gemm);
WG_GEMM(Batched, , gemm_listed);
WG_GEMM(StridedBatched, , gemm_strided);
WG_BOTH_WIDTHS(cublasZgemm3m, gemm, kDoubleComplex);
WG_BOTH_WIDTHS(cublasSgemmEx, gemm_in_single, kSingle);
WG_BOTH_WIDTHS(cublasCgemmEx, gemm_in_single, kSingleComplex);
WG_BOTH_WIDTHS(cublasCgemm3mEx, gemm_in_single, kSingleComplex);
WG_REAL(WG_LIBRARY, gemmGroupedBatched, gemm_grouped<int>);
WG_REAL(WG_LIBRARY, gemmGroupedBatched_64, gemm_grouped<i64>);
WG_LIBRARY(cublasGemmGroupedBatchedEx, gemm_grouped_ex<int>);
WG_LIBRARY(cublasGemmGroupedBatchedEx_64, gemm_grouped_ex<i64>);
WG_OVERLOADED(cublasGemmEx, gemm_ex);
WG_OVERLOADED(cublasGemmBatchedEx, gemm_listed_ex);
WG_OVERLOADED(cublasGemmStridedBatchedEx, gemm_strided_ex);

}  // namespace wg::api::cublas
