// The layouts are those of the PTX manual and of CUTLASS's cute/atom/mma_traits_sm100_frag.hpp.
#include "machine/sm/isa/tcgen05/product.h"

#include <memory>

#include "machine/sm/isa/tcgen05/copy.h"

namespace wg::sm::tcgen05 {
namespace {

constexpr u32 kStrips = kTensorLanes / kStripLines, kMostColumns = 256;

// What sixteen lanes of tensor memory hold of D.
struct Part {
  u32 lane = 0, first_row = 0, first_column = 0;
};

// With fewer than 128 rows, D either uses half of every 32 lanes, or is folded: each run of `rows` lanes then has its
// own share of the columns.
struct Layout {
  explicit Layout(const Product& product) : columns(product.shape.columns) {
    const ProductShape& shape = product.shape;
    const bool is_folded = product.form.is_weight_stationary || (product.form.is_pair && !shape.is_sparse);
    if (shape.rows == 64 && !is_folded) {
      for (u32 i = 0; i < 4; ++i) parts.push_back({i * 32 + (product.d.lane & kStripLines), i * kStripLines, 0});
      return;
    }
    columns = shape.columns * shape.rows / kTensorLanes;
    for (u32 lane = 0; lane < kTensorLanes; lane += kStripLines)
      parts.push_back({lane, lane % shape.rows, lane / shape.rows * columns});
  }

  u32 columns;  // In each lane.
  std::vector<Part> parts;
};

struct Workspace {
  std::array<Strip, kStrips> a;
  std::array<Strip, (kMostColumns + ColumnMask::kLongestShift) / kStripLines> b;
};

// The lines of an operand in shared memory, along and across.
std::pair<u32, u32> extent_in_lines(const ProductShape& shape, const SharedMatrix& matrix, u32 count, u32 terms) {
  const u32 per_line = 8 * kLineBytes / shape.slot_bits;
  if (matrix.is_transposed()) return {low_word(divide_up(count, per_line)), terms};
  return {terms / per_line, count};
}

// Elements narrower than their slots lie together at the start of a line.
template <unsigned kBits, unsigned kPerLine>
void gather_elements(const Block& block, const SharedMatrix& matrix, u32 first, u32 count, u32 terms, Strip* strips,
                     u32 first_place) {
  const auto element = [](u128 line, u32 i) { return static_cast<u32>((line >> (i * kBits)) & low_mask(kBits)); };
  const auto at = [&](u32 index, u32 term) -> u32& {
    return strips[(first_place + index) / kStripLines].bits[term][(first_place + index) % kStripLines];
  };
  for (u32 index = 0; index < count; index += matrix.is_transposed() ? kPerLine : 1) {
    for (u32 term = 0; matrix.is_transposed() && term < terms; ++term) {
      const u128 line = matrix.line(block, (first + index) / kPerLine, term);
#pragma GCC unroll 16
      for (u32 i = 0; i < kPerLine; ++i) {
        if (index + i < count) at(index + i, term) = element(line, i);
      }
    }
    for (u32 term = 0; !matrix.is_transposed() && term < terms; term += kPerLine) {
      const u128 line = matrix.line(block, term / kPerLine, first + index);
#pragma GCC unroll 32
      for (u32 i = 0; i < kPerLine; ++i) at(index, term + i) = element(line, i);
    }
  }
}

auto gatherer_for(const ProductShape& shape, const OperandType& type) {
  switch (type.bits()) {
    case 32: return gather_elements<32, 4>;
    case 16: return gather_elements<16, 8>;
    case 8: return gather_elements<8, 16>;
    case 6: return gather_elements<6, 16>;
    default: return shape.slot_bits == 8 ? gather_elements<4, 16> : gather_elements<4, 32>;
  }
}

// In tensor memory each element has a slot of its own. FP4 lies in the middle of a byte.
void read_a(const Product& product, const TensorMemory& memory, const Part& part, Strip& strip) {
  const ProductShape& shape = product.shape;
  const u32 padding = shape.slot_bits == 8 && shape.a.bits() == 4 ? 2 : 0;
  const u32 mask = low_word(low_mask(shape.a.bits()));
  for (u32 term = 0; term < shape.terms(); ++term) {
    const u32* words = memory.column(product.a.column + term * shape.slot_bits / 32) + part.lane;
    const u32 shift = term * shape.slot_bits % 32 + padding;
    for (u32 i = 0; i < kStripLines; ++i) strip.bits[term][i] = words[i] >> shift & mask;
  }
}

u32 first_metadata_column(const Product& product) { return product.metadata.column + product.shape.metadata_column; }

// Four bits choose two of four units. A unit is an element, half of a TF32, or a pair of packed FP4. Rows of wide
// elements have half as many, so the second half of a row's lies eight lanes further on.
void read_metadata(const Product& product, const TensorMemory& memory, const Part& part, Strip& strip) {
  const ProductShape& shape = product.shape;
  const u32* words = memory.column(first_metadata_column(product)) + part.lane;
  for (u32 row = 0; row < kStripLines; ++row) {
    const auto half = [&](u32 lane) { return words[lane] >> (row / 8 * 16) & 0xffff; };
    const u64 fields =
        shape.slot_bits <= 8 ? join(words[row], words[row + kTensorLanes]) : half(row % 8) | half(row % 8 + 8) << 16;
    const auto unit = [&](u32 index) { return index / 2 * 4 + low_word(fields >> (2 * index) & 3); };
    for (u32 term = 0; term < shape.terms(); ++term) {
      const u32 depth = shape.slot_bits == 32  ? unit(2 * term) / 2
                        : shape.slot_bits == 4 ? unit(term / 2) * 2 + term % 2
                                               : unit(term);
      strip.depths[term][row] = static_cast<u8>(depth);
    }
  }
}

// Every 32 lanes hold a copy of the scales: a word for each of 32 rows or columns, and the next 32 in the next column.
// Scales that overflow a word go on after the columns of all the others.
struct ScaleLayout {
  ScaleLayout(const ProductShape& shape, const OperandType& type, Cell cell, u32 count)
      : first_column(cell.column),
        first_byte(type.scale_byte),
        scales(shape.scales),
        width(low_word(divide_up(count, kLanes))) {}

