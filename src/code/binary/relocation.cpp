#include <algorithm>
#include <array>

#include "code/binary/cubin.h"
#include "support/diagnostic.h"

namespace wg::binary {
namespace {

// `width` bits of the value, from bit `from`, go to bit `to` of the word or instruction.
struct Piece {
  unsigned from = 0, width = 0, to = 0;
};

struct Layout {
  u32 type;
  unsigned bytes;
  std::array<Piece, 2> pieces;
};

constexpr std::array kLayouts{
    Layout{0x01, 4, {{{0, 32, 0}}}},                 // R_CUDA_32
    Layout{0x02, 8, {{{0, 64, 0}}}},                 // R_CUDA_64
    Layout{0x03, 4, {{{0, 32, 0}}}},                 // R_CUDA_G32
    Layout{0x04, 8, {{{0, 64, 0}}}},                 // R_CUDA_G64
    Layout{0x23, 8, {{{0, 64, 0}}}},                 // R_CUDA_FUNC_DESC_64
    Layout{0x37, 16, {{{0, 32, 32}}}},               // R_CUDA_ABS32_32
    Layout{0x38, 16, {{{0, 32, 32}}}},               // R_CUDA_ABS32_LO_32
    Layout{0x39, 16, {{{32, 32, 32}}}},              // R_CUDA_ABS32_HI_32
    Layout{0x3a, 16, {{{2, 47, 34}}}},               // R_CUDA_ABS47_34
    Layout{0x3e, 16, {{{0, 32, 32}}}},               // R_CUDA_FUNC_DESC32_LO_32
    Layout{0x3f, 16, {{{32, 32, 32}}}},              // R_CUDA_FUNC_DESC32_HI_32
    Layout{0x4a, 16, {{{0, 24, 40}}}},               // R_CUDA_ABS24_40
    Layout{0x4b, 16, {{{2, 8, 16}, {10, 47, 34}}}},  // R_CUDA_ABS55_16_34
    Layout{0x66, 8, {{{0, 64, 0}}}},                 // R_CUDA_UNIFIED
    Layout{0x70, 16, {{{0, 32, 32}}}},               // R_CUDA_UNIFIED32_LO_32
    Layout{0x71, 16, {{{32, 32, 32}}}},              // R_CUDA_UNIFIED32_HI_32
};

// R_CUDA_YIELD_OPCODE9_0 and R_CUDA_YIELD_CLEAR_PRED4_87 mark a YIELD that a driver may remove. Keeping it is right.
constexpr bool is_optional(u32 type) { return type == 0x44 || type == 0x45; }

}  // namespace

void apply_relocation(std::span<u8> section, const Relocation& relocation, u64 value) {
  if (relocation.type == 0 || is_optional(relocation.type)) return;
  const auto* layout = std::ranges::find(kLayouts, relocation.type, &Layout::type);
  if (layout == kLayouts.end()) throw not_modelled(text("cubin relocation type {:#x}", relocation.type));

  u128 word = 0;
  std::memcpy(&word, ByteReader(section, "cubin").slice(relocation.offset, layout->bytes).data(), layout->bytes);
  value += static_cast<u64>(relocation.addend);
  for (const Piece& piece : layout->pieces) {
    if (relocation.addend_in_place) value += (static_cast<u64>(word >> piece.to) & low_mask(piece.width)) << piece.from;
  }
  for (const Piece& piece : layout->pieces) {
    word &= ~(u128{low_mask(piece.width)} << piece.to);
    word |= u128{(value >> piece.from) & low_mask(piece.width)} << piece.to;
  }
  std::memcpy(&section[relocation.offset], &word, layout->bytes);
}

std::optional<u64> exchange_operand(std::span<u8, 16> instruction, u32 relocation_type, u32 number) {
  const auto* layout = std::ranges::find(kLayouts, relocation_type, &Layout::type);
  if (layout == kLayouts.end() || layout->bytes != instruction.size()) return std::nullopt;
  if (layout->pieces[0].width + layout->pieces[1].width < 32) return std::nullopt;

  auto word = load<u128>(instruction.data());
  u64 previous = 0;
  for (const Piece& piece : layout->pieces) {
    const unsigned from = piece.from % 32;  // The upper half of an address is an operand by itself.
    previous |= (static_cast<u64>(word >> piece.to) & low_mask(piece.width)) << from;
    word &= ~(u128{low_mask(piece.width)} << piece.to);
    word |= u128{(number >> from) & low_mask(piece.width)} << piece.to;
  }
  store(instruction.data(), word);
  return previous;
}

}  // namespace wg::binary
