// The forms for which the card's library has kernels. Each of these refuses the others with its status.
#pragma once

#include "in_program/api/cusparse/descriptors.h"

namespace wg::api::cusparse {

// A product's, or a solve's.
struct Form {
  cusparseOperation_t on_a, on_b;
  cudaDataType compute;
  int algorithm;
};

void check_spmv(const SparseMatrix& a, const Dense& x, const Dense& y, const Form& form);
void check_spmm(const SparseMatrix& a, const Dense& b, const Dense& c, const Form& form);
void check_sddmm(const Dense& a, const Dense& b, const SparseMatrix& c, const Form& form);
void check_spgemm(const SparseMatrix& a, const SparseMatrix& b, const SparseMatrix& c, const Form& form);
void check_spvv(cusparseOperation_t on_x, cudaDataType x, cudaDataType y, cudaDataType compute);
// Every step of a solve checks its matrix, and SpSM's check B too. Only the last step checks the rest.
void check_solve(const SparseMatrix& a, const Form& form);
void check_spsm(const SparseMatrix& a, const Dense& b, const Form& form);
void check_sides(const SparseMatrix& a, const Dense& b, const Dense& c, const Form& form);
void check_conversion(const SparseMatrix& sparse, const Dense& dense, bool is_to_dense);
// For routines that only move values.
void check_moved(cudaDataType from, cudaDataType to);
// For Axpby and Rot. Gives the type of their scalars.
Type check_vectors(cudaDataType x, cudaDataType y);

// The card's library lets some forms past its checks, and then has no kernel for them.
void require_kernel(bool exists, std::string_view cause);

}  // namespace wg::api::cusparse
