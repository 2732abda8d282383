#include "in_program/lapack/lu.h"

#include "in_program/lapack/call.h"
#include "machine/sm/fault.h"
#include "support/text.h"

namespace wg::lapack {
namespace {

// LAPACK always pivots, so this halves the matrix and leaves the work to BLIS. A zero pivot scales nothing.
void decompose_unpivoted(const Matrix& a) {
  if (a.rows() <= 1 || a.columns() == 0) return;
  if (a.columns() == 1) {
    if (const Complex pivot = a.at(0, 0); pivot != 0.0) a.block({1, 0, a.rows() - 1, 1}).scale(blas::over(1, pivot));
    return;
  }
  const i64 half = std::min(a.rows(), a.columns()) / 2, below = a.rows() - half, beside = a.columns() - half;
  const Matrix top = a.block({0, half, half, beside}), rest = a.block({half, half, below, beside});
  decompose_unpivoted(a.block({0, 0, a.rows(), half}));
  blas::solve(a.block({0, 0, half, half}), {.has_unit_diagonal = true}, top);
  blas::multiply_add(-1, a.block({half, 0, below, half}), top, rest);
  decompose_unpivoted(rest);
}

Pivots decompose(const Matrix& a) {
  Pivots pivots = unpivoted(std::min(a.rows(), a.columns()));
  call(LAPACKE_dgetrf, LAPACKE_zgetrf, a.rows(), a.columns(), a, pivots.data());
  return pivots;
}

Matrix substituted(const Matrix& lu, const Pivots& pivots, const Matrix& b, char trans = 'N') {
  call(LAPACKE_dgetrs, LAPACKE_zgetrs, trans, lu.rows(), b.columns(), lu, pivots.data(), b);
  return b;
}

Pivots pivots_of(const Member& member, const std::optional<Operand>& stored, const Operand& lu) {
  return stored ? load_pivots(member, *stored) : unpivoted(lu.rows());
}

// LAPACK takes a negated pivot and its neighbour for a block, even beyond the matrix.
Pivots load_paired_pivots(const Member& member, const Operand& stored) {
  Pivots pivots = load_pivots(member, stored, true);
  for (size_t i = 0; i < pivots.size(); ++i) {
    if (pivots[i] > 0 || (++i < pivots.size() && pivots[i] < 0)) continue;
    throw sm::Fault(sm::Fault::Kind::kIllegalAddress, text("pivot {} is negative, and not one of a pair", i));
  }
  return pivots;
}

// The card overlooks a zero that starts a lower triangle.
i64 later_zero_pivot(const Matrix& factors, const Pivots& pivots) {
  for (i64 i = 1; i < factors.rows(); ++i) {
    if (pivots[static_cast<size_t>(i)] > 0 && factors.at(i, i) == 0.0) return i + 1;
  }
  return 0;
}

}  // namespace

Job factor_lu(const Operand& a, const std::optional<Operand>& pivots, const Batch& batch) {
  return for_each_member(batch, a, a, order_of(a) / 3, [=](const Member& member) {
    const Matrix lu = member.load(a);
    if (pivots) {
      store_pivots(member, *pivots, decompose(lu));
    } else {
      decompose_unpivoted(lu);
    }
    member.store(a, lu);
    return first_zero_on_diagonal(lu);
  });
}

Job solve_lu(const Operand& lu, const std::optional<Operand>& pivots, const Operand& b, const Batch& batch) {
  return for_each_member(batch, lu, b, order_of(lu), [=](const Member& member) {
    const Matrix factors = member.load(as_stored(lu)), x = member.load(b);
    member.store(b, substituted(factors, pivots_of(member, pivots, lu), x, trans_of(lu)));
    return 0;
  });
}

Job invert_lu(const Operand& lu, const std::optional<Operand>& pivots, const Operand& inverse, const Batch& batch) {
  return for_each_member(batch, lu, inverse, order_of(lu), [=](const Member& member) {
    const Matrix factors = member.load(lu);
    member.store(inverse, substituted(factors, pivots_of(member, pivots, lu), identity(lu.rows(), lu.type.is_complex)));
    return first_zero_on_diagonal(factors);
  });
}

Job invert(const Operand& a, const Operand& inverse, const Batch& batch) {
  return for_each_member(batch, a, inverse, order_of(a), [=](const Member& member) {
    const Matrix factors = member.load(a);
    member.store(inverse, substituted(factors, decompose(factors), identity(a.rows(), a.type.is_complex)));
    return first_zero_on_diagonal(factors);
  });
}

Job solve_system(const Operand& a, const std::optional<Operand>& pivots, const Operand& b, const Operand& x,
                 const Operand& is_singular, const Batch& batch) {
  return for_each_member(batch, b, a, order_of(a) / 3 + static_cast<double>(b.columns()), [=](const Member& member) {
    const Matrix factors = member.load(a);
    const Pivots rows = decompose(factors);
    member.store(x, substituted(factors, rows, member.load(b)));
    if (pivots) store_pivots(member, *pivots, rows);
    if (first_zero_on_diagonal(factors) != 0) {
      member.store(a, factors);
      member.store_scalar(is_singular, 1);
    }
    return 0;
  });
}

Job exchange_rows(const Operand& a, i64 first, const Operand& pivots, bool is_reversed) {
  Operand touched = a;
  touched.stored_rows = 2 * pivots.rows();
  return for_each_member({}, touched, touched, 0, [=](const Member& member) {
    const Matrix rows = member.load(pivots);
    for (i64 turn = 0; turn < rows.rows(); ++turn) {
      const i64 index = is_reversed ? rows.rows() - 1 - turn : turn;
      const i64 one = first + index, other = static_cast<i64>(*rows.data(index)) - 1;
      if (one == other) continue;
      const Matrix kept = member.load(a, {one, 0, 1, a.columns()});
      member.store(a, member.load(a, {other, 0, 1, a.columns()}), one);
      member.store(a, kept, other);
    }
    return 0;
  });
}

Job factor_symmetric(const Operand& a, const std::optional<Operand>& pivots, const Batch& batch) {
  return for_each_member(batch, a, a, order_of(a) / 3, [=](const Member& member) {
    if (!pivots) {
      const Matrix lu = member.load(a.symmetric(is_upper(a), false));
      decompose_unpivoted(lu);
      member.store(whole_of(a), lu);
      if (is_upper(a)) member.store(a, lu.transposed());
      return first_zero_on_diagonal(lu);
    }
    const Matrix factors = member.load(a);
    Pivots rows = unpivoted(a.rows());
    i64 info = call(LAPACKE_dsytrf, LAPACKE_zsytrf, uplo_of(a), a.rows(), factors, rows.data());
    if (info == 1 && !is_upper(a)) info = later_zero_pivot(factors, rows);
    member.store(a, factors);
    store_pivots(member, *pivots, rows);
    return info;
  });
}

Job solve_symmetric(const Operand& a, const std::optional<Operand>& pivots, const Operand& b, const Batch& batch) {
  return for_each_member(batch, a, b, order_of(a), [=](const Member& member) {
    const bool is_turned = !pivots && is_upper(a);
    const Matrix factors = is_turned ? member.load(a).transposed().copy() : member.load(a), x = member.load(b);
    const Pivots rows = pivots ? load_paired_pivots(member, *pivots) : unpivoted(a.rows());
    call(LAPACKE_dsytrs, LAPACKE_zsytrs, is_turned ? 'L' : uplo_of(a), a.rows(), b.columns(), factors, rows.data(), x);
    member.store(b, x);
    return 0;
  });
}

}  // namespace wg::lapack
