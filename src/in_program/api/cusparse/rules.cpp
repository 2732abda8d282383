#include "in_program/api/cusparse/rules.h"

namespace wg::api::cusparse {
namespace {

constexpr auto kPlain = CUSPARSE_OPERATION_NON_TRANSPOSE, kConjugate = CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE;
constexpr auto kCsr = CUSPARSE_FORMAT_CSR, kCsc = CUSPARSE_FORMAT_CSC, kCoo = CUSPARSE_FORMAT_COO,
               kBsr = CUSPARSE_FORMAT_BSR, kBlockedEll = CUSPARSE_FORMAT_BLOCKED_ELL,
               kSlicedEll = CUSPARSE_FORMAT_SLICED_ELLPACK;

template <class Value>
bool is_among(Value value, std::initializer_list<Value> values) {
  return std::ranges::find(values, value) != values.end();
}

bool is_wide(cudaDataType type) { return is_among(type, {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F}); }
bool is_real_half(cudaDataType type) { return is_among(type, {CUDA_R_16F, CUDA_R_16BF}); }
bool is_complex_half(cudaDataType type) { return is_among(type, {CUDA_C_16F, CUDA_C_16BF}); }

// Of two inputs, the result and the arithmetic. Each routine takes some of these families.
struct Types {
  bool are_same() const { return a == b && b == c && c == compute; }
  bool are_wide() const { return are_same() && is_wide(a); }
  bool are_halves() const { return is_real_half(a) && b == a && (c == a || c == CUDA_R_32F) && compute == CUDA_R_32F; }
  bool are_complex_halves() const { return is_complex_half(a) && b == a && c == a && compute == CUDA_C_32F; }
  bool are_bytes_into(cudaDataType sum) const { return a == CUDA_R_8I && b == a && c == sum && compute == sum; }
  bool are_bytes() const { return are_bytes_into(CUDA_R_32F) || are_bytes_into(CUDA_R_32I); }
  bool widen(cudaDataType from, cudaDataType to) const { return a == from && b == to && c == to && compute == to; }
  bool are_common() const {
    return are_wide() || are_halves() || are_complex_halves() || are_bytes() || widen(CUDA_R_32F, CUDA_C_32F) ||
           widen(CUDA_R_64F, CUDA_C_64F);
  }

