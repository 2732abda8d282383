// Moves entries between dense and sparse storage, between formats, and into order.
#pragma once

#include "in_program/sparse/stored.h"

namespace wg::sparse {

using Count = std::optional<Operand>;  // Where a conversion leaves its result's number of entries or blocks.

// Of several entries in one position, the first is taken.
Job to_dense(const Stored& from, const Operand& to);
// Keeps what is not zero.
Job from_dense(const Operand& from, const Stored& to, Written written, const Count& count = {});
// Its indices are given, and its padding becomes zeros.
Job fill_blocked_ell(const Operand& from, const Stored& to);
// Reads values only if it writes them.
Job convert(const Stored& from, const Stored& to, Written written, const Count& count = {});

// Between a sparse vector's entries and the same positions of a dense one.
Job gather(const Operand& from, const Stored& to);
Job scatter(const Stored& from, const Operand& to);

// How many elements of each row are not zero, and their sum.
Job count_in_rows(const Operand& dense, const Operand& counts, const Operand& total);
// The same for the entries of CSR that are larger than a tolerance, and a copy with those alone.
Job count_larger(const Stored& matrix, double tolerance, const Operand& counts, const Operand& total);
Job keep_larger(const Stored& from, double tolerance, const Stored& to);

// Between CSR's offsets and COO's sorted rows. These know a matrix by its outer array alone.
Job rows_to_offsets(const Stored& coo, const Operand& offsets);
Job offsets_to_rows(const Stored& csr, const Operand& rows);

Job identity_permutation(const Operand& permutation);
// Sorts the indices of CSR or COO by position, and moves a permutation's elements with them.
Job sort_indices(const Stored& matrix, const Operand& permutation);

}  // namespace wg::sparse
