#include "machine/sm/isa/fragments.h"

#include "machine/sm/isa/modes.h"

namespace wg::sm {
namespace {

Tile::Factor element(const ElementType& type, u32 word, unsigned index, bool negated) {
  Tile::Factor factor = Tile::factor(type, word >> (index * type.bits));
  if (negated) factor.value = -factor.value;
  return factor;
}

ElementType decode_integer_element(Decoder& decoder) {
  return decoder.required<ElementType>({{"S8", {8, true}}, {"U8", {8, false}}, {"S4", {4, true}}, {"U4", {4, false}}});
}

ElementType decode_quarter_element(Decoder& decoder) {
  return {
      8, false,
      decoder.required<Format>({{"E4M3", kE4m3}, {"E5M2", kE5m2}, {"E3M2", kE3m2}, {"E2M3", kE2m3}, {"E2M1", kE2m1}})};
}

}  // namespace

// Shapes are written 16816 or 16x8x16.
void decode_shape(Decoder& decoder, MatrixShape& shape) {
  for (const auto& [prefix, rows] : {std::pair{"168", 16}, {"88", 8}, {"16x8x", 16}, {"8x8x", 8}}) {
    if (const auto depth = decoder.flag_starting(prefix)) {
      shape.rows = static_cast<u8>(rows);
      shape.depth = static_cast<u16>(parse_unsigned(*depth).value_or(0));
    }
  }
  if (shape.depth == 0) Decoder::refuse("its row does not know its shape");
}

void declare_product(Decoder& decoder, const MatrixShape& shape, Number factors, Number sums) {
  decoder.effects().arithmetic = {.kind = Computation::kProduct,
                                  .in = factors,
                                  .out = sums,
                                  .products = u32{shape.rows} * shape.columns * shape.depth,
                                  .element_bits = shape.a.bits,
                                  .is_sparse = shape.sparse};
}

void decode_matrix_types(Decoder& decoder, MatrixFamily family, MatrixShape& shape) {
  using enum Accumulation::Kind;
  if (family == MatrixFamily::kBit) {
    decoder.require("POPC");
    shape.a = shape.b = {1};
    shape.accumulation.kind = decoder.required<Accumulation::Kind>({{"AND", kAndCount}, {"XOR", kXorCount}});
  } else if (family == MatrixFamily::kInteger) {
    shape.a = decode_integer_element(decoder);
    shape.b = decode_integer_element(decoder);
    shape.accumulation.kind = decoder.flag("SAT") ? kSaturatingInteger : kInteger;
  } else {
    const bool to_half = decoder.required<bool>({{"F16", true}, {"F32", false}});
    if (family == MatrixFamily::kQuarter) {
      shape.a = decode_quarter_element(decoder);
      shape.b = decode_quarter_element(decoder);
    } else {
      shape.a = shape.b = decoder.choice<ElementType>({{"BF16", {16, false, kBf16}}, {"TF32", {32, false, kTf32}}})
                              .value_or(ElementType{16, false, kFp16});
    }
    shape.accumulation = float_accumulation(decoder.position().sm, shape.a, to_half, shape.sparse, shape.depth);
  }
  if (shape.depth > Tile::kDepth || shape.terms() * shape.a.bits % 128 != 0 || shape.a.bits != shape.b.bits) {
    Decoder::refuse("its row does not know this shape for these types");
  }
  const Number sums = shape.accumulation.to_half ? Number::kF16 : Number::kF32;
  declare_product(decoder, shape, shape.a.format ? number_of(*shape.a.format) : Number::kI32,
                  shape.a.format ? sums : Number::kI32);
}

Fragment decode_fragment(Decoder& decoder, unsigned registers) {
  const bool negated = decoder.peek().negated;
  return {decoder.in_registers(registers, /*may_be_negated=*/true), negated};
}

// A shape whose metadata fills every lane has no selector.
Sparsity decode_sparsity(Decoder& decoder) {
  return {decoder.in_registers(1), static_cast<u8>(decoder.next_is(Decoder::Kind::kNumber) ? decoder.number() & 3 : 0)};
}

u32 WarpTile::word(Row first, unsigned index, unsigned lane) const {
  return first == kZeroRow ? 0 : group_.read(static_cast<Row>(first + index))[place_ + lane];
}

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the tile is large, and is filled before it is read.
WarpTile::WarpTile(const Group& group, unsigned warp, const MatrixShape& shape, Sparsity sparsity)
    : group_(group), place_(size_t{warp} * kLanes), shape_(shape) {
  tile.rows = shape.rows;
  tile.terms = shape.terms();
  // A two-bit index places a unit: an element, but a pair of 4-bit ones or half of a 32-bit one.
  const unsigned unit_bits = std::clamp<unsigned>(shape.a.bits, 8, 16), indices = tile.terms * shape.a.bits / unit_bits;
  for (unsigned row = 0; row < tile.rows; ++row) {
    for (unsigned term = 0; term < tile.terms; ++term) {
      if (!shape.sparse) {
        tile.a_depths[row][term] = static_cast<u8>(term);
        continue;
      }
      const unsigned index = term * shape.a.bits / unit_bits, lanes_in_use = indices / 8, upper = row / 8;
      // With 16-bit units a lane describes both of its rows; with 8-bit ones, neighbouring lanes take one each.
      const unsigned holder = unit_bits == 16 ? index / 8 : index / 16 * 2 + upper;
      const unsigned shift = unit_bits == 16 ? 16 * upper + 2 * (index % 8) : 2 * (index % 16);
      const u32 metadata = word(sparsity.metadata, 0, row % 8 * 4 + (sparsity.selector * lanes_in_use + holder) % 4);
      const unsigned unit = index / 2 * 4 + ((metadata >> shift) & 3);
      tile.a_depths[row][term] = static_cast<u8>(unit * unit_bits / shape.a.bits + (shape.a.bits == 4 ? term % 2 : 0));
    }
  }
}

void WarpTile::read_a(Fragment fragment) {
  const unsigned per_word = shape_.a.per_word(), halves = tile.rows / 8;
  for (unsigned index = 0; index < shape_.a_registers(); ++index) {
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      const unsigned row = lane / 4 + 8 * (index % halves), first = (index / halves * 4 + lane % 4) * per_word;
      const u32 bits = word(fragment.first, index, lane);
      for (unsigned i = 0; i < per_word; ++i) tile.a[row][first + i] = element(shape_.a, bits, i, fragment.negated);
    }
  }
}

