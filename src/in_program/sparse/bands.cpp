// Banded systems, through LAPACK's LU with partial pivoting.
#include "in_program/lapack/call.h"
#include "in_program/sparse/solvers.h"

namespace wg::sparse {
namespace {

// As LAPACK stores it, below room for what exchanges of rows add. The ends that lie outside the matrix are not read.
Matrix band_of(const Member& member, const std::vector<Operand>& diagonals, i64 rows) {
  const i64 width = std::ssize(diagonals) / 2;
  const Matrix band(3 * width + 1, rows, diagonals[0].type.is_complex);
  for (i64 offset = -width; const Operand& diagonal : diagonals) {
    const i64 first = std::max<i64>(-offset, 0), length = std::max<i64>(rows - std::abs(offset), 0);
    const Matrix values = member.load(diagonal, {first, 0, length, 1});
    for (i64 at = 0; at < length; ++at) band.set(2 * width - offset, first + at + offset, values.at(at, 0));
    ++offset;
  }
  return band;
}

}  // namespace

// A singular system gives NaN.
Job banded_solve(const std::vector<Operand>& diagonals, const Operand& x) {
  Job job = pass_over({}, {&x, &x}, [=](const Member& member) {
    const Matrix sides = member.load(x).copy();
    const i64 rows = x.rows(), width = std::ssize(diagonals) / 2;
    std::vector<lapack_int> pivots(static_cast<size_t>(rows));
    if (lapack::call(LAPACKE_dgbsv, LAPACKE_zgbsv, rows, width, width, sides.columns(),
                     band_of(member, diagonals, rows), pivots.data(), sides) != 0)
      sides.scale(NAN);
    member.store(x, sides);
  });
  for (const Operand& diagonal : diagonals) job.bytes += blas::bytes_of({&diagonal});
  if (x.rows() == 0 || x.columns() == 0) job.parts = 0;
  return job;
}

}  // namespace wg::sparse
