// Sparse wgmma on random real values and metadata: every type, both selectors, swizzles and A from registers.
// needs: sm_90a
#include "wgmma.h"

#define SPARSE(Name, count, form, operands) WGMMA(Name, count, "sp.sync.aligned." form, operands)
SPARSE(F16, 8, "m64n16k32.f32.f16.f16", A_SHARED "%6, 0, p, 1, 1, 0, 0");
SPARSE(F16Selector1, 8, "m64n16k32.f32.f16.f16", A_SHARED "%6, 1, p, 1, 1, 0, 0");
SPARSE(HalfSums, 8, "m64n32k32.f16.f16.f16", A_SHARED "%6, 0, p, 1, 1, 0, 0");
SPARSE(Bf16, 32, "m64n64k32.f32.bf16.bf16", A_SHARED "%6, 0, p, -1, 1, 0, 0");
SPARSE(TransposeB, 32, "m64n64k32.f32.f16.f16", A_SHARED "%6, 0, p, 1, 1, 0, 1");
SPARSE(Tf32, 8, "m64n16k16.f32.tf32.tf32", A_SHARED "%6, 0, p, 1, 1");
SPARSE(Tf32Selector1, 8, "m64n16k16.f32.tf32.tf32", A_SHARED "%6, 1, p, 1, 1");
SPARSE(Fp8, 8, "m64n16k64.f32.e4m3.e5m2", A_SHARED "%6, 0, p, 1, 1");
SPARSE(S8U8, 8, "m64n16k64.s32.s8.u8", A_SHARED "%6, 0, p");
SPARSE(RegistersF16, 8, "m64n16k32.f32.f16.f16", A_REGISTERS "%6, 0, p, 1, 1, 0");
SPARSE(RegistersTf32, 8, "m64n16k16.f32.tf32.tf32", A_REGISTERS "%6, 0, p, 1, 1");
SPARSE(RegistersS8, 8, "m64n16k64.s32.s8.s8", A_REGISTERS "%6, 0, p");

Variant sparse(Element a, Element b, Element sums, int span = 0, bool transpose_b = false) {
  return {a, b, sums, {span}, {span, transpose_b}, true};
}

int main() {
  run<F16>("f16", sparse(kF16, kF16, kF32));
  run<F16Selector1>("f16_selector_1", sparse(kF16, kF16, kF32));
  run<F16>("f16_swizzle_64", sparse(kF16, kF16, kF32, 64));
  run<F16>("f16_swizzle_128", sparse(kF16, kF16, kF32, 128));
  run<TransposeB>("f16_transpose_b_swizzle_128", sparse(kF16, kF16, kF32, 128, true));
  run<HalfSums>("f16_sums_f16", sparse(kF16, kF16, kF16));
  run<Bf16>("bf16_negate_a", sparse(kBf16, kBf16, kF32));
  run<Tf32>("tf32", sparse(kF32, kF32, kF32));
  run<Tf32Selector1>("tf32_selector_1", sparse(kF32, kF32, kF32));
  run<Fp8>("e4m3_e5m2", sparse(kE4m3, kE5m2, kF32));
  run<S8U8>("s8_u8", sparse(kBits, kBits, kBits));
  run<RegistersF16>("f16_a_in_registers", sparse(kF16, kF16, kF32));
  run<RegistersTf32>("tf32_a_in_registers", sparse(kF32, kF32, kF32));
  run<RegistersS8>("s8_a_in_registers", sparse(kBits, kBits, kBits));
}
