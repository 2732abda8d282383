// SpGEMM and csrgeam2, whose results' patterns are found in a step of their own.
#include "in_program/api/cusparse/rules.h"
#include "in_program/sparse/products.h"

namespace wg::api::cusparse {
namespace {

struct ProductPlan {
  static constexpr std::string_view kName = "its cusparseSpGEMMDescr_t";
  enum class Step : u8 { kCreated, kEstimated, kComputed };

  Step step = Step::kCreated;
  Operand products = Operand::on_host(kInt64, 1);
  sparse::KeptEntries product = std::make_shared<sparse::Kept<sparse::Entries>>();
};

// The checked arguments of any step. One with a null workspace asks for its size, and does nothing.
class Product {
 public:
  using Step = ProductPlan::Step;

  Product(cusparseHandle_t handle, cusparseOperation_t on_a, cusparseOperation_t on_b, const void* a, const void* b,
          const void* c, std::optional<cudaDataType> compute, int algorithm, const void* plan)
      : routine_(handle), plan_(object_at<ProductPlan>(plan)), c_(object_at<SparseMatrix>(c)) {
    const SparseMatrix &left = object_at<SparseMatrix>(a), &right = object_at<SparseMatrix>(b);
    check_spgemm(left, right, c_, {on_a, on_b, compute.value_or(left.type), algorithm});
    a_ = left.stored(kA);
    b_ = right.stored(kB);
    check_shape("B", b_.rows(), b_.columns(), a_.columns(), b_.columns());
    check_shape("C", c_.rows, c_.columns, a_.rows(), b_.columns());
  }

  void estimate(size_t* bytes, const void* workspace) {
    if (workspace == nullptr) return size(bytes);
    routine_.run_and_wait(sparse::count_products(a_, b_, plan_.products));
    plan_.step = Step::kEstimated;
  }

  void compute(size_t* bytes, const void* workspace, bool has_values) {
    require_step(Step::kEstimated);
    if (workspace == nullptr) return size(bytes);
    routine_.run_and_wait(sparse::sparse_product(a_, b_, has_values, plan_.product));
    c_.count = std::ssize(*plan_.product->get());
    plan_.step = Step::kComputed;
  }

  void copy(const void* alpha, const void* beta) const {
    require_step(Step::kComputed);
    routine_.run(sparse::store_product(scalar("alpha", alpha), plan_.product, scalar("beta", beta), c_.stored(kC),
                                       sparse::kEverything));
  }

  void copy_pattern(size_t* bytes, const void* workspace) const {
    require_step(Step::kComputed);
    if (workspace == nullptr) return size(bytes);
    const Operand zero = Operand::constant(0);
    routine_.run(sparse::store_product(zero, plan_.product, zero, c_.stored(kC), sparse::kPattern));
  }

  void renew(const void* alpha, const void* beta) const {
    require_step(Step::kComputed);
    routine_.run(sparse::renew_product(scalar("alpha", alpha), a_, b_, scalar("beta", beta), c_.stored(kC)));
  }

  static void size(size_t* bytes) { out(bytes) = kWorkspaceBytes; }

 private:
  Operand scalar(std::string_view name, const void* value) const {
    return routine_.scalar(name, value, a_.values.type);
  }
  void require_step(Step step) const {
    require_valid(plan_.step >= step, "an earlier step of the product was left out");
  }

