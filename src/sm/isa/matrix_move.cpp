// Moves of 8 x 8 matrices of 16-bit elements. Lane 4r + c holds columns 2c and 2c + 1 of row r.
#include "sm/access.h"
#include "sm/isa/modes.h"
#include "sm/isa/per_lane.h"

namespace wg::sm {
namespace {

using Matrix = std::array<std::array<u16, 8>, 8>;

Matrix transposed(const Matrix& matrix) {
  Matrix result{};
  for (size_t row = 0; row < 8; ++row) {
    for (size_t column = 0; column < 8; ++column) result[column][row] = matrix[row][column];
  }
  return result;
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
  for (const unsigned warp : SetBits(group.warps)) {
    const size_t first = size_t{warp} * kLanes;
    std::array<u8*, kLanes> rows{};
    for (size_t lane = 0; lane < size_t{8} * mode.count; ++lane) {
      rows[lane] = locate(group, request, group.address(op.address[0], first + lane), first + lane).data;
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
