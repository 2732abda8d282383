#include "in_program/blas/solvers.h"

#include <cmath>

#include "machine/sm/fault.h"
#include "support/text.h"

namespace wg::blas {
namespace {

constexpr Triangle kL{.is_upper = false, .has_unit_diagonal = true}, kU{.is_upper = true};

// The row that each row is exchanged with in turn, from 0.
using Pivots = std::vector<i64>;

// A job with one part for each member, which takes `depth` multiply-adds for each element of `written`.
Job for_each_member(i64 batch, const Operand& a, const Operand& written, double depth,
                    std::function<void(const Member&)> run) {
  return {batch,
          1,
          [run = std::move(run)](const Member& member, i64 /*part*/) { run(member); },
          written.stored_elements() * depth,
          bytes_of({&a, &written}),
          a.type};
}

double order_of(const Operand& a) { return static_cast<double>(a.columns()); }

i64 first_zero_on_diagonal(const Matrix& a) {
  for (i64 i = 0; i < std::min(a.rows(), a.columns()); ++i) {
    if (a.at(i, i) == 0.0) return i + 1;
  }
  return 0;
}

void store_info(const Member& member, const std::optional<Operand>& info, const Matrix& factored) {
  if (info) member.store_scalar(*info, static_cast<double>(first_zero_on_diagonal(factored)));
}

Pivots decompose_lu(const Matrix& a, bool exchanges_rows) {
  const i64 n = a.rows();
  Pivots pivots;
  for (i64 k = 0; k < n; ++k) {
    i64 best = k;
    for (i64 row = k + 1; exchanges_rows && row < n; ++row) {
      if (taxicab(a.at(row, k)) > taxicab(a.at(best, k))) best = row;
    }
    a.swap_rows(k, pivots.emplace_back(best));
    const i64 rest = n - k - 1;
    const Matrix below = a.block({k + 1, k, rest, 1});
    if (const Complex pivot = a.at(k, k); pivot != 0.0)
      below.update([&](i64 /*row*/, i64 /*column*/, Complex value) { return over(value, pivot); });
    multiply_add(-1, below, a.block({k, k + 1, 1, rest}), a.block({k + 1, k + 1, rest, rest}));
  }
  return pivots;
}

Pivots load_pivots(const Member& member, const std::optional<Operand>& stored) {
  Pivots pivots;
  if (!stored) return pivots;
  const Matrix values = member.load(*stored);
  for (i64 i = 0; i < values.rows(); ++i) {
    const auto row = static_cast<i64>(*values.data(i));
    if (row < 1 || row > values.rows()) {
      throw sm::Fault(sm::Fault::Kind::kIllegalAddress,
                      text("pivot {} names row {} of a matrix with rows 1 to {}", i + 1, row, values.rows()));
    }
    pivots.push_back(row - 1);
  }
  return pivots;
}

void substitute(const Matrix& lu, const Pivots& pivots, const Matrix& b) {
  for (i64 row = 0; row < std::ssize(pivots); ++row) b.swap_rows(row, pivots[static_cast<size_t>(row)]);
  solve(lu, kL, b);
  solve(lu, kU, b);
}

// `lu` is transposed already, so its lower triangle is U's.
void substitute_transposed(const Matrix& lu, const Pivots& pivots, const Matrix& b) {
  solve(lu, {.is_upper = false}, b);
  solve(lu, {.is_upper = true, .has_unit_diagonal = true}, b);
  for (i64 row = std::ssize(pivots); row-- > 0;) b.swap_rows(row, pivots[static_cast<size_t>(row)]);
}

Matrix inverse_of(const Matrix& lu, const Pivots& pivots) {
  const Matrix result(lu.rows(), lu.rows(), lu.is_complex());
  for (i64 i = 0; i < lu.rows(); ++i) result.set(i, i, 1);
  substitute(lu, pivots, result);
  return result;
}

// rest = (1 - conj(tau) * v * adjoint(v)) * rest, where v is `column` with a 1 in its first place.
void reflect(const Matrix& column, Complex tau, const Matrix& rest) {
  const Matrix v = column.copy(), projections(1, rest.columns(), rest.is_complex());
  v.set(0, 0, 1);
  multiply_add(1, v.copy(true).transposed(), rest, projections);
  multiply_add(-std::conj(tau), v, projections, rest);
}

// Returns the scales. The reflections are applied to `also` too.
Matrix decompose_qr(const Matrix& a, const Matrix& also) {
  const Matrix scales(std::min(a.rows(), a.columns()), 1, a.is_complex());
  for (i64 k = 0; k < scales.rows(); ++k) {
    const i64 height = a.rows() - k;
    const Matrix column = a.block({k, k, height, 1});
    const Complex head = column.at(0, 0);
    double tail = 0;
    for (i64 row = 1; row < height; ++row) tail = std::hypot(tail, std::abs(column.at(row, 0)));
    if (tail == 0 && head.imag() == 0) continue;
    const double length = -std::copysign(std::hypot(std::abs(head), tail), head.real());
    const Complex tau = (length - head) / length;
    scales.set(k, 0, tau);
    column.update(
        [&](i64 row, i64 /*column*/, Complex value) { return row == 0 ? length : over(value, head - length); });
    reflect(column, tau, a.block({k, k + 1, height, a.columns() - k - 1}));
    reflect(column, tau, also.block({k, 0, height, also.columns()}));
  }
  return scales;
}

// A block of rows at a time, so that only tiles of `a` are ever held, and none outside a band.
void substitute_blocks(const Member& member, const Operand& a, const Matrix& x) {
  const bool is_upper = (a.below <= 0) != a.is_transposed;
  const Tiling blocks({0, 0, x.rows(), x.columns()}, Tiling::kSide, x.columns());
  const auto in_turn = [&](i64 turn) { return blocks[is_upper ? blocks.count() - 1 - turn : turn]; };
  for (i64 turn = 0; turn < blocks.count(); ++turn) {
    const Tile unknown = in_turn(turn);
    for (i64 earlier = 0; earlier < turn; ++earlier) {
      const Tile known = in_turn(earlier), coupling{unknown.row, known.row, unknown.rows, known.rows};
      if (!a.is_blank(coupling)) multiply_add(-1, member.load(a, coupling), x.block(known), x.block(unknown));
    }
    solve(member.load(a, {unknown.row, unknown.row, unknown.rows, unknown.rows}), {is_upper}, x.block(unknown));
  }
}

}  // namespace

Job solve_triangular(const Operand& alpha, const Operand& a, const Operand& b, i64 batch) {
  const Tiling panels(b.whole(), b.rows(), Tiling::kSide);
  const auto run = [=](const Member& member, i64 part) {
    const Tile panel = panels[part];
    const Complex factor = member.scalar(alpha);
    if (factor == 0.0) {
      const Tiling tiles(panel);
      for (i64 index = 0; index < tiles.count(); ++index) {
        const Tile tile = tiles[index];
        member.store(b, Matrix(tile.rows, tile.columns, b.type.is_complex), tile.row, panel.column + tile.column);
      }
      return;
    }
    const Matrix x = member.load(b, panel);
    x.scale(factor);
    substitute_blocks(member, a, x);
    member.store(b, x, 0, panel.column);
  };
  return {batch, panels.count(), run, a.stored_elements() * order_of(b), bytes_of({&a, &b, &b}), a.type};
}

Job factor_lu(const Operand& a, const std::optional<Operand>& pivots, const std::optional<Operand>& info, i64 batch) {
  return for_each_member(batch, a, a, order_of(a) / 3, [=](const Member& member) {
    const Matrix lu = member.load(a), rows(a.rows(), 1, false);
    std::ranges::transform(decompose_lu(lu, pivots.has_value()), rows.data(),
                           [](i64 row) { return static_cast<double>(row + 1); });
    member.store(a, lu);
    if (pivots) member.store(*pivots, rows);
    store_info(member, info, lu);
  });
}

Job solve_lu(const Operand& lu, const std::optional<Operand>& pivots, const Operand& b, i64 batch) {
  return for_each_member(batch, lu, b, order_of(lu), [=](const Member& member) {
    const Matrix factors = member.load(lu), x = member.load(b);
    (lu.is_transposed ? substitute_transposed : substitute)(factors, load_pivots(member, pivots), x);
    member.store(b, x);
  });
}

Job invert_lu(const Operand& lu, const std::optional<Operand>& pivots, const Operand& inverse,
              const std::optional<Operand>& info, i64 batch) {
  return for_each_member(batch, lu, inverse, order_of(lu), [=](const Member& member) {
    const Matrix factors = member.load(lu);
    member.store(inverse, inverse_of(factors, load_pivots(member, pivots)));
    store_info(member, info, factors);
  });
}

Job invert(const Operand& a, const Operand& inverse, const std::optional<Operand>& info, i64 batch) {
  return for_each_member(batch, a, inverse, order_of(a), [=](const Member& member) {
    const Matrix factors = member.load(a);
    member.store(inverse, inverse_of(factors, decompose_lu(factors, true)));
    store_info(member, info, factors);
  });
}

Job factor_qr(const Operand& a, const Operand& tau, i64 batch) {
  return for_each_member(batch, a, a, order_of(a), [=](const Member& member) {
    const Matrix qr = member.load(a);
    member.store(tau, decompose_qr(qr, Matrix(a.rows(), 0, qr.is_complex())));
    member.store(a, qr);
  });
}

Job solve_least_squares(const Operand& a, const Operand& b, const std::optional<Operand>& info, i64 batch) {
  return for_each_member(batch, b, a, order_of(a) + 2 * order_of(b), [=](const Member& member) {
    const Matrix qr = member.load(a), x = member.load(b);
    decompose_qr(qr, x);
    const i64 n = qr.columns();
    if (first_zero_on_diagonal(qr) == 0) solve(qr.block({0, 0, n, n}), kU, x.block({0, 0, n, x.columns()}));
    member.store(a, qr);
    member.store(b, x);
    store_info(member, info, qr);
  });
}

}  // namespace wg::blas
