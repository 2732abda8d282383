// A matrix, vector or scalar of the program's, or a batch of them, in any of the forms that BLAS stores one in.
#pragma once

#include <limits>
#include <vector>

#include "in_program/blas/matrix.h"
#include "machine/hooks/stand_in.h"

namespace wg::blas {

// It is stored a column after another. A vector is stored as one row, whose `step` is its increment.
struct Operand {
  static constexpr i64 kAll = std::numeric_limits<i64>::max();

  static Operand matrix(std::string_view name, Type type, const void* first, i64 rows, i64 columns, i64 step);
  // It counts as a column. With a negative increment, it starts at the far end.
  static Operand vector(std::string_view name, Type type, const void* first, i64 length, i64 increment = 1);
  // A few elements that the host keeps: scalars that a call has read, or results that it waits for.
  static Operand on_host(Type type, i64 length, const void* content = nullptr);
  static Operand constant(double value) { return on_host({Number::kFp64}, 1, &value); }

  i64 rows() const { return is_transposed ? stored_columns : stored_rows; }
  i64 columns() const { return is_transposed ? stored_rows : stored_columns; }
  Tile whole() const { return {0, 0, rows(), columns()}; }
  // Whether all of a tile is zero without being stored.
  bool is_blank(const Tile& tile) const;
  // Of one member of the batch, roughly.
  double stored_elements() const;

  Operand transposed(bool conjugates = false) const;
  Operand triangle(Triangle which) const;
  // A triangle stands for the other too.
  Operand symmetric(bool is_upper, bool hermitian) const;
  // Each column holds its part of the band, with the highest diagonal in row 0.
  Operand band(i64 diagonals_below, i64 diagonals_above) const;
  // A triangle's columns follow each other with no gap.
  Operand packed() const;
  // Members of a batch are `elements` apart, or else the address is that of an array of their addresses.
  Operand strided(i64 elements) const;
  Operand listed() const;

  std::string_view name;
  Type type;
  u64 address = 0;
  i64 stored_rows = 1, stored_columns = 1;
  i64 step = 0, start = 0, batch_step = 0;  // In elements.
  i64 below = kAll, above = kAll;           // The diagonals that are stored on each side of the main one.
  bool is_transposed = false, is_conjugated = false, is_listed = false, is_packed = false;
  bool has_unit_diagonal = false, has_real_diagonal = false, is_mirrored = false;
  std::shared_ptr<std::vector<u8>> host_bytes;
};

// One member of a batch, as a part of a routine reads and writes it. Only what is stored is ever touched.
class Member {
 public:
  Member(hooks::StandInMemory& memory, i64 index) : memory_(memory), index_(index) {}

  // For operands of other forms.
  hooks::StandInMemory& memory() const { return memory_; }

  Matrix load(const Operand& operand, const Tile& tile) const;
  Matrix load(const Operand& operand) const { return load(operand, operand.whole()); }
  Complex scalar(const Operand& operand) const { return load(operand, {0, 0, 1, 1}).at(0, 0); }

  void store(const Operand& operand, const Matrix& values, i64 row = 0, i64 column = 0) const;
  void store_scalar(const Operand& operand, Complex value) const;

  // The bits of `count` elements of a vector, from `first` on.
  std::vector<u8> load_bits(const Operand& vector, i64 first, i64 count) const;
  void store_bits(const Operand& vector, i64 first, const std::vector<u8>& bits) const;

 private:
  // Some lines of the program's memory, and the part of a tile that they hold.
  struct Piece {
    u8* data;
    u64 pitch;
    Tile part;

    u8* line(i64 index) const { return pointer_to<u8>(address_of(data) + static_cast<u64>(index) * pitch); }
  };

  std::vector<Piece> reach(const Operand& operand, const Tile& stored, bool written) const;
  Matrix load_stored(const Operand& operand, const Tile& stored) const;

  hooks::StandInMemory& memory_;
  i64 index_;
};

}  // namespace wg::blas
