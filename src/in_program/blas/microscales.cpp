#include "in_program/blas/microscales.h"

#include <cmath>

#include "machine/sm/math/formats.h"

namespace wg::blas {
namespace {

// Scales lie in tiles of 128 lines by 4 blocks, which follow each other along the depth.
constexpr i64 kTileLines = 128, kTileBlocks = 4, kTileBytes = kTileLines * kTileBlocks;
constexpr Type kByte{Number::kUint8};

i64 place_in_tile(i64 line, i64 block) { return line % 32 * 16 + line % kTileLines / 32 * 4 + block % kTileBlocks; }

i64 runs_in(i64 length, i64 run) { return (length + run - 1) / run; }

// The runs that hold `count` from `first` on.
std::pair<i64, i64> runs_over(i64 first, i64 count, i64 run) {
  return {first / run, runs_in(first + count, run) - first / run};
}

double scale_of(Microscales::Format format, double byte) {
  const auto bits = static_cast<u32>(byte);
  if (format == Microscales::Format::kNvfp4) return sm::widen(sm::kE4m3, bits & 0x7f);
  return bits == 0xff ? std::numeric_limits<double>::quiet_NaN() : std::ldexp(1.0, static_cast<int>(bits) - 127);
}

// The depth runs along memory, and a byte's low half comes first.
Matrix load_fp4(const Member& member, const Operand& lines, const Tile& tile) {
  Operand pairs = lines;
  pairs.type = kByte;
  pairs.stored_rows /= 2;
  pairs.step /= 2;
  pairs.batch_step /= 2;
  const auto [first, count] = runs_over(tile.column, tile.columns, 2);
  const Matrix bytes = member.load(pairs, {tile.row, first, tile.rows, count});
  const Matrix values(tile.rows, tile.columns, false);
  values.update([&, first = first](i64 line, i64 column, Complex /*zero*/) {
    const i64 term = tile.column + column;
    return sm::widen(sm::kE2m1, static_cast<u32>(*bytes.data(line, term / 2 - first)) >> (term % 2 * 4) & 15);
  });
  return values;
}

}  // namespace

Matrix Microscales::load(const Member& member, const Operand& lines, bool is_of_b, const Tile& tile) const {
  const bool is_fp4 = format == Format::kNvfp4;
  const Matrix values = is_fp4 ? load_fp4(member, lines, tile) : member.load(lines, tile);

  const i64 block_terms = is_fp4 ? 16 : 32, tile_terms = block_terms * kTileBlocks;
  const i64 strip_bytes = runs_in(lines.columns(), tile_terms) * kTileBytes, strips = runs_in(lines.rows(), kTileLines);
  const Operand all = Operand::matrix(is_of_b ? "B's scale" : "A's scale", kByte, is_of_b ? of_b : of_a, strip_bytes,
                                      strips, strip_bytes)
                          .strided(strip_bytes * strips);
  const auto [first_tile, tiles] = runs_over(tile.column, tile.columns, tile_terms);
  const auto [first_strip, strips_used] = runs_over(tile.row, tile.rows, kTileLines);
  const Tile part{first_tile * kTileBytes, first_strip, tiles * kTileBytes, strips_used};
  const Matrix scales = member.load(all, part);
  scales.update([&](i64 /*place*/, i64 /*strip*/, Complex byte) { return scale_of(format, byte.real()); });

  values.update([&](i64 row, i64 column, Complex value) {
    const i64 line = tile.row + row, term = tile.column + column;
    const i64 place = term / tile_terms * kTileBytes + place_in_tile(line, term / block_terms);
    return value.real() * *scales.data(place - part.row, line / kTileLines - part.column);
  });
  return values;
}

}  // namespace wg::blas