  cudaDataType a, b, c, compute;
};

void require_types(bool holds) { require_supported(holds, "it has no kernel for this combination of types"); }
void require_format(bool holds) { require_supported(holds, "it has no kernel for this format of sparse matrix"); }
void require_single(std::initializer_list<int> batches) {
  require_supported(std::max(batches) == 1, "it takes no batch");
}

void require_one_batch(int a, int b, int c) {
  require_valid(a == b && b == c, "the matrices have different batch counts; one that is shared has a stride of 0");
}

void check_operation(cusparseOperation_t operation, cudaDataType type) {
  check_choice("an operation", operation, kConjugate);
  require_valid(operation != kConjugate || element_type(type).is_complex, "a real operand is to be conjugated");
}

void require_algorithm_for(cusparseFormat_t format, std::initializer_list<cusparseFormat_t> formats) {
  require_valid(is_among(format, formats), "the algorithm is for another format");
}

void check_spmm_algorithm(cusparseFormat_t format, const Form& form) {
  switch (form.algorithm) {
    case CUSPARSE_SPMM_ALG_DEFAULT: return;
    case CUSPARSE_SPMM_CSR_ALG1:
    case CUSPARSE_SPMM_CSR_ALG2: return require_algorithm_for(format, {kCsr, kCsc});
    case CUSPARSE_SPMM_CSR_ALG3:
      require_algorithm_for(format, {kCsr});
      return require_supported(form.on_a == kPlain && form.on_b != kConjugate,
                               "CUSPARSE_SPMM_CSR_ALG3 neither transposes A nor conjugates B");
    case CUSPARSE_SPMM_BLOCKED_ELL_ALG1: return require_algorithm_for(format, {kBlockedEll});
    case CUSPARSE_SPMM_BSR_ALG1: return require_algorithm_for(format, {kBsr});
    default: return require_algorithm_for(format, {kCoo});
  }
}

}  // namespace

void check_spmv(const SparseMatrix& a, const Dense& x, const Dense& y, const Form& form) {
  check_operation(form.on_a, a.type);
  check_choice("the algorithm", form.algorithm, CUSPARSE_SPMV_BSR_ALG1);
  require_format(a.format != kBlockedEll);
  switch (form.algorithm) {
    case CUSPARSE_SPMV_ALG_DEFAULT: break;
    case CUSPARSE_SPMV_CSR_ALG1:
    case CUSPARSE_SPMV_CSR_ALG2: require_algorithm_for(a.format, {kCsr, kCsc}); break;
    case CUSPARSE_SPMV_SELL_ALG1: require_algorithm_for(a.format, {kSlicedEll}); break;
    case CUSPARSE_SPMV_BSR_ALG1: require_algorithm_for(a.format, {kBsr}); break;
    default: require_algorithm_for(a.format, {kCoo});
  }
  require_single({a.batch});
  require_supported(a.format != kBsr || form.on_a == kPlain, "it does not transpose BSR");
  const Types types{a.type, x.type, y.type, form.compute};
  require_types(types.are_common() || types.widen(CUDA_R_32F, CUDA_R_64F));
}

void check_spmm(const SparseMatrix& a, const Dense& b, const Dense& c, const Form& form) {
  check_operation(form.on_a, a.type);
  check_operation(form.on_b, b.type);
  if (form.algorithm < CUSPARSE_SPMM_CSR_ALG3) check_choice("the algorithm", form.algorithm, CUSPARSE_SPMM_CSR_ALG2);
  check_choice("the algorithm", form.algorithm, CUSPARSE_SPMM_BSR_ALG1);
  require_one_batch(a.batch, b.batch, c.batch);
  require_format(a.format != kSlicedEll);
  check_spmm_algorithm(a.format, form);
  if (form.algorithm == CUSPARSE_SPMM_CSR_ALG3) require_single({a.batch});
  const Types types{a.type, b.type, c.type, form.compute};
  if (a.format != kBsr && a.format != kBlockedEll) return require_types(types.are_common());

  require_supported(form.on_a == kPlain, "it does not transpose a matrix of blocks");
  if (a.format == kBsr) {
    require_supported(a.block_order == CUSPARSE_ORDER_ROW, "the blocks are in column order");
    return require_types(types.are_wide() || types.are_halves() || types.are_bytes());
  }
  require_supported(a.inner_type == CUSPARSE_INDEX_32I, "Blocked-ELL has 64-bit indices");
  require_types((types.are_same() && is_among(a.type, {CUDA_R_16F, CUDA_R_32F, CUDA_R_64F})) || types.are_halves() ||
                types.are_bytes_into(CUDA_R_32I));
}

void check_sddmm(const Dense& a, const Dense& b, const SparseMatrix& c, const Form& form) {
  check_operation(form.on_a, a.type);
  check_operation(form.on_b, b.type);
  check_choice("the algorithm", form.algorithm, CUSPARSE_SDDMM_ALG_DEFAULT);
  require_format(c.format == kCsr || c.format == kBsr);
  require_one_batch(a.batch, b.batch, c.batch);
  const Types types{a.type, b.type, c.type, form.compute};
  require_types(types.are_wide() || (types.are_halves() && (c.format == kBsr || a.type == CUDA_R_16F)));
  if (c.format != kBsr) return;
  constexpr i64 kWidestBlock = 128;
  const i64 side = c.block_rows, depth = form.on_a == kPlain ? a.columns : a.rows;
  require_supported(
      side > 1 && side <= kWidestBlock && std::has_single_bit(static_cast<u64>(side)) && depth % side == 0,
      "the side of a block must be a power of 2 from 2 to 128, and divide the inner size");
}

void check_spgemm(const SparseMatrix& a, const SparseMatrix& b, const SparseMatrix& c, const Form& form) {
  for (const cusparseOperation_t operation : {form.on_a, form.on_b})
    check_choice("an operation", operation, kConjugate);
  check_choice("the algorithm", form.algorithm, CUSPARSE_SPGEMM_ALG3);
  require_format(a.format == kCsr && b.format == kCsr && c.format == kCsr);
  require_single({a.batch, b.batch, c.batch});
  require_supported(a.inner_type == b.inner_type && b.inner_type == c.inner_type, "the indices have different types");
  require_supported(form.on_a == kPlain && form.on_b == kPlain, "it transposes neither operand");
  require_types(Types{a.type, b.type, c.type, form.compute}.are_same() && !is_among(a.type, {CUDA_R_8I, CUDA_R_32I}));
}

void check_spvv(cusparseOperation_t on_x, cudaDataType x, cudaDataType y, cudaDataType compute) {
  check_operation(on_x, x);
  require_valid(on_x != CUSPARSE_OPERATION_TRANSPOSE, "a vector is to be transposed");
  const Types types{x, y, x == CUDA_R_8I ? compute : x, compute};
  require_types(types.are_wide() || types.are_halves() || types.are_complex_halves() || types.are_bytes());
}

void check_solve(const SparseMatrix& a, const Form& form) {
  check_operation(form.on_a, a.type);
  check_choice("the algorithm", form.algorithm, CUSPARSE_SPSV_ALG_DEFAULT);
  require_format(is_among(a.format, {kCsr, kCoo, kSlicedEll}));
  require_single({a.batch});
  require_types(is_wide(a.type));
}

void check_spsm(const SparseMatrix& a, const Dense& b, const Form& form) {
  require_supported(form.on_b != kConjugate, "it does not conjugate B");
  require_single({b.batch});
  require_types(is_wide(form.compute) && b.type == a.type);
}

void check_sides(const SparseMatrix& a, const Dense& b, const Dense& c, const Form& form) {
  require_single({c.batch});
  require_types(Types{a.type, b.type, c.type, form.compute}.are_same());
}

void check_conversion(const SparseMatrix& sparse, const Dense& dense, bool is_to_dense) {
  require_format(is_among(sparse.format, {kCsr, kCsc, kCoo}) || (sparse.format == kBlockedEll && !is_to_dense));
  require_single({sparse.batch, dense.batch});
  require_types(sparse.type == dense.type);
}

void check_moved(cudaDataType from, cudaDataType to) {
  require_types(from == to);
  require_kernel(from != CUDA_R_32I, "the values are 32-bit integers");
}

Type check_vectors(cudaDataType x, cudaDataType y) {
  check_moved(x, y);
  require_kernel(x != CUDA_R_8I, "the values are 8-bit integers");
  return is_real_half(x) ? kSingle : is_complex_half(x) ? kSingleComplex : element_type(x);
}

void require_kernel(bool exists, std::string_view cause) {
  if (!exists) refuse(CUSPARSE_STATUS_INTERNAL_ERROR, std::string(cause), "choose a form that cuSPARSE's manual lists");
}

}  // namespace wg::api::cusparse
