#include "in_program/blas/elementwise.h"

#include <cmath>

namespace wg::blas {
namespace {

// A job with a part for each tile of `shape`.
Job over_tiles(const Operand& shape, double bytes, std::function<void(const Member&, const Tile&)> visit) {
  const Tiling tiles(shape.whole());
  return {1,
          tiles.count(),
          [tiles, visit = std::move(visit)](const Member& member, i64 part) { visit(member, tiles[part]); },
          0,
          bytes,
          shape.type};
}

// (x, y) = (h[0] * x + h[2] * y, h[1] * x + h[3] * y).
void transform_pairs(const Member& member, const Tile& tile, const Operand& x, const Operand& y,
                     const std::array<Complex, 4>& h) {
  const Matrix xs = member.load(x, tile), ys = member.load(y, tile);
  for (i64 i = 0; i < tile.rows; ++i) {
    const Complex first = xs.at(i, 0), second = ys.at(i, 0);
    xs.set(i, 0, times(h[0], first) + times(h[2], second));
    ys.set(i, 0, times(h[1], first) + times(h[3], second));
  }
  member.store(x, xs, tile.row);
  member.store(y, ys, tile.row);
}

// Long double has the range for the square of any FP64.
double reduced(const Member& member, Reduction reduction, const Operand& x) {
  const Tiling tiles(x.whole());
  long double sum = 0;
  double extreme = 0;
  i64 position = 0;
  for (i64 index = 0; index < tiles.count(); ++index) {
    const Tile tile = tiles[index];
    const Matrix values = member.load(x, tile);
    for (i64 i = 0; i < tile.rows; ++i) {
      const Complex value = values.at(i, 0);
      const double size = taxicab(value);
      const long double real = value.real(), imaginary = value.imag();
      sum += reduction == Reduction::kNorm ? real * real + imaginary * imaginary : size;
      if (position == 0 || (reduction == Reduction::kPositionOfLargest ? size > extreme : size < extreme)) {
        extreme = size;
        position = tile.row + i + 1;
      }
    }
  }
  if (reduction == Reduction::kNorm) return static_cast<double>(std::sqrt(sum));
  return reduction == Reduction::kSumOfSizes ? static_cast<double>(sum) : static_cast<double>(position);
}

}  // namespace

Job add(const std::vector<Scaled>& terms, const Operand& sum, i64 batch) {
  double bytes = bytes_of({&sum});
  for (const Scaled& term : terms) bytes += bytes_of({&term.operand});
  Job job = over_tiles(sum, bytes, [=](const Member& member, const Tile& tile) {
    if (sum.is_blank(tile)) return;
    const Matrix total(tile.rows, tile.columns, sum.type.is_complex);
    bool is_first = true;  // It is not added to zero, so that -0 stays.
    for (const Scaled& term : terms) {
      const Complex factor = member.scalar(term.factor);
      if (factor == 0.0) continue;
      const Matrix values = member.load(term.operand, tile);
      total.update([&](i64 row, i64 column, Complex before) {
        const Complex scaled = times(factor, values.at(row, column));
        return is_first ? scaled : before + scaled;
      });
      is_first = false;
    }
    member.store(sum, total, tile.row, tile.column);
  });
  job.batch = batch;
  return job;
}

Job scale(const Operand& factor, const Operand& x) {
  return over_tiles(x, bytes_of({&x, &x}), [=](const Member& member, const Tile& tile) {
    const Matrix values = member.load(x, tile);
    values.scale(member.scalar(factor));
    member.store(x, values, tile.row, tile.column);
  });
}

Job scale_rows(const Operand& x, const Operand& a, const Operand& result) {
  return over_tiles(result, bytes_of({&x, &a, &result}), [=](const Member& member, const Tile& tile) {
    const Matrix factors = member.load(x, {tile.row, 0, tile.rows, 1}), values = member.load(a, tile);
    values.update([&](i64 row, i64 /*column*/, Complex value) { return times(factors.at(row, 0), value); });
    member.store(result, values, tile.row, tile.column);
  });
}

Job copy(const Operand& x, const Operand& y) {
  return over_tiles(y, bytes_of({&x, &y}), [=](const Member& member, const Tile& tile) {
    member.store_bits(y, tile.row, member.load_bits(x, tile.row, tile.rows));
  });
}

Job exchange(const Operand& x, const Operand& y) {
  return over_tiles(y, 2 * bytes_of({&x, &y}), [=](const Member& member, const Tile& tile) {
    const std::vector<u8> of_x = member.load_bits(x, tile.row, tile.rows);
    member.store_bits(x, tile.row, member.load_bits(y, tile.row, tile.rows));
    member.store_bits(y, tile.row, of_x);
  });
}

Job rotate(const Operand& x, const Operand& y, const Operand& cosine, const Operand& sine) {
  return over_tiles(x, 2 * bytes_of({&x, &y}), [=](const Member& member, const Tile& tile) {
    const Complex c = member.scalar(cosine).real(), s = member.scalar(sine);
    transform_pairs(member, tile, x, y, {c, -std::conj(s), s, c});
  });
}

Job rotate_modified(const Operand& x, const Operand& y, const Operand& parameters) {
  return over_tiles(x, 2 * bytes_of({&x, &y}), [=](const Member& member, const Tile& tile) {
    const auto given = [&](i64 index) { return member.load(parameters, {index, 0, 1, 1}).at(0, 0); };
    const double flag = given(0).real();
    if (flag == -2) return;
    transform_pairs(
        member, tile, x, y,
        {flag == 0 ? 1 : given(1), flag > 0 ? -1 : given(2), flag > 0 ? 1 : given(3), flag == 0 ? 1 : given(4)});
  });
}

Job find_rotation(const Operand& a, const Operand& b, const Operand& cosine, const Operand& sine) {
  return over_tiles(a, 0, [=](const Member& member, const Tile& /*tile*/) {
    const Complex first = member.scalar(a), second = member.scalar(b);
    const double length = std::hypot(std::abs(first), std::abs(second));
    const bool first_leads = a.type.is_complex || std::abs(first) > std::abs(second);
    const Complex leader = first_leads && first != 0.0 ? first : second;
    const Complex r = length == 0 ? 0 : leader / std::abs(leader) * length;
    const double c = length == 0 ? 1 : over(first, r).real();
    const Complex s = length == 0 ? 0 : std::conj(over(second, r));
    member.store_scalar(a, r);
    member.store_scalar(cosine, c);
    member.store_scalar(sine, s);
    if (!a.type.is_complex) member.store_scalar(b, first_leads || length == 0 ? s : c != 0 ? 1 / c : 1);
  });
}

Job reduce(Reduction reduction, const Operand& x, const Operand& result) {
  return over_tiles(result, bytes_of({&x}), [=](const Member& member, const Tile& /*tile*/) {
    member.store_scalar(result, reduced(member, reduction, x));
  });
}

}  // namespace wg::blas
