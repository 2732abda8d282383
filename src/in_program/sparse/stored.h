// A sparse matrix or vector of the program's, or a batch of them, and how its entries are read and written.
#pragma once

#include "in_program/sparse/entries.h"

namespace wg::sparse {

struct Stored {
  // BSR is CSR with blocks. A vector is one column. Some routines take CSR's offsets without its columns.
  enum class Format : u8 { kCsr, kCsc, kCoo, kBlockedEll, kSlicedEll, kVector, kOffsetsAlone };

  // Of elements, after any transposition.
  i64 rows() const { return is_transposed ? stored_columns * block_columns : stored_rows * block_rows; }
  i64 columns() const { return is_transposed ? stored_rows * block_rows : stored_columns * block_columns; }
  // Of one member of the batch, roughly.
  double elements() const;
  double bytes() const;

  Stored transposed(bool conjugates = false) const;

  Format format = Format::kCsr;
  i64 stored_rows = 0, stored_columns = 0;  // In blocks.
  i64 count = 0;                            // The blocks that the arrays hold, padding included.
  i64 base = 0;
  // Vectors of any length: the offsets, or COO's rows; the other indices; the values.
  Operand outer, inner, values;
  i64 block_rows = 1, block_columns = 1;
  bool has_blocks_by_row = true;
  i64 slice_rows = 1;
  bool is_count_known = true;  // Some routines leave it to the offsets.
  bool is_transposed = false;
};

std::vector<i64> load_indices(const Member& member, const Operand& array, i64 first, i64 count);
void store_indices(const Member& member, const Operand& array, std::span<const i64> indices, i64 first = 0);
// For each of `lines` and one more, how many of the sorted `keys` are lower, plus the base.
void store_offsets(const Member& member, const Operand& array, std::span<const i64> keys, i64 lines, i64 base);

// In the order of storage, with no values. An offset or index that is out of range is an illegal address.
Entries read_pattern(const Member& member, const Stored& matrix);
// The values at the entries' places.
void load_values(const Member& member, const Operand& values, Entries& entries);
void store_values(const Member& member, const Operand& values, const Entries& entries);
Entries read(const Member& member, const Stored& matrix);

// The arrays of a result that one call writes.
struct Written {
  bool offsets = false, indices = false, values = false;
};
constexpr Written kOffsets{true}, kPattern{true, true}, kEverything{true, true, true};

// Stores entries as CSR, BSR, CSC or COO, and gives their count in blocks. A line's entries keep their order, but
// blocks are sorted, and filled with zeros.
i64 write(const Member& member, const Stored& matrix, Entries entries, Written written);

// A job of one part that passes over these matrices and operands once.
Job pass_over(std::initializer_list<const Stored*> matrices, std::initializer_list<const Operand*> operands,
              std::function<void(const Member& member)> run);

}  // namespace wg::sparse
