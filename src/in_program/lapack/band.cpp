#include "in_program/lapack/band.h"

#include "in_program/lapack/call.h"
#include "machine/sm/fault.h"
#include "support/text.h"

namespace wg::lapack {
namespace {

struct Entry {
  i64 row, column;
  Complex value;
};

std::vector<Entry> load_entries(const Member& member, const SparseSystem& system) {
  const Matrix starts = member.load(system.row_starts), columns = member.load(system.columns);
  const Matrix values = member.load(system.values);
  const auto index_at = [&](const Matrix& indices, i64 place, i64 end, std::string_view name) {
    const i64 index = static_cast<i64>(*indices.data(place)) - system.base;
    if (index >= 0 && index < end) return index;
    throw sm::Fault(sm::Fault::Kind::kIllegalAddress,
                    text("{}[{}] is {}, which lies outside the matrix", name, place, index + system.base));
  };
  std::vector<Entry> entries;
  for (i64 row = 0; row < system.b.rows(); ++row) {
    const i64 end = index_at(starts, row + 1, values.rows() + 1, system.row_starts.name);
    for (i64 place = index_at(starts, row, values.rows() + 1, system.row_starts.name); place < end; ++place) {
      const i64 column = index_at(columns, place, system.b.rows(), system.columns.name);
      if (column <= row || !system.is_positive) entries.push_back({row, column, values.at(place, 0)});
    }
  }
  return entries;
}

}  // namespace

Job solve_in_band(const SparseSystem& system) {
  return for_each_member({}, system.columns, system.values, 2, [system](const Member& member) {
    const std::vector<Entry> entries = load_entries(member, system);
    const Matrix x = member.load(system.b).copy();
    i64 below = 0, above = 0;
    for (const Entry& entry : entries) {
      below = std::max(below, entry.row - entry.column);
      above = std::max(above, entry.column - entry.row);
    }
    // Exchanges of rows widen the upper band by the lower.
    const i64 n = x.rows(), diagonal = system.is_positive ? 0 : below + above;
    const Matrix band(diagonal + below + 1, n, x.is_complex());
    for (const auto& [row, column, value] : entries) band.set(diagonal + row - column, column, value);
    Pivots pivots = unpivoted(n);
    const i64 info = system.is_positive
                         ? call(LAPACKE_dpbsv, LAPACKE_zpbsv, 'L', n, below, 1, band, x)
                         : call(LAPACKE_dgbsv, LAPACKE_zgbsv, n, below, above, 1, band, pivots.data(), x);
    const i64 factored = info == 0 ? n : info - 1;
    i64 first_small = 0;
    while (first_small < factored && !(std::abs(band.at(diagonal, first_small)) <= system.tolerance)) ++first_small;
    if (info != 0) fill_with_nan(x);
    member.store(system.x, x);
    member.store_scalar(system.singularity, static_cast<double>(first_small == n ? -1 : first_small));
    return 0;
  });
}

}  // namespace wg::lapack