  Routine routine_;
  ProductPlan& plan_;
  SparseMatrix& c_;
  Stored a_, b_;
};

using Transposition = cusparseOperation_t;

void estimate(cusparseHandle_t handle, Transposition on_a, Transposition on_b, const void* /*alpha*/, const void* a,
              const void* b, const void* /*beta*/, const void* c, cudaDataType compute, int algorithm, const void* plan,
              size_t* bytes, void* workspace) {
  Product(handle, on_a, on_b, a, b, c, compute, algorithm, plan).estimate(bytes, workspace);
}

void get_products(const void* plan, i64* products) {
  out(products) = load<i64>(object_at<ProductPlan>(plan).products.host_bytes->data());
}

void estimate_memory(cusparseHandle_t handle, Transposition on_a, Transposition on_b, const void* /*alpha*/,
                     const void* a, const void* b, const void* /*beta*/, const void* c, cudaDataType compute,
                     int algorithm, const void* plan, float fraction, size_t* own_bytes, void* workspace,
                     size_t* compute_bytes) {
  const Product checked(handle, on_a, on_b, a, b, c, compute, algorithm, plan);
  require_valid(algorithm != CUSPARSE_SPGEMM_ALG3 || (fraction > 0 && fraction <= 1),
                "the chunk fraction is not in (0, 1]");
  Product::size(workspace == nullptr ? own_bytes : compute_bytes);
}

void compute(cusparseHandle_t handle, Transposition on_a, Transposition on_b, const void* /*alpha*/, const void* a,
             const void* b, const void* /*beta*/, const void* c, cudaDataType type, int algorithm, const void* plan,
             size_t* bytes, void* workspace) {
  Product product(handle, on_a, on_b, a, b, c, type, algorithm, plan);
  require_kernel(algorithm == CUSPARSE_SPGEMM_DEFAULT || algorithm >= CUSPARSE_SPGEMM_ALG1,
                 "the algorithm is SpGEMMreuse's");
  product.compute(bytes, workspace, true);
}

void copy(cusparseHandle_t handle, Transposition on_a, Transposition on_b, const void* alpha, const void* a,
          const void* b, const void* beta, const void* c, cudaDataType compute, int algorithm, const void* plan) {
  Product(handle, on_a, on_b, a, b, c, compute, algorithm, plan).copy(alpha, beta);
}

void reuse_estimate(cusparseHandle_t handle, Transposition on_a, Transposition on_b, const void* a, const void* b,
                    const void* c, int algorithm, const void* plan, size_t* bytes, void* workspace) {
  Product(handle, on_a, on_b, a, b, c, {}, algorithm, plan).estimate(bytes, workspace);
}

void reuse_count(cusparseHandle_t handle, Transposition on_a, Transposition on_b, const void* a, const void* b,
                 const void* c, int algorithm, const void* plan, size_t* bytes, void* workspace, size_t* second_bytes,
                 void* /*second_workspace*/, size_t* third_bytes, void* /*third_workspace*/) {
  Product(handle, on_a, on_b, a, b, c, {}, algorithm, plan).compute(bytes, workspace, false);
  if (workspace != nullptr) return;
  Product::size(second_bytes);
  Product::size(third_bytes);
}

void reuse_copy(cusparseHandle_t handle, Transposition on_a, Transposition on_b, const void* a, const void* b,
                const void* c, int algorithm, const void* plan, size_t* bytes, void* workspace) {
  Product(handle, on_a, on_b, a, b, c, {}, algorithm, plan).copy_pattern(bytes, workspace);
}

void reuse_compute(cusparseHandle_t handle, Transposition on_a, Transposition on_b, const void* alpha, const void* a,
                   const void* b, const void* beta, const void* c, cudaDataType compute, int algorithm,
                   const void* plan) {
  Product(handle, on_a, on_b, a, b, c, compute, algorithm, plan).renew(alpha, beta);
}

void count_sum(cusparseHandle_t handle, i64 m, i64 n, cusparseMatDescr_t a, i64 a_count, const int* a_offsets,
               const int* a_indices, cusparseMatDescr_t b, i64 b_count, const int* b_offsets, const int* b_indices,
               cusparseMatDescr_t c, int* c_offsets, int* c_count, void* /*workspace*/) {
  Routine routine(handle);
  routine.run(sparse::sum_pattern(csr(kA, m, n, a_count, nullptr, a_offsets, a_indices, a),
                                  csr(kB, m, n, b_count, nullptr, b_offsets, b_indices, b),
                                  csr(kC, m, n, 0, nullptr, c_offsets, nullptr, c),
                                  routine.result("the count", c_count, kInt32)));
}

void add_matrices(cusparseHandle_t handle, i64 m, i64 n, const void* alpha, cusparseMatDescr_t a, i64 a_count,
                  const void* a_values, const int* a_offsets, const int* a_indices, const void* beta,
                  cusparseMatDescr_t b, i64 b_count, const void* b_values, const int* b_offsets, const int* b_indices,
                  cusparseMatDescr_t c, void* c_values, int* c_offsets, int* c_indices, void* /*workspace*/) {
  const Routine routine(handle);
  routine.run(sparse::sum(routine.scalar("alpha", alpha), csr(kA, m, n, a_count, a_values, a_offsets, a_indices, a),
                          routine.scalar("beta", beta), csr(kB, m, n, b_count, b_values, b_offsets, b_indices, b),
                          csr(kC, m, n, 0, c_values, c_offsets, c_indices, c)));
}

}  // namespace

WG_LIBRARY(cusparseSpGEMM_createDescr, create<ProductPlan>);
WG_LIBRARY(cusparseSpGEMM_destroyDescr, destroy<ProductPlan>);
WG_LIBRARY(cusparseSpGEMM_workEstimation, estimate);
WG_LIBRARY(cusparseSpGEMM_getNumProducts, get_products);
WG_LIBRARY(cusparseSpGEMM_estimateMemory, estimate_memory);
WG_LIBRARY(cusparseSpGEMM_compute, compute);
WG_LIBRARY(cusparseSpGEMM_copy, copy);
WG_LIBRARY(cusparseSpGEMMreuse_workEstimation, reuse_estimate);
WG_LIBRARY(cusparseSpGEMMreuse_nnz, reuse_count);
WG_LIBRARY(cusparseSpGEMMreuse_copy, reuse_copy);
WG_LIBRARY(cusparseSpGEMMreuse_compute, reuse_compute);

WG_SIZING_TYPES(csrgeam2_bufferSizeExt);
WG_LIBRARY(cusparseXcsrgeam2Nnz, count_sum);
WG_SPARSE_TYPES(csrgeam2, add_matrices);

}  // namespace wg::api::cusparse
