// Matrix multiplication by one warp, from registers. As on the card, it does nothing unless all 32 lanes execute it.
#include "machine/sm/isa/double_mma.h"
#include "machine/sm/isa/fragments.h"
#include "machine/sm/isa/per_lane.h"
#include "machine/sm/isa/quad_pair_mma.h"
#include "machine/sm/isa/scaled_mma.h"
#include "machine/sm/isa/tensor_vectors.h"

namespace wg::sm {
namespace {

struct WarpMma {
  MatrixShape shape;
  Fragment a, b, c;
  Sparsity sparsity;
  ScaleOperands scales;
};

bool multiply_in_vectors(const WarpMma& mode, const Group& group, unsigned warp, Row out) {
  const TensorVectors& vectors = tensor_vectors();
  const MatrixShape& shape = mode.shape;
  RowFactors a;     // NOLINT(cppcoreguidelines-pro-type-member-init)
  ColumnFactors b;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  return vectors.widen_columns(shape, column_words(shape, group, warp, mode.b.first), mode.b.negated, b) &&
         vectors.widen_rows(shape, row_words(shape, group, warp, mode.a.first), mode.a.negated, a) &&
         (mode.scales.count == 0 || vectors.scale(ScaleWords(mode.scales, group, warp), shape.depth, a, b)) &&
         vectors.multiply(shape, a, b, group, warp, mode.c.first, out);
}

void multiply_matrices(const Op& op, Group& group) {
  const WarpMma& mode = *op.mode<const WarpMma*>();
  if (mode.scales.count != 0) group.launch.services->note_unconfirmed("block-scaled mma");
  const bool in_vectors = has_vector_form(mode.shape) && !mode.c.negated;
  for (const unsigned warp : SetBits(group.whole_warps)) {
    if (in_vectors && multiply_in_vectors(mode, group, warp, op.out[0])) continue;
    WarpTile registers(group, warp, mode.shape, mode.sparsity);
    registers.read_a(mode.a);
    registers.read_b(mode.b);
    registers.read_sums(mode.c);
    if (mode.scales.count != 0) apply_scales(ScaleWords(mode.scales, group, warp), mode.shape.depth, registers.tile);
    multiply(registers.tile, mode.shape.accumulation);
    registers.write_sums(op.out[0]);
  }
}

// The scales of a sparse A follow its metadata, as a pair of registers.
void decode_scale_operands(Decoder& decoder, WarpMma& mode) {
  const Row first = decoder.in_registers(mode.shape.sparse ? 2 : 1);
  mode.scales.a = mode.shape.sparse && first != kZeroRow ? static_cast<Row>(first + 1) : first;
  mode.scales.b = decoder.in_registers(1);
  mode.scales.selectors = decoder.in_registers(1);
  if (!mode.shape.sparse) return;
  mode.sparsity.metadata = first;
  if (decoder.number() != 0) Decoder::refuse("its row takes metadata from every lane");
}

template <MatrixFamily kFamily>
void decode_mma(Decoder& decoder) {
  if (kFamily == MatrixFamily::kHalf && decoder.flag("884")) return decode_quad_pair_mma(decoder);
  WarpMma mode;
  mode.shape.sparse = decoder.flag("SP");
  if (kFamily == MatrixFamily::kQuarter && decoder.flag("SF")) {
    decoder.require("E8");
    mode.scales.count = 1;
  }
  decode_shape(decoder, mode.shape);
  decode_matrix_types(decoder, kFamily, mode.shape);
  decoder.out(mode.shape.sum_registers());
  mode.a = decode_fragment(decoder, mode.shape.a_registers());
  decoder.suffix("ROW");
  mode.b = decode_fragment(decoder, mode.shape.b_registers());
  decoder.suffix("COL");
  mode.c = decode_fragment(decoder, mode.shape.sum_registers());
  if (mode.scales.count != 0) {
    decode_scale_operands(decoder, mode);
  } else if (mode.shape.sparse) {
    mode.sparsity = decode_sparsity(decoder);
  }
  decoder.run_by_pointer(multiply_matrices, mode);
}

void multiply_nibbles(const Op& op, Group& group) {
  group.launch.services->note_unconfirmed("block-scaled mma");
  for (const unsigned warp : SetBits(group.whole_warps)) multiply_fp4(*op.mode<const Fp4Product*>(), group, warp);
}

void decode_fp4_mma(Decoder& decoder) {
  WarpMma mode;
  mode.shape.sparse = decoder.flag("SP");
  decode_shape(decoder, mode.shape);
  if (mode.shape.rows != Tile::kRows || mode.shape.terms() != 64) Decoder::refuse("its row does not know its shape");
  for (const char* modifier : {"SF", "F32", "E2M1", "E2M1"}) decoder.require(modifier);
  mode.shape.a = mode.shape.b = {4, false, kE2m1};
  declare_product(decoder, mode.shape, Number::kNarrow, Number::kF32);
  mode.scales.is_ue4m3 = decoder.required<bool>({{"E8", false}, {"UE4M3", true}});
  mode.scales.count = decoder.flag("4X") ? 4 : 2;
  Fp4Product product;
  product.out = decoder.out(4);
  product.a = decoder.in_registers(mode.shape.a_registers());
  product.b = decoder.in_registers(mode.shape.b_registers());
  product.c = decoder.in_registers(4);
  decode_scale_operands(decoder, mode);
  product.scales = mode.scales;
  if (mode.shape.sparse) product.metadata = mode.sparsity.metadata;
  decoder.run_by_pointer(multiply_nibbles, product);
}

}  // namespace

Rows mma_rows() {
  return {
      {"HMMA", decode_mma<MatrixFamily::kHalf>, means::on_matrices(Pipe::kTensor), R"(
         75!: mma.sync.aligned.m16n8k8.row.col.<f32.f16.f16.f32 {#f4}|f16.f16.f16.f16 {#x2}>, {$X2}, {$X}, {$<=F4|X2>};<| /* whole */>
         80!: mma.sync.aligned.m16n8k16.row.col.<f32.f16.f16.f32 {#f4}|f16.f16.f16.f16 {#x2}>, {$X4}, {$X2}, {$<=F4|X2>};<| /* whole */>
         80!: mma.sync.aligned.m16n8k<8|16>.row.col.f32.bf16.bf16.f32 {#f4}, {$Y<=2|4>}, {$Y<=1|2>}, {$F4};<| /* whole */>
         80!: mma.sync.aligned.m16n8k<4|8>.row.col.f32.tf32.tf32.f32 {#f4}, {$F<=2|4>}, {$F<=1|2>}, {$F4};<| /* whole */>
         80!: mma.sp::ordered_metadata.sync.aligned.m16n8k<16|32>.row.col.f32.f16.f16.f32 {#f4}, {$X<=2|4>}, {$X<=2|4>}, {$F4}, $z, <0|1>;<| /* whole */>
         80!: mma.sp::ordered_metadata.sync.aligned.m16n8k<8|16>.row.col.f32.tf32.tf32.f32 {#f4}, {$F<=2|4>}, {$F<=2|4>}, {$F4}, $Z, <0|1>;<| /* whole */>
         80!: mma.sp::ordered_metadata.sync.aligned.m16n8k16.row.col.<f32.bf16.bf16.f32 {#f4}, {$Y2}, {$Y2}, {$F4}|f16.f16.f16.f16 {#x2}, {$X2}, {$X2}, {$X2}>, $z, <2|3>;<| /* whole */>
         75!: mma.sync.aligned.m8n8k4.<row|col>.<row|col>.<f32.f16.f16.f32 {#f8}|f32.f16.f16.f16 {#f8}|f16.f16.f16.f16 {#x4}>, {$X2}, {$X2}, {$<=F8|X4|X4>};<| /* whole */>)"},
      {"QMMA", decode_mma<MatrixFamily::kQuarter>, means::on_matrices(Pipe::kTensor), R"(
         89!: mma.sync.aligned.m16n8k32.row.col.f32.<e4m3|e5m2>.<e4m3|e5m2>.f32 {#f4}, {$Q4}, {$Q2}, {$F4};<| /* whole */>
         89!: mma.sync.aligned.m16n8k16.row.col.<f32.e4m3.e5m2.f32 {#f4}|f16.e4m3.e4m3.f16 {#x2}>, {$Q2}, {$Q}, {$<=F4|X2>};<| /* whole */>
         89!: mma.sp::ordered_metadata.sync.aligned.m16n8k64.row.col.f32.e4m3.e4m3.f32 {#f4}, {$Q4}, {$Q4}, {$F4}, $z, 0;<| /* whole */>
         120a: mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f32.<e3m2|e2m3|e2m1>.<e4m3|e2m1>.f32 {#f4}, {$Q4}, {$Q2}, {$F4};)"},
      {"OMMA", decode_fp4_mma, means::on_matrices(Pipe::kTensor)},
      {"IMMA", decode_mma<MatrixFamily::kInteger>, means::on_matrices(Pipe::kTensor), R"(
         mma.sync.aligned.<m8n8k16|m8n8k32>.row.col<|.satfinite>.s32.<0=s8.u8|u4.s4>.s32 {#r2}, {$R}, {$R}, {$R2};
         80: mma.sync.aligned.<m16n8k16|m16n8k32|m16n8k32|m16n8k64>.row.col<|.satfinite>.s32.<0=s8.s8|u8.s8|s4.s4|s4.u4>.s32 {#r4}, {$R<0=2|4|2|4>}, {$R<0=1|2|1|2>}, {$R4};
         80: mma.sp::ordered_metadata.sync.aligned.<m16n8k32|m16n8k64|m16n8k64|m16n8k128>.row.col.s32.<=s8.s8|u8.s8|s4.s4|s4.u4>.s32 {#r4}, {$R<=2|4|2|4>}, {$R<=2|4|2|4>}, {$R4}, $z, <=1|0|1|0>;)"},
      {"BMMA", decode_mma<MatrixFamily::kBit>, means::on_matrices(Pipe::kTensor), R"(
         mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.xor.popc {#r2}, {$R}, {$R}, {$R2};
         80: mma.sync.aligned.m16n8k<128|256>.row.col.s32.b1.b1.s32.<and|xor>.popc {#r4}, {$R<0=2|4>}, {$R<0=1|2>}, {$R4};)"},
      {"DMMA", decode_double_mma, means::on_matrices(Pipe::kTensor), R"(
         80: mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {#d2}, {$D}, {$D}, {$D2};
         80: mma.sync.aligned.m8n8k4.row.col.<rz|rm|rp>.f64.f64.f64.f64 {#d2}, {$D}, {$D}, {$D2};
         90: mma.sync.aligned.m16n8k<4|8|16>.row.col.f64.f64.f64.f64 {#d4}, {$D<=2|4|8>}, {$D<=1|2|4>}, {$D4};)"},
  };
}

}  // namespace wg::sm
