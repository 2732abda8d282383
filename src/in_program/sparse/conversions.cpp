#include "in_program/sparse/conversions.h"

namespace wg::sparse {
namespace {

void report(const Member& member, const Count& count, i64 entries) {
  if (count) member.store_scalar(*count, static_cast<double>(entries));
}

Entries nonzeros_of(const Matrix& dense) {
  Entries entries;
  for (i64 row = 0; row < dense.rows() && dense.columns() != 0; ++row) {
    for (i64 column = 0; column < dense.columns(); ++column) {
      if (const Complex value = dense.at(row, column); value != 0.0) entries.push_back({row, column, 0, value});
    }
  }
  return entries;
}

void store_counts(const Member& member, const Entries& entries, const Operand& counts, const Operand& total) {
  std::vector<i64> in_row(static_cast<size_t>(counts.rows()));
  for (const Entry& entry : entries) ++in_row[static_cast<size_t>(entry.row)];
  store_indices(member, counts, in_row);
  report(member, total, std::ssize(entries));
}

void drop_small(Entries& entries, double tolerance) {
  std::erase_if(entries, [&](const Entry& entry) { return !(std::abs(entry.value) > tolerance); });
}

}  // namespace

Job to_dense(const Stored& from, const Operand& to) {
  return pass_over({&from}, {&to}, [=](const Member& member) {
    Entries entries = read(member, from);
    sort_by_row(entries);
    const blas::Tiling tiles(to.whole());
    for (i64 index = 0; index < tiles.count(); ++index) {
      const blas::Tile tile = tiles[index];
      const Matrix values(tile.rows, tile.columns, to.type.is_complex);
      for (const Entry& entry : in_rows(entries, tile.row, tile.row + tile.rows) | std::views::reverse) {
        const i64 column = entry.column - tile.column;
        if (column >= 0 && column < tile.columns) values.set(entry.row - tile.row, column, entry.value);
      }
      member.store(to, values, tile.row, tile.column);
    }
  });
}

Job from_dense(const Operand& from, const Stored& to, Written written, const Count& count) {
  return pass_over({&to}, {&from}, [=](const Member& member) {
    report(member, count, write(member, to, nonzeros_of(member.load(from)), written));
  });
}

Job fill_blocked_ell(const Operand& from, const Stored& to) {
  return pass_over({&to}, {&from}, [=](const Member& member) {
    const Matrix dense = member.load(from);
    const Matrix values(to.count * to.block_rows * to.block_columns, 1, dense.is_complex());
    for (const Entry& entry : read_pattern(member, to)) values.set(entry.place, 0, dense.at(entry.row, entry.column));
    member.store(to.values, values);
  });
}

Job convert(const Stored& from, const Stored& to, Written written, const Count& count) {
  return pass_over({&from, &to}, {}, [=](const Member& member) {
    report(member, count, write(member, to, (written.values ? read : read_pattern)(member, from), written));
  });
}

Job gather(const Operand& from, const Stored& to) {
  return pass_over({&to, &to}, {}, [=](const Member& member) {
    Entries entries = read_pattern(member, to);
    const Numbering rows(entries, &Entry::row);
    const Matrix dense = rows.load_rows(member, from);
    for (Entry& entry : entries) entry.value = dense.at(rows.number_of(entry.row), 0);
    store_values(member, to.values, entries);
  });
}

Job scatter(const Stored& from, const Operand& to) {
  return pass_over({&from, &from}, {}, [=](const Member& member) {
    Entries entries = read(member, from);
    for (Entry& entry : entries) entry.place = entry.row;
    store_values(member, to, entries);
  });
}

Job count_in_rows(const Operand& dense, const Operand& counts, const Operand& total) {
  return pass_over({}, {&dense, &counts},
                   [=](const Member& member) { store_counts(member, nonzeros_of(member.load(dense)), counts, total); });
}

Job count_larger(const Stored& matrix, double tolerance, const Operand& counts, const Operand& total) {
  return pass_over({&matrix}, {&counts}, [=](const Member& member) {
    Entries entries = read(member, matrix);
    drop_small(entries, tolerance);
    store_counts(member, entries, counts, total);
  });
}

Job keep_larger(const Stored& from, double tolerance, const Stored& to) {
  return pass_over({&from, &from}, {}, [=](const Member& member) {
    Entries entries = read(member, from);
    drop_small(entries, tolerance);
    write(member, to, std::move(entries), kEverything);
  });
}

// A row is only compared, so none is out of range.
Job rows_to_offsets(const Stored& coo, const Operand& offsets) {
  return pass_over({}, {&coo.outer, &offsets}, [=](const Member& member) {
    std::vector<i64> rows = load_indices(member, coo.outer, 0, coo.count);
    for (i64& row : rows) row -= coo.base;
    store_offsets(member, offsets, rows, coo.stored_rows, coo.base);
  });
}

Job offsets_to_rows(const Stored& csr, const Operand& rows) {
  return pass_over({}, {&csr.outer, &rows}, [=](const Member& member) {
    Entries entries = read_pattern(member, csr);
    for (Entry& entry : entries) entry.value = static_cast<double>(entry.row + csr.base);
    store_values(member, rows, entries);
  });
}

Job identity_permutation(const Operand& permutation) {
  return pass_over({}, {&permutation}, [=](const Member& member) {
    const blas::Tiling tiles(permutation.whole());
    for (i64 index = 0; index < tiles.count(); ++index) {
      std::vector<i64> numbers(static_cast<size_t>(tiles[index].rows));
      std::iota(numbers.begin(), numbers.end(), tiles[index].row);
      store_indices(member, permutation, numbers, tiles[index].row);
    }
  });
}

// Indices are only compared, so none is out of range.
Job sort_indices(const Stored& matrix, const Operand& permutation) {
  return pass_over({&matrix, &matrix}, {}, [=](const Member& member) {
    const bool has_rows = matrix.format == Stored::Format::kCoo;
    Entries entries;
    if (has_rows) {
      for (const i64 row : load_indices(member, matrix.outer, 0, matrix.count))
        entries.push_back({row, 0, std::ssize(entries)});
    } else {
      Stored lines = matrix;
      lines.format = Stored::Format::kOffsetsAlone;
      entries = read_pattern(member, lines);
    }
    if (entries.empty()) return;
    const i64 first = entries[0].place;
    const std::vector<i64> columns = load_indices(member, matrix.inner, first, std::ssize(entries));
    for (size_t at = 0; at < entries.size(); ++at) entries[at].column = columns[at];
    load_values(member, permutation, entries);
    sort_by_position(entries);
    for (i64 place = first; Entry & entry : entries) entry.place = place++;
    store_values(member, permutation, entries);
    if (has_rows) store_indices(member, matrix.outer, keys_of(entries, &Entry::row));
    store_indices(member, matrix.inner, keys_of(entries, &Entry::column), first);
  });
}

}  // namespace wg::sparse
