// Finds the entries of each format, and holds its offsets and indices to their ranges.
#include "in_program/sparse/stored.h"
#include "machine/sm/fault.h"
#include "support/diagnostic.h"
#include "support/text.h"

namespace wg::sparse {
namespace {

using Format = Stored::Format;

constexpr i64 kPadding = -1;

[[noreturn]] void fault(std::string cause) { throw sm::Fault(sm::Fault::Kind::kIllegalAddress, std::move(cause)); }

// For a count that no array has been seen to hold.
Entries with_room_for(i128 count) {
  if (count > i128{1} << 28) throw not_modelled("a sparse matrix whose offsets or blocks make over 2^28 entries");
  Entries entries;
  entries.reserve(static_cast<size_t>(count));
  return entries;
}

class Reader {
 public:
  Reader(const Member& member, const Stored& matrix) : member_(member), matrix_(matrix) {}

  // With a line for each entry's row.
  Entries compressed(i64 lines, i64 length) const {
    const std::vector<i64> starts = offsets(lines);
    const std::vector<i64> indices = load_indices(member_, matrix_.inner, starts[0], starts.back() - starts[0]);
    Entries entries;
    entries.reserve(indices.size());
    for (size_t line = 0; line + 1 < starts.size(); ++line) {
      for (i64 place = starts[line]; place < starts[line + 1]; ++place)
        entries.push_back({static_cast<i64>(line), within(length, indices[entries.size()], place), place});
    }
    return entries;
  }

  Entries lines() const {
    const std::vector<i64> starts = offsets(matrix_.stored_rows);
    Entries entries = with_room_for(starts.back() - starts[0]);
    for (size_t line = 0; line + 1 < starts.size(); ++line) {
      for (i64 place = starts[line]; place < starts[line + 1]; ++place)
        entries.push_back({static_cast<i64>(line), 0, place});
    }
    return entries;
  }

  Entries coordinates() const {
    Entries entries;
    for (const i64 column : load_indices(member_, matrix_.inner, 0, matrix_.count))
      entries.push_back({0, within(matrix_.stored_columns, column, std::ssize(entries)), std::ssize(entries)});
    const std::vector<i64> rows = load_indices(member_, matrix_.outer, 0, matrix_.count);
    for (Entry& entry : entries)
      entry.row = within(matrix_.stored_rows, rows[static_cast<size_t>(entry.place)], entry.place, matrix_.outer);
    return entries;
  }

  Entries vector() const {
    Entries entries;
    for (const i64 row : load_indices(member_, matrix_.inner, 0, matrix_.count))
      entries.push_back({within(matrix_.stored_rows, row, std::ssize(entries)), 0, std::ssize(entries)});
    return entries;
  }

  // Each row of blocks has as many.
  Entries blocked_ell() const {
    Entries blocks;
    for (i64 place = 0; const i64 column : load_indices(member_, matrix_.inner, 0, matrix_.count)) {
      if (!is_padding(column))
        blocks.push_back({place / ell_width(), within(matrix_.stored_columns, column, place), place});
      ++place;
    }
    return blocks;
  }

  // A slice is stored a column after another, and the last has rows beyond the matrix.
  Entries sliced_ell() const {
    const i64 height = matrix_.slice_rows;
    const std::vector<i64> starts = offsets((matrix_.stored_rows + height - 1) / height);
    Entries entries;
    for (size_t slice = 0; slice + 1 < starts.size(); ++slice) {
      const i64 first = starts[slice];
      for (i64 place = first;
           const i64 column : load_indices(member_, matrix_.inner, first, starts[slice + 1] - first)) {
        const i64 row = static_cast<i64>(slice) * height + (place - first) % height;
        if (!is_padding(column) && row < matrix_.stored_rows)
          entries.push_back({row, within(matrix_.stored_columns, column, place), place});
        ++place;
      }
    }
    return entries;
  }

  // Blocked-ELL's values are one matrix in row order, and BSR's are a block after another.
  Entries elements_of(const Entries& blocks) const {
    const i64 height = matrix_.block_rows, width = matrix_.block_columns;
    Entries entries = with_room_for(i128{height} * width * std::ssize(blocks));
    for (const Entry& block : blocks) {
      for (i64 row = 0; row < height; ++row) {
        for (i64 column = 0; column < width; ++column) {
          const i64 place =
              matrix_.format == Format::kBlockedEll
                  ? ((block.row * height + row) * ell_width() + block.place % ell_width()) * width + column
                  : block.place * height * width +
                        (matrix_.has_blocks_by_row ? row * width + column : column * height + row);
          entries.push_back({block.row * height + row, block.column * width + column, place});
        }
      }
    }
    return entries;
  }

 private:
  i64 ell_width() const { return matrix_.count / matrix_.stored_rows; }
  bool is_padding(i64 index) const { return index == kPadding || index - matrix_.base == kPadding; }

  std::vector<i64> offsets(i64 lines) const {
    if (lines == 0 || (matrix_.count == 0 && matrix_.is_count_known)) return {0};
    std::vector<i64> starts = load_indices(member_, matrix_.outer, 0, lines + 1);
    const i64 highest = matrix_.is_count_known ? matrix_.count + matrix_.base : Operand::kAll;
    i64 lowest = matrix_.base;
    for (i64& start : starts) {
      const i64 line = &start - starts.data();
      if (start < lowest)
        fault(text("element {} of {} is {}, and must be at least {}", line, matrix_.outer.name, start, lowest));
      if (start > highest)
        fault(text("element {} of {} is {}, and there are {} entries", line, matrix_.outer.name, start, matrix_.count));
      lowest = start;
      start -= matrix_.base;
    }
    return starts;
  }

  i64 within(i64 length, i64 index, i64 place, const Operand& array) const {
    if (index >= matrix_.base && index - matrix_.base < length) return index - matrix_.base;
    fault(text("element {} of {} is {}, and must be from {} to {}", place, array.name, index, matrix_.base,
               length - 1 + matrix_.base));
  }
  i64 within(i64 length, i64 index, i64 place) const { return within(length, index, place, matrix_.inner); }

  const Member& member_;
  const Stored& matrix_;
};

Entries blocks_of(const Reader& reader, const Stored& matrix) {
  switch (matrix.format) {
    case Format::kCsr: return reader.compressed(matrix.stored_rows, matrix.stored_columns);
    case Format::kCsc: return reader.compressed(matrix.stored_columns, matrix.stored_rows);
    case Format::kCoo: return reader.coordinates();
    case Format::kBlockedEll: return reader.blocked_ell();
    case Format::kSlicedEll: return reader.sliced_ell();
    case Format::kOffsetsAlone: return reader.lines();
    case Format::kVector: return reader.vector();
  }
  return {};
}

}  // namespace

Entries read_pattern(const Member& member, const Stored& matrix) {
  const Reader reader(member, matrix);
  Entries entries = blocks_of(reader, matrix);
  if (matrix.block_rows != 1 || matrix.block_columns != 1) entries = reader.elements_of(entries);
  if (matrix.is_transposed != (matrix.format == Format::kCsc)) transpose(entries);
  return entries;
}

}  // namespace wg::sparse
