// The products for which the card's libraries have a kernel. Each function refuses the call if there is none.
//
// The rules, and the order that decides between two statuses, are what cuBLAS 13.1 answered on Hopper:
// tests/end_to_end/cublas_refusals.txt. Where they name another GPU, they come from cuBLAS's manual.
#pragma once

#include "in_program/api/cublas/descriptors.h"
#include "in_program/blas/product.h"

namespace wg::api::cublas {

// Of 8-bit integers, summed in 32 bits. This is for cuBLAS too.
void check_integer_shapes(const blas::Product& product);

// These are in the order in which they apply. The product has only its four matrices at first, and then its epilogue.
void check_types(const Matmul& matmul, const blas::Product& product);
void check_epilogue(const Matmul& matmul, const blas::Product& product);
void check_scales(const Matmul& matmul, const blas::Product& product, u32 sm);
void check_layouts(const Matmul& matmul, const blas::Product& product, u32 sm);

// For A, B, C and D: an address, or the alignment that a heuristic is promised.
void check_alignments(const blas::Product& product, const std::array<u64, 4>& addresses);
void check_workspace(const blas::Product& product, u64 bytes);

// The only type that a bias may have.
Type bias_type_of(const blas::Product& product);

}  // namespace wg::api::cublas
