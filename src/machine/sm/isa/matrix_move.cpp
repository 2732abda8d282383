// Moves of matrices whose rows are 16 bytes. Unless it is transposed, lane 4r + c holds word c of row r.
// As on the card, they do nothing unless all 32 lanes execute them.
#include "code/sass/queries.h"
#include "machine/sm/isa/addresses.h"
#include "machine/sm/isa/modes.h"
#include "machine/sm/isa/per_lane.h"

namespace wg::sm {
namespace {

using Line = u16 __attribute__((vector_size(16)));
using Matrix = std::array<Line, 8>;

// Interleaving the upper half of the lines with the lower half, three times, transposes them.
Matrix transposed(Matrix matrix) {
#pragma GCC unroll 3
  for (int round = 0; round < 3; ++round) {
    const Matrix before = matrix;
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) {
      matrix[2 * i] = __builtin_shufflevector(before[i], before[i + 4], 0, 8, 1, 9, 2, 10, 3, 11);
      matrix[2 * i + 1] = __builtin_shufflevector(before[i], before[i + 4], 4, 12, 5, 13, 6, 14, 7, 15);
    }
  }
  return matrix;
}

struct MatrixMove {
  unsigned count;
  bool transposes;
};

// Lanes 8m to 8m + 7 give the addresses of the rows of matrix m.
template <bool kStore>
void move_matrices(const Op& op, Group& group) {
  const auto mode = op.mode<MatrixMove>();
  const LaneAccess access{Space::kShared, kStore ? AccessKind::kStore : AccessKind::kLoad, 16};
  const Windows windows(group, access, op.address[0]);
  for (const unsigned warp : SetBits(group.whole_warps)) {
    const size_t first = size_t{warp} * kLanes;
    const Window window = windows.of(warp);
    std::array<u8*, kLanes> rows;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (size_t lane = 0; lane < size_t{8} * mode.count; ++lane) {
      rows[lane] = window.origin != 0
                       ? window.at(first + lane)
                       : locate(group, access, group.address(op.address[0], first + lane), first + lane).data;
    }
    for (unsigned index = 0; index < mode.count; ++index) {
      u32* registers = group.row(static_cast<Row>(op.out[0] + index)) + first;
      auto matrix = load<Matrix>(registers);
      for (size_t row = 0; !kStore && row < 8; ++row) std::memcpy(&matrix[row], rows[size_t{8} * index + row], 16);
      if (mode.transposes) matrix = transposed(matrix);
      for (size_t row = 0; kStore && row < 8; ++row) store(rows[size_t{8} * index + row], matrix[row]);
      if (!kStore) store(registers, matrix);
    }
  }
}

// Blackwell's matrices have sixteen elements to a row, which are bytes in registers.
struct ByteMatrixMove {
  unsigned count;  // Of registers, and so of groups of eight rows.
  bool transposes;
  unsigned element_bits;  // In memory, where narrower ones are packed at the start of their row.
};

u8* row_of_lane(const Op& op, const Group& group, AccessKind kind, size_t place) {
  return locate(group, {Space::kShared, kind, 16}, group.address(op.address[0], place), place).data;
}

// Transposed, a matrix has sixteen rows and two registers. Lane 4g + c gets rows 4c to 4c + 3 of columns g and g + 8.
void load_byte_matrices(const Op& op, Group& group) {
  const auto mode = op.mode<ByteMatrixMove>();
  for (const unsigned warp : SetBits(group.whole_warps)) {
    const size_t first = size_t{warp} * kLanes;
    std::array<u128, kLanes> rows{};
    for (size_t row = 0; row < size_t{8} * mode.count; ++row)
      rows[row] = load<u128>(row_of_lane(op, group, AccessKind::kLoad, first + row));
    for (unsigned index = 0; index < mode.count; ++index) {
      for (unsigned lane = 0; lane < kLanes; ++lane) {
        u32 word = 0;
        for (unsigned byte = 0; byte < 4; ++byte) {
          const unsigned along = lane % 4 * 4 + byte;
          const unsigned row = mode.transposes ? index / 2 * 16 + along : index * 8 + lane / 4;
          const unsigned column = mode.transposes ? index % 2 * 8 + lane / 4 : along;
          const auto element = static_cast<u32>(rows[row] >> (column * mode.element_bits));
          word |= low_word(element & low_mask(mode.element_bits)) << (8 * byte);
        }
        group.row(static_cast<Row>(op.out[0] + index))[first + lane] = word;
      }
    }
  }
}

// Always transposed. Lane 4g + c gives rows 2c and 2c + 1 of column g, and then of column g + 8.
void store_byte_matrices(const Op& op, Group& group) {
  for (const unsigned warp : SetBits(group.whole_warps)) {
    const size_t first = size_t{warp} * kLanes;
    for (unsigned row = 0; row < 8 * op.mode<ByteMatrixMove>().count; ++row) {
      u8* memory = row_of_lane(op, group, AccessKind::kStore, first + row);
      const u32* words = group.read(static_cast<Row>(op.out[0] + row / 8)) + first;
      for (unsigned column = 0; column < 16; ++column) {
        const unsigned lane = column % 8 * 4 + row % 8 / 2, byte = column / 8 * 2 + row % 2;
        memory[column] = static_cast<u8>(words[lane] >> (8 * byte));
      }
    }
  }
}

template <bool kStore>
void decode_matrix_operands(Decoder& decoder, unsigned registers) {
  if (registers > 4) Decoder::refuse("it moves more rows than a warp has lanes");
  if (!kStore) decoder.out(registers);
  decoder.address(false, {Space::kShared, kStore ? AccessKind::kStore : AccessKind::kLoad, 16});
  if (kStore) decoder.op().out[0] = decoder.in_registers(registers);
}

template <bool kStore>
void decode_move_matrices(Decoder& decoder) {
  // In registers of each lane. A matrix of 16 by 16 bytes takes two.
  const unsigned matrices = decoder.choice<unsigned>({{"2", 2}, {"4", 4}}).value_or(1);
  const unsigned count = has_modifier(decoder.instruction(), "MT1616") ? 2 * matrices : matrices;
  decoder.effects().memory.matrices = static_cast<u8>(count);
  if (decoder.flag("16")) {
    decode_matrix_operands<kStore>(decoder, count);
    const bool transposes = decoder.required<bool>({{"M88", false}, {"MT88", true}});
    decoder.effects().memory.is_transposed = transposes;
    return decoder.run(move_matrices<kStore>, MatrixMove{count, transposes});
  }
  ByteMatrixMove mode{count, true, 8};
  if (kStore) {
    decoder.require("8");
    decoder.require("MT168");
  } else {
    mode.element_bits = decoder.required<unsigned>({{"8", 8}, {"U6x16P32TO8", 6}, {"U4x16P64TO8", 4}});
    mode.transposes = decoder.required<bool>({{"M816", false}, {"MT1616", true}});
  }
  decode_matrix_operands<kStore>(decoder, count);
  decoder.run(kStore ? store_byte_matrices : load_byte_matrices, mode);
}

void transpose(const Op& op, Group& group) {
  for (const unsigned warp : SetBits(group.whole_warps)) {
    const size_t first = size_t{warp} * kLanes;
    store(group.row(op.out[0]) + first, transposed(load<Matrix>(group.row(op.mode<Row>()) + first)));
  }
}

// Widens 8 x 32 nibbles to bytes, each in the layout of a matrix product's operand. Blackwell has no 4-bit products.
void widen_nibbles(const Op& op, Group& group) {
  for (const unsigned warp : SetBits(group.whole_warps)) {
    const size_t first = size_t{warp} * kLanes;
    const auto source = load<std::array<u32, kLanes>>(group.row(op.mode<Row>()) + first);
    for (unsigned index = 0; index < 2; ++index) {
      for (unsigned lane = 0; lane < kLanes; ++lane) {
        const u32 nibbles = source[lane / 4 * 4 + 2 * index + lane % 4 / 2] >> (16 * (lane % 2));
        u32 bytes = 0;
        for (unsigned i = 0; i < 4; ++i) bytes |= ((nibbles >> (4 * i)) & 15) << (8 * i);
        group.row(static_cast<Row>(op.out[0] + index))[first + lane] = bytes;
      }
    }
  }
}

void decode_register_move(Decoder& decoder) {
  const bool widens = decoder.required<bool>({{"16", false}, {"U4TO8", true}});
  decoder.require(widens ? "M832" : "MT88");
  decoder.out(widens ? 2 : 1);
  decoder.run(widens ? widen_nibbles : transpose, decoder.in_registers(1));
}

}  // namespace

