#include "in_program/blas/operand.h"

#include <algorithm>

namespace wg::blas {
namespace {

// Addresses wrap round, as a kernel's would, and whatever comes of that is refused when it is reached.
u64 wrapping(i64 value) { return static_cast<u64>(value); }

Tile as_stored(const Operand& operand, const Tile& tile) { return operand.is_transposed ? tile.transposed() : tile; }

// The rows of a tile that one column stores.
Tile stored_part(const Operand& operand, const Tile& tile, i64 column) {
  const i128 first = std::max<i128>(tile.row, i128{column} - operand.above);
  const i128 end = std::min<i128>(tile.row + tile.rows, i128{column} + operand.below + 1);
  return {static_cast<i64>(first), column, static_cast<i64>(std::max<i128>(end - first, 0)), 1};
}

u64 element_at(const Operand& operand, i64 row, i64 column) {
  const u64 j = wrapping(column), before = j * (j + 1) / 2;
  const u64 column_start = !operand.is_packed   ? j * wrapping(operand.step)
                           : operand.below <= 0 ? before
                                                : j * wrapping(operand.stored_rows) - before;
  return wrapping(operand.start) + column_start + wrapping(row);
}

}  // namespace

Operand Operand::matrix(std::string_view name, Type type, const void* first, i64 rows, i64 columns, i64 step) {
  return {name, type, address_of(first), rows, columns, step};
}

Operand Operand::vector(std::string_view name, Type type, const void* first, i64 length, i64 increment) {
  Operand row = matrix(name, type, first, 1, length, increment);
  if (increment < 0) row.start = static_cast<i64>((1 - wrapping(length)) * wrapping(increment));
  return row.transposed();
}

Operand Operand::on_host(Type type, i64 length, const void* content) {
  Operand kept = vector({}, type, nullptr, length);
  kept.host_bytes = std::make_shared<std::vector<u8>>(wrapping(length) * type.bytes());
  if (content != nullptr) std::memcpy(kept.host_bytes->data(), content, kept.host_bytes->size());
  return kept;
}

bool Operand::is_blank(const Tile& tile) const {
  const auto [row, column, rows, columns] = as_stored(*this, tile);
  const i64 widest = std::max(below, above);
  const i64 lowest = is_mirrored ? widest : std::max<i64>(below, 0);
  const i64 highest = is_mirrored ? widest : std::max<i64>(above, 0);
  return row - (column + columns - 1) > lowest || column - (row + rows - 1) > highest;
}

double Operand::stored_elements() const {
  const auto height = static_cast<double>(stored_rows),
             band = static_cast<double>(below) + static_cast<double>(above) + 1;
  return static_cast<double>(stored_columns) * std::min(std::min(below, above) <= 0 ? (height + 1) / 2 : height, band);
}

Operand Operand::transposed(bool conjugates) const {
  Operand turned = *this;
  turned.is_transposed = !is_transposed;
  turned.is_conjugated = is_conjugated != conjugates;
  return turned;
}

Operand Operand::triangle(Triangle which) const {
  Operand half = *this;
  (which.is_upper ? half.below : half.above) = which.has_unit_diagonal ? -1 : 0;
  half.has_unit_diagonal = which.has_unit_diagonal;
  return half;
}

Operand Operand::symmetric(bool is_upper, bool hermitian) const {
  Operand half = triangle({is_upper});
  half.is_mirrored = true;
  half.has_real_diagonal = hermitian;
  return half;
}

Operand Operand::band(i64 diagonals_below, i64 diagonals_above) const {
  Operand narrow = *this;
  narrow.below = diagonals_below;
  narrow.above = narrow.start = diagonals_above;
  narrow.step = step - 1;
  return narrow;
}

Operand Operand::packed() const {
  Operand dense = *this;
  dense.is_packed = true;
  return dense;
}

Operand Operand::strided(i64 elements) const {
  Operand batch = *this;
  batch.batch_step = elements;
  return batch;
}

Operand Operand::listed() const {
  Operand batch = *this;
  batch.is_listed = true;
  return batch;
}

std::vector<Member::Piece> Member::reach(const Operand& operand, const Tile& stored, bool written) const {
  std::vector<Piece> pieces;
  if (stored.rows == 0 || stored.columns == 0) return pieces;
  const u32 size = operand.type.bytes();
  u64 base = operand.address + wrapping(index_) * wrapping(operand.batch_step) * size;
  if (operand.is_listed) {
    base = wg::load<u64>(memory_.reach({"an array of pointers", false, operand.address + wrapping(index_) * sizeof base,
                                        sizeof base, 1, 0, sizeof base}));
  }
  const auto add = [&](const Tile& part) {
    // No allocation is so large, so a size that would overflow still faults.
    const auto bytes_of = [&](i128 elements) { return static_cast<u64>(std::min(elements, i128{1} << 56)) * size; };
    const u64 address = base + element_at(operand, part.row, part.column) * size, pitch = wrapping(operand.step) * size;
    hooks::Lines lines{operand.name, written, address, bytes_of(part.rows), wrapping(part.columns), pitch, size};
    if (operand.step == part.rows)
      lines = {operand.name, written, address, bytes_of(i128{part.rows} * part.columns), 1, 0, size};
    lines.type = operand.type.name();
    pieces.push_back({operand.host_bytes ? operand.host_bytes->data() + address : memory_.reach(lines), pitch, part});
  };
  if (operand.below == Operand::kAll && operand.above == Operand::kAll) {
    add(stored);
    return pieces;
  }
  for (i64 column = stored.column; column < stored.column + stored.columns; ++column) {
    if (const Tile part = stored_part(operand, stored, column); part.rows != 0) add(part);
  }
  return pieces;
}

// Memory is reached first, so that a wild size faults before the host is asked for room.
Matrix Member::load_stored(const Operand& operand, const Tile& stored) const {
  const std::vector<Piece> pieces = reach(operand, stored, false);
  const Matrix values(stored.rows, stored.columns, operand.type.is_complex);
  for (const Piece& piece : pieces) {
    const auto [row, column, rows, columns] = piece.part;
    const i64 at_once = operand.step == rows ? columns : 1;
    for (i64 line = 0; line < columns; line += at_once) {
      widen(operand.type.number, piece.line(line), values.data(row - stored.row, column + line - stored.column),
            wrapping(rows * at_once) * operand.type.parts());
    }
  }
  return values;
}

Matrix Member::load(const Operand& operand, const Tile& tile) const {
  const Tile stored = as_stored(operand, tile);
  Matrix values = load_stored(operand, stored);
  const auto diagonal_of = [&](i64 row, i64 column) { return stored.column + column - (stored.row + row); };
  if (operand.is_mirrored) {
    const Matrix mirror = load_stored(operand, stored.transposed()).transposed();
    values.update([&](i64 row, i64 column, Complex own) {
      if (operand.below == 0 ? diagonal_of(row, column) >= 0 : diagonal_of(row, column) <= 0) return own;
      return operand.has_real_diagonal ? std::conj(mirror.at(row, column)) : mirror.at(row, column);
    });
  }
  if (operand.has_unit_diagonal || operand.has_real_diagonal) {
    values.update([&](i64 row, i64 column, Complex own) {
      return diagonal_of(row, column) != 0 ? own : operand.has_unit_diagonal ? 1 : own.real();
    });
  }
  if (operand.is_conjugated && operand.type.is_complex) values = values.copy(true);
  return operand.is_transposed ? values.transposed() : values;
}

void Member::store(const Operand& operand, const Matrix& values, i64 row, i64 column) const {
  const Tile stored = as_stored(operand, {row, column, values.rows(), values.columns()});
  Matrix source = operand.is_transposed ? values.transposed() : values;
  const bool is_dense = (source.row_step() == 1 || stored.rows == 1) && source.column_step() == stored.rows;
  if (!is_dense || operand.has_real_diagonal) source = source.copy();
  if (operand.has_real_diagonal)
    source.update([&](i64 i, i64 j, Complex own) { return stored.row + i == stored.column + j ? own.real() : own; });
  for (const Piece& piece : reach(operand, stored, true)) {
    const Tile& part = piece.part;
    const i64 at_once = operand.step == part.rows ? part.columns : 1;
    for (i64 line = 0; line < part.columns; line += at_once) {
      narrow(operand.type.number, source.data(part.row - stored.row, part.column + line - stored.column),
             piece.line(line), wrapping(part.rows * at_once) * operand.type.parts());
    }
  }
}

void Member::store_scalar(const Operand& operand, Complex value) const {
  const Matrix one(1, 1, operand.type.is_complex);
  one.set(0, 0, value);
  store(operand, one);
}

std::vector<u8> Member::load_bits(const Operand& vector, i64 first, i64 count) const {
  const Piece piece = reach(vector, {0, first, 1, count}, false).front();
  const u32 size = vector.type.bytes();
  std::vector<u8> bits(wrapping(count) * size);
  for (i64 i = 0; i < count; ++i) std::memcpy(&bits[wrapping(i) * size], piece.line(i), size);
  return bits;
}

void Member::store_bits(const Operand& vector, i64 first, const std::vector<u8>& bits) const {
  const u32 size = vector.type.bytes();
  const auto count = static_cast<i64>(bits.size() / size);
  const Piece piece = reach(vector, {0, first, 1, count}, true).front();
  for (i64 i = 0; i < count; ++i) std::memcpy(piece.line(i), &bits[wrapping(i) * size], size);
}

}  // namespace wg::blas
