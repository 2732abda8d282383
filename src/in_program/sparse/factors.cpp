// Incomplete factors. Eigen's reorder, scale or fill in, and cuSPARSE's must not, so the elimination is here.
#include "in_program/sparse/solvers.h"

namespace wg::sparse {
namespace {

using blas::over;
using blas::times;

// Leaves L below the diagonal and U on and above it, and gives the pivots. `settle` may change each as it is reached.
std::vector<Complex> eliminate(Entries& entries, i64 rows, const std::function<Complex(Complex)>& settle) {
  std::vector<Complex> pivots;
  std::vector<std::span<Entry>> upper_parts;
  auto next = entries.begin();
  for (i64 row = 0; row < rows; ++row) {
    const auto end = std::find_if(next, entries.end(), [&](const Entry& entry) { return entry.row != row; });
    for (; next != end && next->column < row; ++next) {
      const auto earlier = static_cast<size_t>(next->column);
      next->value = over(next->value, pivots[earlier]);
      for (const Entry& above : upper_parts[earlier]) {
        const auto target = std::ranges::lower_bound(next, end, above.column, {}, &Entry::column);
        if (target != end && target->column == above.column) target->value -= times(next->value, above.value);
      }
    }
    pivots.emplace_back();
    if (next != end && next->column == row) {
      pivots.back() = next->value = settle(next->value);
      ++next;
    }
    upper_parts.emplace_back(next, end);
    next = end;
  }
  return pivots;
}

void note_first(const Stored& a, const std::vector<Complex>& pivots, bool (*is_zero)(Complex),
                const ZeroPivot& zero_pivot) {
  const auto found = std::ranges::find_if(pivots, is_zero);
  *zero_pivot = found == pivots.end() ? kNoZeroPivot : (found - pivots.begin()) / a.block_rows + a.base;
}

}  // namespace

Job incomplete_lu(const Stored& a, const std::optional<Boost>& boost, const ZeroPivot& zero_pivot) {
  return pass_over({&a, &a}, {}, [=](const Member& member) {
    const double tolerance = boost ? member.scalar(boost->tolerance).real() : -1;
    const Complex boosted = boost ? member.scalar(boost->value) : 0;
    Entries entries = summed(read(member, a));
    const std::vector<Complex> pivots =
        eliminate(entries, a.rows(), [&](Complex pivot) { return std::abs(pivot) <= tolerance ? boosted : pivot; });
    note_first(
        a, pivots, [](Complex pivot) { return pivot == 0.0; }, zero_pivot);
    store_values(member, a.values, entries);
  });
}

// A Hermitian matrix is L * D * L', so Cholesky's factor is L times the root of the pivots.
Job incomplete_cholesky(const Stored& a, const ZeroPivot& zero_pivot) {
  return pass_over({&a, &a}, {}, [=](const Member& member) {
    const auto is_upper = [](const Entry& entry) { return entry.column > entry.row; };
    Entries lower = read_pattern(member, a);
    std::erase_if(lower, is_upper);
    load_values(member, a.values, lower);
    Entries entries = lower;
    for (const Entry& entry : lower) {
      if (entry.row != entry.column) entries.push_back({entry.column, entry.row, 0, std::conj(entry.value)});
    }
    entries = summed(std::move(entries));
    const std::vector<Complex> pivots = eliminate(entries, a.rows(), [](Complex pivot) { return pivot.real(); });
    note_first(
        a, pivots, [](Complex pivot) { return pivot.real() <= 0; }, zero_pivot);
    std::erase_if(entries, is_upper);
    for (Entry& entry : entries) {
      const double root = std::sqrt(pivots[static_cast<size_t>(entry.column)].real());
      entry.value = entry.row == entry.column ? root : entry.value * root;
    }
    store_values(member, a.values, entries);
  });
}

}  // namespace wg::sparse