void WarpTile::read_b(Fragment fragment) {
  const unsigned per_word = shape_.b.per_word();
  for (unsigned index = 0; index < shape_.b_registers(); ++index) {
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      const u32 bits = word(fragment.first, index, lane);
      for (unsigned i = 0; i < per_word; ++i) {
        tile.set_b((index * 4 + lane % 4) * per_word + i, lane / 4, element(shape_.b, bits, i, fragment.negated));
      }
    }
  }
}

// A lane has two neighbouring columns of each of its rows, in two registers or as two halves.
void WarpTile::read_sums(Fragment fragment) {
  for (unsigned row = 0; row < tile.rows; ++row) {
    for (unsigned column = 0; column < Tile::kColumns; ++column) {
      const unsigned lane = row % 8 * 4 + column / 2;
      tile.sums[row][column] = shape_.accumulation.to_half
                                   ? (word(fragment.first, row / 8, lane) >> (16 * (column % 2))) & 0xffff
                                   : word(fragment.first, row / 8 * 2 + column % 2, lane);
      if (fragment.negated) tile.sums[row][column] ^= shape_.accumulation.to_half ? 0x8000 : 0x8000'0000;
    }
  }
}

void WarpTile::write_sums(Row first) const {
  for (unsigned row = 0; row < tile.rows; ++row) {
    for (unsigned column = 0; column < Tile::kColumns; column += 2) {
      const size_t place = place_ + size_t{row} % 8 * 4 + column / 2;
      const u32 left = tile.sums[row][column], right = tile.sums[row][column + 1];
      if (shape_.accumulation.to_half) {
        group_.row(static_cast<Row>(first + row / 8))[place] = left | (right << 16);
      } else {
        group_.row(static_cast<Row>(first + row / 8 * 2))[place] = left;
        group_.row(static_cast<Row>(first + row / 8 * 2 + 1))[place] = right;
      }
    }
  }
}

}  // namespace wg::sm
