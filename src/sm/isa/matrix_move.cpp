// Moves of 8 x 8 matrices of 16-bit elements. Lane 4r + c holds columns 2c and 2c + 1 of row r.
#include "sm/isa/addresses.h"
#include "sm/isa/modes.h"
#include "sm/isa/per_lane.h"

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
  const Request request{Space::kShared, kStore ? AccessKind::kStore : AccessKind::kLoad, 16};
  const Windows windows(group, request, op.address[0]);
  for (const unsigned warp : SetBits(group.warps)) {
    const size_t first = size_t{warp} * kLanes;
    const Window window = group.lanes[warp] == kAllLanes ? windows.of(warp) : Window{};
    std::array<u8*, kLanes> rows;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (size_t lane = 0; lane < size_t{8} * mode.count; ++lane) {
      rows[lane] = window.origin != 0
                       ? window.at(first + lane)
                       : locate(group, request, group.address(op.address[0], first + lane), first + lane).data;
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

template <bool kStore>
void decode_move_matrices(Decoder& decoder) {
  decoder.require("16");
  const MatrixMove mode{decoder.choice<unsigned>({{"2", 2}, {"4", 4}}).value_or(1),
                        decoder.required<bool>({{"M88", false}, {"MT88", true}})};
  if (!kStore) decoder.out(mode.count);
  decoder.address(false, {Space::kShared, kStore ? AccessKind::kStore : AccessKind::kLoad, 16});
  if (kStore) decoder.op().out[0] = decoder.in_registers(mode.count);
  decoder.run(move_matrices<kStore>, mode);
}

void transpose(const Op& op, Group& group) {
  for (const unsigned warp : SetBits(group.warps)) {
    const size_t first = size_t{warp} * kLanes;
    store(group.row(op.out[0]) + first, transposed(load<Matrix>(group.row(op.mode<Row>()) + first)));
  }
}

// Widens 8 x 32 nibbles to bytes, each in the layout of a matrix product's operand. Blackwell has no 4-bit products.
void widen_nibbles(const Op& op, Group& group) {
  for (const unsigned warp : SetBits(group.warps)) {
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
      {"LDSM", decode_move_matrices<false>,
       "bar.sync 0; ldmatrix.sync.aligned.m8n8.x<1|2|4><|.trans>.shared.b16 {#r<0=1|2|4>}, [$m];"},
      {"STSM", decode_move_matrices<true>,
       "90: bar.sync 0; stmatrix.sync.aligned.m8n8.x<1|2|4><|.trans>.shared.b16 [$m], {$R<0=1|2|4>}; bar.sync 0;"},
      {"MOVM", decode_register_move, "movmatrix.sync.aligned.m8n8.trans.b16 #r, $R;"},
  };
}

}  // namespace wg::sm