Rows matrix_move_rows() {
  return {
      {"LDSM", decode_move_matrices<false>, means::access(Pipe::kSharedQueue, MemoryUse::Kind::kMatrices), R"(
         bar.sync 0; ldmatrix.sync.aligned.m8n8.x<1|2|4><|.trans>.shared.b16 {#r<0=1|2|4>}, [$m];
         100: bar.sync 0; ldmatrix.sync.aligned.m16n16.x<1|2>.trans.shared.<b8|b8x16.b4x16_p64> {#r<0=2|4>}, [$m];
         100: bar.sync 0; ldmatrix.sync.aligned.m8n16.x<1|4>.shared.b8x16.b6x16_p32 {#r<0=1|4>}, [$m];)"},
      {"STSM", decode_move_matrices<true>, means::access(Pipe::kSharedQueue, MemoryUse::Kind::kMatrices), R"(
         90: bar.sync 0; stmatrix.sync.aligned.m8n8.x<1|2|4><|.trans>.shared.b16 [$m], {$R<0=1|2|4>}; bar.sync 0;
         100: bar.sync 0; stmatrix.sync.aligned.m16n8.x<1|4>.trans.shared.b8 [$m], {$R<0=1|4>}; bar.sync 0;)"},
      {"MOVM", decode_register_move, means::on_matrices(Pipe::kSharedQueue),
       "movmatrix.sync.aligned.m8n8.trans.b16 #r, $R;"},
  };
}

}  // namespace wg::sm
