#include "in_program/sparse/stored.h"

namespace wg::sparse {
namespace {

using Format = Stored::Format;

// One entry for each block, sorted, and the values of them all.
std::pair<Entries, Matrix> in_blocks(const Stored& matrix, const Entries& entries) {
  const i64 height = matrix.block_rows, width = matrix.block_columns;
  Entries blocks;
  for (const Entry& entry : entries) blocks.push_back({entry.row / height, entry.column / width});
  blocks = summed(std::move(blocks));
  const Matrix values(height * width, std::ssize(blocks), matrix.values.type.is_complex);
  for (const Entry& entry : entries) {
    const auto block =
        std::ranges::lower_bound(blocks, std::pair(entry.row / height, entry.column / width), {}, position_of);
    const i64 row = entry.row % height, column = entry.column % width;
    values.set(matrix.has_blocks_by_row ? row * width + column : column * height + row, block - blocks.begin(),
               entry.value);
  }
  return {std::move(blocks), values};
}

Matrix values_in_order(const Entries& entries, bool is_complex) {
  const Matrix values(1, std::ssize(entries), is_complex);
  for (i64 place = 0; const Entry& entry : entries) values.set(0, place++, entry.value);
  return values;
}

}  // namespace

double Stored::elements() const {
  return static_cast<double>(count) * static_cast<double>(block_rows) * static_cast<double>(block_columns);
}

double Stored::bytes() const {
  const i64 outer_length = format == Format::kCsr   ? stored_rows
                           : format == Format::kCsc ? stored_columns
                           : format == Format::kCoo ? count
                                                    : 0;
  return static_cast<double>(outer_length) * outer.type.bytes() + static_cast<double>(count) * inner.type.bytes() +
         elements() * values.type.bytes();
}

Stored Stored::transposed(bool conjugates) const {
  Stored turned = *this;
  turned.is_transposed = !is_transposed;
  turned.values.is_conjugated = values.is_conjugated != conjugates;
  return turned;
}

// An index too large for FP64 to hold exactly is out of range however it is rounded.
std::vector<i64> load_indices(const Member& member, const Operand& array, i64 first, i64 count) {
  const Matrix wide = member.load(array, {first, 0, count, 1});
  std::vector<i64> indices(static_cast<size_t>(count));
  for (i64 at = 0; i64 & index : indices) index = static_cast<i64>(std::clamp(*wide.data(at++), -0x1p61, 0x1p61));
  return indices;
}

void store_indices(const Member& member, const Operand& array, std::span<const i64> indices, i64 first) {
  const Matrix wide(std::ssize(indices), 1, false);
  std::ranges::transform(indices, wide.data(), [](i64 index) { return static_cast<double>(index); });
  member.store(array, wide, first);
}

// In pieces, so that a wild number of lines faults.
void store_offsets(const Member& member, const Operand& array, std::span<const i64> keys, i64 lines, i64 base) {
  constexpr i64 kPiece = 1 << 16;
  auto next = keys.begin();
  for (i64 first = 0; first <= lines; first += kPiece) {
    std::vector<i64> offsets;
    for (i64 line = first; line <= lines && line < first + kPiece; ++line) {
      while (next != keys.end() && *next < line) ++next;
      offsets.push_back(next - keys.begin() + base);
    }
    store_indices(member, array, offsets, first);
  }
}

void load_values(const Member& member, const Operand& values, Entries& entries) {
  const Numbering places(entries, &Entry::place);
  const Matrix loaded = places.load_rows(member, values);
  for (Entry& entry : entries) entry.value = loaded.at(places.number_of(entry.place), 0);
}

void store_values(const Member& member, const Operand& values, const Entries& entries) {
  const Numbering places(entries, &Entry::place);
  const Matrix stored(places.size(), 1, values.type.is_complex);
  for (const Entry& entry : entries) stored.set(places.number_of(entry.place), 0, entry.value);
  places.store_rows(member, values, stored);
}

Entries read(const Member& member, const Stored& matrix) {
  Entries entries = read_pattern(member, matrix);
  load_values(member, matrix.values, entries);
  return entries;
}

i64 write(const Member& member, const Stored& matrix, Entries entries, Written written) {
  const bool is_by_column = matrix.format == Format::kCsc;
  if (is_by_column) transpose(entries);
  sort_by_row(entries);
  Matrix values = values_in_order(entries, matrix.values.type.is_complex);
  if (matrix.block_rows * matrix.block_columns != 1) std::tie(entries, values) = in_blocks(matrix, entries);

  if (matrix.format == Format::kCoo) {
    if (written.indices) store_indices(member, matrix.outer, keys_of(entries, &Entry::row, matrix.base));
  } else if (written.offsets) {
    store_offsets(member, matrix.outer, keys_of(entries, &Entry::row),
                  is_by_column ? matrix.stored_columns : matrix.stored_rows, matrix.base);
  }
  if (written.indices) store_indices(member, matrix.inner, keys_of(entries, &Entry::column, matrix.base));
  if (written.values) {
    const Operand& array = matrix.values;
    member.store(Operand::matrix(array.name, array.type, pointer_to<void>(array.address), values.rows(),
                                 values.columns(), values.rows()),
                 values);
  }
  return std::ssize(entries);
}

Job pass_over(std::initializer_list<const Stored*> matrices, std::initializer_list<const Operand*> operands,
              std::function<void(const Member& member)> run) {
  Job job{.run = [run = std::move(run)](const Member& member, i64 /*part*/) { run(member); },
          .bytes = blas::bytes_of(operands)};
  for (const Stored* matrix : matrices) {
    job.bytes += matrix->bytes();
    job.type = matrix->values.type;
  }
  return job;
}

}  // namespace wg::sparse
