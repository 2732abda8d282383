// Products and sums with sparse operands. A result whose factor beta is 0 is not read.
#pragma once

#include "in_program/sparse/stored.h"

namespace wg::sparse {

// c = alpha * a * b + beta * c. Only the rows of b that meet an entry are read.
Job dense_product(const Operand& alpha, const Stored& a, const Operand& b, const Operand& beta, const Operand& c);

// c = alpha * a * b + beta * c, where c has entries.
Job sampled_product(const Operand& alpha, const Operand& a, const Operand& b, const Operand& beta, const Stored& c);

// Keeps a * b, or its pattern alone.
Job sparse_product(const Stored& a, const Stored& b, bool has_values, const KeptEntries& product);
// c = alpha * product + beta * c, where c's values are taken to be in the product's order.
Job store_product(const Operand& alpha, const KeptEntries& product, const Operand& beta, const Stored& c,
                  Written written);
// Both at once, for c's values alone.
Job renew_product(const Operand& alpha, const Stored& a, const Stored& b, const Operand& beta, const Stored& c);
// How many pairs of entries meet in a * b.
Job count_products(const Stored& a, const Stored& b, const Operand& count);

// The offsets and the count of a + b; then all of alpha * a + beta * b.
Job sum_pattern(const Stored& a, const Stored& b, const Stored& c, const Operand& count);
Job sum(const Operand& alpha, const Stored& a, const Operand& beta, const Stored& b, const Stored& c);

// Rotates each entry of x with its element of y.
Job rotation(const Operand& cosine, const Operand& sine, const Stored& x, const Operand& y);

}  // namespace wg::sparse
