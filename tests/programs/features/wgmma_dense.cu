// Dense wgmma on random real values: every type, several widths, swizzles, transposes, negation and scale-d.
// needs: sm_90a
#include "wgmma.h"

#define DENSE(Name, count, form, operands) WGMMA(Name, count, "sync.aligned." form, operands)
DENSE(F16N8, 4, "m64n8k16.f32.f16.f16", A_SHARED "p, 1, 1, 0, 0");
DENSE(F16N24, 12, "m64n24k16.f32.f16.f16", A_SHARED "p, 1, 1, 0, 0");
DENSE(F16N128, 64, "m64n128k16.f32.f16.f16", A_SHARED "p, 1, 1, 0, 0");
DENSE(HalfSumsN8, 2, "m64n8k16.f16.f16.f16", A_SHARED "p, 1, 1, 0, 0");
DENSE(HalfSumsN256, 64, "m64n256k16.f16.f16.f16", A_SHARED "p, 1, 1, 0, 0");
DENSE(Bf16, 16, "m64n32k16.f32.bf16.bf16", A_SHARED "p, 1, 1, 0, 0");
DENSE(Tf32, 8, "m64n16k8.f32.tf32.tf32", A_SHARED "p, 1, 1");
DENSE(E4m3, 8, "m64n16k32.f32.e4m3.e4m3", A_SHARED "p, 1, 1");
DENSE(E5m2, 8, "m64n16k32.f32.e5m2.e5m2", A_SHARED "p, 1, 1");
DENSE(E4m3E5m2, 8, "m64n16k32.f32.e4m3.e5m2", A_SHARED "p, 1, 1");
DENSE(E5m2E4m3HalfSums, 8, "m64n32k32.f16.e5m2.e4m3", A_SHARED "p, 1, 1");
DENSE(S8, 8, "m64n16k32.s32.s8.s8", A_SHARED "p");
DENSE(U8, 12, "m64n24k32.s32.u8.u8", A_SHARED "p");
DENSE(S8U8, 32, "m64n64k32.s32.s8.u8", A_SHARED "p");
DENSE(U8S8Saturating, 64, "m64n128k32.satfinite.s32.u8.s8", A_SHARED "p");
DENSE(TransposeA, 8, "m64n16k16.f32.f16.f16", A_SHARED "p, 1, 1, 1, 0");
DENSE(TransposeB, 64, "m64n128k16.f32.f16.f16", A_SHARED "p, 1, 1, 0, 1");
DENSE(TransposeBoth, 32, "m64n64k16.f32.bf16.bf16", A_SHARED "p, 1, 1, 1, 1");
DENSE(NegateA, 4, "m64n8k16.f32.f16.f16", A_SHARED "p, -1, 1, 0, 0");
DENSE(NegateB, 4, "m64n8k8.f32.tf32.tf32", A_SHARED "p, 1, -1");
DENSE(NegateBoth, 4, "m64n8k32.f32.e4m3.e4m3", A_SHARED "p, -1, -1");
DENSE(NeverAccumulate, 4, "m64n8k16.f32.f16.f16", A_SHARED "0, 1, 1, 0, 0");
DENSE(RegistersF16, 8, "m64n16k16.f32.f16.f16", A_REGISTERS "p, 1, 1, 0");
DENSE(RegistersHalfSums, 8, "m64n32k16.f16.f16.f16", A_REGISTERS "p, -1, 1, 0");
DENSE(RegistersBf16TransposeB, 32, "m64n64k16.f32.bf16.bf16", A_REGISTERS "p, 1, 1, 1");
DENSE(RegistersTf32, 8, "m64n16k8.f32.tf32.tf32", A_REGISTERS "p, 1, 1");
DENSE(RegistersE4m3, 8, "m64n16k32.f32.e4m3.e4m3", A_REGISTERS "p, 1, 1");
DENSE(RegistersS8, 8, "m64n16k32.s32.s8.s8", A_REGISTERS "p");

int main() {
  const Variant f16 = {kF16, kF16, kF32}, half_sums = {kF16, kF16, kF16}, tf32 = {kF32, kF32, kF32};
  const Variant e4m3 = {kE4m3, kE4m3, kF32}, integers = {kBits, kBits, kBits};
  run<F16N8>("f16_n8", f16);
  run<F16N24>("f16_n24", f16);
  run<F16N128>("f16_n128", f16);
  run<HalfSumsN8>("f16_sums_f16_n8", half_sums);
  run<HalfSumsN256>("f16_sums_f16_n256", half_sums);
  run<Bf16>("bf16_n32", {kBf16, kBf16, kF32});
  run<Tf32>("tf32_n16", tf32);
  run<E4m3>("e4m3_n16", e4m3);
  run<E5m2>("e5m2_n16", {kE5m2, kE5m2, kF32});
  run<E4m3E5m2>("e4m3_e5m2_n16", {kE4m3, kE5m2, kF32});
  run<E5m2E4m3HalfSums>("e5m2_e4m3_sums_f16_n32", {kE5m2, kE4m3, kF16});
  run<S8>("s8_n16", integers);
  run<U8>("u8_n24", integers);
  run<S8U8>("s8_u8_n64", integers);
  run<U8S8Saturating>("u8_s8_satfinite_n128", integers);
  run<NegateA>("f16_negate_a", f16);
  run<NegateB>("tf32_negate_b", tf32);
  run<NegateBoth>("e4m3_negate_both", e4m3);
  run<NeverAccumulate>("f16_scale_d_constant_false", f16);
  run<F16N8>("f16_scale_d_predicate_false", {kF16, kF16, kF32, {}, {}, false, false});
  run<S8>("s8_scale_d_predicate_false", {kBits, kBits, kBits, {}, {}, false, false});
  run<RegistersF16>("f16_a_in_registers", f16);
  run<RegistersHalfSums>("f16_sums_f16_negated_a_in_registers", half_sums);
  run<RegistersTf32>("tf32_a_in_registers", tf32);
  run<RegistersE4m3>("e4m3_a_in_registers", e4m3);
  run<RegistersS8>("s8_a_in_registers", integers);
  run<F16N24>("f16_a_swizzle_32_b_swizzle_128", {kF16, kF16, kF32, {32}, {128}});
  for (int span : {0, 32, 64, 128}) {
    const std::string suffix = "_swizzle_" + std::to_string(span);
    const Layout k_major = {span}, mn_major = {span, true};
    if (span) {
      run<F16N24>("f16" + suffix, {kF16, kF16, kF32, k_major, k_major});
      run<Tf32>("tf32" + suffix, {kF32, kF32, kF32, k_major, k_major});
      run<S8>("s8" + suffix, {kBits, kBits, kBits, k_major, k_major});
    }
    run<TransposeA>("f16_transpose_a" + suffix, {kF16, kF16, kF32, mn_major, k_major});
    run<TransposeB>("f16_transpose_b" + suffix, {kF16, kF16, kF32, k_major, mn_major});
    run<TransposeBoth>("bf16_transpose_both" + suffix, {kBf16, kBf16, kF32, mn_major, mn_major});
    run<RegistersBf16TransposeB>("bf16_a_in_registers_transpose_b" + suffix, {kBf16, kBf16, kF32, {}, mn_major});
  }
}