  u32 words_apart() const { return low_word(round_up(width, 4)); }
  u32 columns() const { return (first_byte + scales - 1) / 4 * words_apart() + width; }

  void read(const TensorMemory& memory, u32 lane, u32 index, Strip& strip, u32 line) const {
    for (u32 i = 0; i < scales; ++i) {
      const u32 byte = first_byte + i, column = first_column + index / kLanes + byte / 4 * words_apart();
      strip.scale_bits[i][line] =
          static_cast<u8>(memory.column(column)[lane / kLanes * kLanes + index % kLanes] >> (byte % 4 * 8));
    }
  }

  u32 first_column, first_byte, scales, width;
};

ScaleLayout scales_of_a(const Product& product) {
  return {product.shape, product.shape.a, product.a_scales, product.shape.rows};
}
ScaleLayout scales_of_b(const Product& product, const Layout& layout) {
  return {product.shape, product.shape.b, product.b_scales, layout.columns};
}

void prepare_a(const Product& product, const Block& block, const Part& part, Strip& strip) {
  const ProductShape& shape = product.shape;
  if (product.shared_a) {
    gatherer_for(shape, shape.a)(block, *product.shared_a, part.first_row, kStripLines, shape.terms(), &strip, 0);
  } else {
    read_a(product, block.tensor_memory, part, strip);
  }
  if (shape.is_sparse) read_metadata(product, block.tensor_memory, part, strip);
  for (u32 i = 0; product.form.is_scaled && i < kStripLines; ++i)
    scales_of_a(product).read(block.tensor_memory, part.lane, part.first_row + i, strip, i);
  widen_strip(shape, shape.a, shape.terms(), strip);
}

void apply_column_mask(const Product& product, Strip* strips) {
  const ColumnMask& mask = product.column_mask;
  if (mask.shift() == 0 && !mask.has_zeros()) return;
  const auto at = [&](u32 column, u32 term) -> u32& {
    return strips[column / kStripLines].bits[term][column % kStripLines];
  };
  for (u32 column = 0; column < product.shape.columns; ++column) {
    const bool is_zero = mask.is_zero(product.shape, column);
    for (u32 term = 0; term < product.shape.depth; ++term)
      at(column, term) = is_zero ? 0 : at(column + mask.shift(), term);
  }
}

void prepare_b(const Product& product, const Layout& layout, const Block& block, Strip* strips) {
  const ProductShape& shape = product.shape;
  const ScaleLayout scales = scales_of_b(product, layout);
  for (u32 column = 0; product.form.is_scaled && column < shape.columns; ++column) {
    scales.read(block.tensor_memory, column / layout.columns * shape.rows, column % layout.columns,
                strips[column / kStripLines], column % kStripLines);
  }
  for (u32 first = 0; first < shape.columns; first += kStripLines)
    widen_strip(shape, shape.b, shape.depth, strips[first / kStripLines]);
}

void prepare_sums(const Product& product, u32 columns, u32* sums) {
  if (product.accumulates && product.addend_shift == 0) return;
  const Format format = product.shape.accumulation.to_half ? kFp16 : kFp32;
  const double scale = power_of_two(-static_cast<int>(product.addend_shift));
  for (u32 column = 0; column < columns; ++column) {
    for (u32& sum : std::span(sums + size_t{column} * kTensorLanes, kStripLines))
      sum = product.accumulates ? low_word(narrow(format, widen(format, sum & low_mask(format.width())) * scale)) : 0;
  }
}

// `disabled` has a bit for each lane that keeps what it holds.
void add_part(const Product& product, const Layout& layout, const Part& part, const Strip& a, const Strip* b,
              u32 disabled, u32* sums) {
  std::vector<std::pair<u32*, u32>> kept;
  for (const unsigned lane : SetBits(disabled)) {
    for (size_t at = lane; at < size_t{layout.columns} * kTensorLanes; at += kTensorLanes)
      kept.emplace_back(sums + at, sums[at]);
  }
  prepare_sums(product, layout.columns, sums);
  const auto add = product.form.family == Family::kFp4 ? add_fp4_product : add_product;
  add(product.shape, a, b, part.first_column, layout.columns, sums);
  for (const auto& [cell, word] : kept) *cell = word;
}

}  // namespace

hooks::TensorWork Product::describe(bool lists_lines) const {
  const Layout layout(*this);
  hooks::TensorWork work{
      .blocks = static_cast<u8>(blocks.size()), .rows = shape.rows, .columns = shape.columns, .depth = shape.depth};
  const auto add = [&](CellUse use, u32 first_column, u32 columns) {
    for (const Block* block : blocks) {
      if (layout.parts.size() == kStrips) {
        work.cells.push_back({use, block->rank, first_column, columns});
        continue;
      }
      for (const Part& part : layout.parts)
        work.cells.push_back({use, block->rank, first_column, columns, part.lane, kStripLines});
    }
  };
  if (!shared_a) add(CellUse::kRead, a.column, shape.terms() * shape.slot_bits / 32);
  if (shape.is_sparse) add(CellUse::kRead, first_metadata_column(*this), shape.slot_bits <= 8 ? 2 : 1);
  if (form.is_scaled) {
    add(CellUse::kRead, a_scales.column, scales_of_a(*this).columns());
    add(CellUse::kRead, b_scales.column, scales_of_b(*this, layout).columns());
  }
  add(accumulates ? CellUse::kAccumulate : CellUse::kWrite, d.column, layout.columns);
  if (!lists_lines) return work;

  for (const Block* block : blocks) {
    if (shared_a) {
      const auto [along, across] = extent_in_lines(shape, *shared_a, shape.rows, shape.terms());
      shared_a->list_lines(*block, along, across, work.lines[0]);
    }
    const auto [along, across] =
        extent_in_lines(shape, b, shape.columns / work.blocks + column_mask.shift(), shape.depth);
    b.list_lines(*block, along, across, work.lines[1]);
  }
  return work;
}

void Product::run() const {
  thread_local const auto workspace = std::make_unique<Workspace>();
  const Layout layout(*this);
  const u32 share = shape.columns / low_word(blocks.size());
  for (u32 i = 0; i < blocks.size(); ++i)
    gatherer_for(shape, shape.b)(*blocks[i], b, 0, share + column_mask.shift(), shape.depth, workspace->b.data(),
                                 i * share);
  apply_column_mask(*this, workspace->b.data());

  for (size_t i = 0; i < blocks.size(); ++i) {
    const Block& block = *blocks[i];
    if (i == 0 || form.is_scaled) prepare_b(*this, layout, block, workspace->b.data());
    // D may lie over A, so all of A is read first.
    for (const Part& part : layout.parts) prepare_a(*this, block, part, workspace->a[part.lane / kStripLines]);
    for (const Part& part : layout.parts) {
      const u32 disabled = disabled_lanes[4 * i + part.lane / 32] >> (part.lane % 32) & 0xffff;
      add_part(*this, layout, part, workspace->a[part.lane / kStripLines], workspace->b.data(), disabled,
               block.tensor_memory.column(d.column) + part.lane);
    }
    if (shifts_a) shift_down(block.tensor_memory, a.column);
  }
}

}  // namespace wg::sm::tcgen05
