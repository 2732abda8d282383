#include "in_program/sparse/algebra.h"
#include "in_program/sparse/solvers.h"

namespace wg::sparse {
namespace {

// After any transposition.
bool is_upper(const Triangular& a) { return a.triangle.is_upper != a.matrix.is_transposed; }

Entries pattern_of(const Member& member, const Triangular& a) {
  Entries entries = read_pattern(member, a.matrix);
  std::erase_if(entries, [&](const Entry& entry) {
    return entry.row == entry.column ? a.triangle.has_unit_diagonal : (entry.column > entry.row) != is_upper(a);
  });
  sort_by_position(entries);
  return entries;
}

Entries triangle_of(const Member& member, const Triangular& a) {
  Entries entries = pattern_of(member, a);
  load_values(member, a.matrix.values, entries);
  return entries;
}

// The diagonal is 1 where it has no entry.
Entries with_whole_diagonal(const Entries& entries, i64 rows) {
  Entries diagonal, all;
  for (i64 row = 0; row < rows; ++row) diagonal.push_back({row, row, 0, 1});
  all.reserve(entries.size() + diagonal.size());
  std::ranges::set_union(entries, diagonal, std::back_inserter(all), {}, position_of, position_of);
  return summed(std::move(all));
}

// The first row whose diagonal has no entry, or one of value 0 if `has_values`.
i64 first_zero_pivot(const Entries& entries, const Stored& a, bool has_values) {
  i64 row = 0;
  for (const Entry& entry : entries) {
    if (entry.row == row && entry.column == row && (!has_values || entry.value != 0.0)) ++row;
  }
  return row == a.rows() ? kNoZeroPivot : row / a.block_rows + a.base;
}

void substitute(const Member& member, const Operand& alpha, const Triangular& a, const Entries& entries,
                const Operand& b, const Operand& x) {
  const Matrix sides = member.load(b);
  sides.scale(member.scalar(alpha));
  solve(with_whole_diagonal(entries, sides.rows()), is_upper(a), sides);
  member.store(x, sides);
}

Job substitution(const Triangular& a, const Operand& x, std::function<void(const Member& member)> run) {
  Job job = pass_over({&a.matrix}, {&x, &x}, std::move(run));
  job.multiply_adds = a.matrix.elements() * static_cast<double>(x.columns());
  if (x.rows() == 0 || x.columns() == 0) job.parts = 0;
  return job;
}

}  // namespace

Job keep_triangle(const Triangular& a, const KeptEntries& kept, const Operand& workspace) {
  return pass_over({&a.matrix, &a.matrix}, {}, [=](const Member& member) {
    kept->set(triangle_of(member, a));
    member.store_scalar(workspace, 0);
  });
}

Job update_values(const Triangular& a, const KeptEntries& kept) {
  return pass_over({&a.matrix}, {}, [=](const Member& member) {
    Entries entries = *kept->get();
    load_values(member, a.matrix.values, entries);
    kept->set(std::move(entries));
  });
}

Job update_diagonal(const Operand& diagonal, const KeptEntries& kept) {
  return pass_over({}, {&diagonal}, [=](const Member& member) {
    const Matrix values = member.load(diagonal);
    Entries entries = *kept->get();
    for (Entry& entry : entries) {
      if (entry.row == entry.column && entry.row < values.rows()) entry.value = values.at(entry.row, 0);
    }
    kept->set(std::move(entries));
  });
}

Job solve_kept(const Operand& alpha, const Triangular& a, const KeptEntries& kept, const Operand& workspace,
               const Operand& b, const Operand& x) {
  return substitution(a, x, [=](const Member& member) {
    member.scalar(workspace);
    substitute(member, alpha, a, *kept->get(), b, x);
  });
}

Job find_missing_pivot(const Triangular& a, const ZeroPivot& zero_pivot) {
  return pass_over({&a.matrix}, {}, [=](const Member& member) {
    *zero_pivot =
        a.triangle.has_unit_diagonal ? kNoZeroPivot : first_zero_pivot(pattern_of(member, a), a.matrix, false);
  });
}

Job solve(const Operand& alpha, const Triangular& a, const Operand& b, const Operand& x, const ZeroPivot& zero_pivot) {
  return substitution(a, x, [=](const Member& member) {
    const Entries entries = triangle_of(member, a);
    substitute(member, alpha, a, entries, b, x);
    // A block that is missing counts here even if the diagonal is a unit one.
    *zero_pivot = a.triangle.has_unit_diagonal ? first_zero_pivot(pattern_of(member, {a.matrix, {}}), a.matrix, false)
                                               : first_zero_pivot(entries, a.matrix, true);
  });
}

}  // namespace wg::sparse
