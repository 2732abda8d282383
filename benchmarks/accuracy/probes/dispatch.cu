// What one kind of instruction costs a scheduler that is otherwise busy in every cycle.
#include "../kernels.h"

__constant__ uint32_t table[256];
__shared__ volatile uint32_t words_in_block[32];

// Each step is four instructions for the FMA pipe and the ALU in turn, and one of the kind that is probed.
template <class Step>
__global__ void __launch_bounds__(1024) beside(uint32_t* out, uint32_t other, Step step) {
  float reals[4];
  uint32_t words[4], own[4];
  for (int i = 0; i < 4; ++i) reals[i] = words[i] = own[i] = out[threadIdx.x + i];
#pragma unroll 1
  for (uint32_t round = 0; round < 32; ++round) {
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      asm volatile("mul.f32 %0, %0, %0;" : "+f"(reals[i % 4]));
      asm volatile("shf.l.wrap.b32 %0, %0, %0, 3;" : "+r"(words[i % 4]));
      asm volatile("mul.f32 %0, %0, %0;" : "+f"(reals[(i + 2) % 4]));
      step(own[i % 4], own[(i + 1) % 4], other + round, i);
    }
  }
  for (int i = 0; i < 4; ++i) out[threadIdx.x + i * 1024] = __float_as_uint(reals[i]) ^ words[i] ^ own[i];
}

#define PROBE(name, ...)                                                                                            \
  beside<<<1, 1024>>>(out, 0, [] __device__(uint32_t & a, uint32_t & b, uint32_t uniform, int i) { __VA_ARGS__; }); \
  launched(name)
#define UNARY(name, every, text) PROBE(name, if (i % every == 0) asm volatile(text : "+r"(a) : "r"(b)))

int main() {
  uint32_t* out = zeros<uint32_t>(1 << 16);
  PROBE("nothing", );
  UNARY("shift", 1, "shf.r.wrap.b32 %0, %0, %1, 5;");
  UNARY("multiply", 1, "mul.lo.u32 %0, %0, %1;");
  UNARY("multiply_add", 1, "mad.lo.u32 %0, %0, %1, %0;");
  UNARY("multiply_high", 2, "mul.hi.u32 %0, %0, %1;");
  UNARY("multiply_high_rarely", 8, "mul.hi.u32 %0, %0, %1;");
  PROBE("multiply_wide", if (i % 2 == 0) asm volatile("{ .reg .b64 w; mul.wide.u32 w, %0, %1; mov.b64 {%0, %1}, w; }"
                                                      : "+r"(a), "+r"(b)));
  PROBE("multiply_wide_rarely",
        if (i % 8 == 0) asm volatile("{ .reg .b64 w; mul.wide.u32 w, %0, %1; mov.b64 {%0, %1}, w; }"
                                     : "+r"(a), "+r"(b)));
  UNARY("select", 2, "{ .reg .pred p; setp.gt.u32 p, %0, %1; selp.b32 %0, %1, 7, p; }");
  PROBE("carry", if (i % 2 == 0) asm volatile("add.cc.u32 %0, %0, %1; addc.u32 %1, %1, %0;" : "+r"(a), "+r"(b)));
  UNARY("halves", 1, "fma.rn.f16x2 %0, %0, %1, %0;");
  UNARY("pack_halves", 2, "cvt.rn.f16x2.f32 %0, %0, %1;");
  UNARY("to_float", 2, "cvt.rn.f32.s32 %0, %0;");
  UNARY("to_integer", 4, "cvt.rzi.s32.f32 %0, %0;");
  UNARY("exponential", 4, "ex2.approx.ftz.f32 %0, %0;");
  UNARY("shuffle", 4, "shfl.sync.bfly.b32 %0, %0, 1, 31, -1;");
  PROBE("shared_load", if (i % 2 == 0) a = words_in_block[i]);
  PROBE("shared_store", if (i % 4 == 0) words_in_block[i] = a);
  PROBE("indexed_constant", if (i % 4 == 0) a = *(const uint32_t*)((const char*)table + a));
  PROBE("uniform_constant", if (i % 2 == 0) a = __funnelshift_l(a, table[uniform % 2 + i], 3));
  PROBE("uniform_arithmetic", if (i % 2 == 0) a = __funnelshift_l(a, uniform * (i + 3) ^ i, 3));
  PROBE("division", if (i % 8 == 0) a = a / (b | 1));
  PROBE("real_division",
        if (i % 4 == 0) a = __float_as_uint(__uint_as_float(a | 0x3f800000) / __uint_as_float(b | 0x3f800000)));
  PROBE("branch", if (i % 4 == 0 && a == 77) __nanosleep(b), a = a * a + 1, __nanosleep(a));
}
