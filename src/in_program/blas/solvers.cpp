#include "in_program/blas/solvers.h"

namespace wg::blas {
namespace {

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
  return {batch, panels.count(), run, a.stored_elements() * static_cast<double>(b.columns()), bytes_of({&a, &b, &b}),
          a.type};
}

}  // namespace wg::blas
