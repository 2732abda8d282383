// Tensor-core sums near the least subnormal number, where the smallest exponent that terms align to decides the result.
// needs: sm_90a
#include "wgmma.h"

constexpr int kWarps = 16;
constexpr uint32_t kMetadata = 0x4ee44e4e;  // Keeps even depths even.

// Defines a type that issues one form of mma. %0 to %3 are the sums, %4 to %7 hold A, %8 to %11 hold B, and %12 is the
// metadata.
#define MMA(Name, text)                                                                                              \
  struct Name {                                                                                                      \
    static __device__ void issue(uint32_t* d, const uint32_t* a, const uint32_t* b) {                                \
      asm(text                                                                                                       \
          : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])                                                           \
          : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]), "r"(b[2]), "r"(b[3]), "r"(kMetadata)); \
    }                                                                                                                \
  }
#define DENSE "mma.sync.aligned."
#define SPARSE "mma.sp::ordered_metadata.sync.aligned."
#define HALVES "{%0, %1}"
#define FLOATS "{%0, %1, %2, %3}"
MMA(HalfK8, DENSE "m16n8k8.row.col.f16.f16.f16.f16 " HALVES ", {%4, %5}, {%8}, " HALVES ";");
MMA(HalfK16, DENSE "m16n8k16.row.col.f16.f16.f16.f16 " HALVES ", {%4, %5, %6, %7}, {%8, %9}, " HALVES ";");
MMA(HalfSparse,
    SPARSE "m16n8k32.row.col.f16.f16.f16.f16 " HALVES ", {%4, %5, %6, %7}, {%8, %9, %10, %11}, " HALVES ", %12, 0;");
MMA(HalfQuadPairs, DENSE "m8n8k4.row.col.f16.f16.f16.f16 " FLOATS ", {%4, %5}, {%8, %9}, " FLOATS ";");
MMA(HalfToFloat, DENSE "m16n8k16.row.col.f32.f16.f16.f32 " FLOATS ", {%4, %5, %6, %7}, {%8, %9}, " FLOATS ";");
MMA(Bf16K8, DENSE "m16n8k8.row.col.f32.bf16.bf16.f32 " FLOATS ", {%4, %5}, {%8}, " FLOATS ";");
MMA(Bf16K16, DENSE "m16n8k16.row.col.f32.bf16.bf16.f32 " FLOATS ", {%4, %5, %6, %7}, {%8, %9}, " FLOATS ";");
MMA(Bf16Sparse,
    SPARSE "m16n8k32.row.col.f32.bf16.bf16.f32 " FLOATS ", {%4, %5, %6, %7}, {%8, %9, %10, %11}, " FLOATS ", %12, 0;");
MMA(Tf32K4, DENSE "m16n8k4.row.col.f32.tf32.tf32.f32 " FLOATS ", {%4, %5}, {%8}, " FLOATS ";");
MMA(Tf32K8, DENSE "m16n8k8.row.col.f32.tf32.tf32.f32 " FLOATS ", {%4, %5, %6, %7}, {%8, %9}, " FLOATS ";");

WGMMA(GroupHalf, 16, "sync.aligned.m64n64k16.f16.f16.f16", A_SHARED "p, 1, 1, 0, 0");
WGMMA(GroupHalfSparse, 16, "sp.sync.aligned.m64n64k32.f16.f16.f16", A_SHARED "%6, 0, p, 1, 1, 0, 0");
WGMMA(GroupHalfToFloat, 16, "sync.aligned.m64n32k16.f32.f16.f16", A_SHARED "p, 1, 1, 0, 0");
WGMMA(GroupBf16, 16, "sync.aligned.m64n32k16.f32.bf16.bf16", A_SHARED "p, 1, 1, 0, 0");
WGMMA(GroupTf32, 16, "sync.aligned.m64n32k8.f32.tf32.tf32", A_SHARED "p, 1, 1");

template <class Form>
__global__ void multiply_in_warps(const uint32_t* all_a, const uint32_t* all_b, uint32_t* sums) {
  uint32_t a[4], b[4], d[4];
  for (int i = 0; i < 4; ++i) {
    const int at = i * blockDim.x + threadIdx.x;
    a[i] = all_a[at], b[i] = all_b[at], d[i] = sums[at];
  }
  Form::issue(d, a, b);
  for (int i = 0; i < 4; ++i) sums[i * blockDim.x + threadIdx.x] = d[i];
}

template <class Form>
void run_in_warps(const char* name, Element factors, Element sum) {
  Rng rng(21);
  constexpr size_t kWords = 4 * 32 * kWarps;
  Buffer<uint32_t> a(random_words(rng, factors, kWords)), b(random_words(rng, factors, kWords));
  Buffer<uint32_t> sums(random_words(rng, sum, kWords));
  multiply_in_warps<Form><<<1, 32 * kWarps>>>(a, b, sums);
  digest(name, sums);
}

int main() {
  run_in_warps<HalfK8>("f16_k8", kTinyF16, kTinyF16Sum);
  run_in_warps<HalfK16>("f16_k16", kTinyF16, kTinyF16Sum);
  run_in_warps<HalfSparse>("f16_sparse", kTinyF16, kTinyF16Sum);
  run_in_warps<HalfQuadPairs>("f16_quad_pairs", kTinyF16, kTinyF16Sum);
  run_in_warps<HalfToFloat>("f16_sums_f32", kTinyF16, kTinyF32Sum);
  run_in_warps<Bf16K8>("bf16_k8", kTinyBf16, kTinyF32Sum);
  run_in_warps<Bf16K16>("bf16_k16", kTinyBf16, kTinyF32Sum);
  run_in_warps<Bf16Sparse>("bf16_sparse", kTinyBf16, kTinyF32Sum);
  run_in_warps<Tf32K4>("tf32_k4", kTinyTf32, kTinyF32Sum);
  run_in_warps<Tf32K8>("tf32_k8", kTinyTf32, kTinyF32Sum);
  run<GroupHalf>("warpgroup_f16", {kTinyF16, kTinyF16, kTinyF16Sum});
  run<GroupHalfSparse>("warpgroup_f16_sparse", {kTinyF16, kTinyF16, kTinyF16Sum, {}, {}, true});
  run<GroupHalfToFloat>("warpgroup_f16_sums_f32", {kTinyF16, kTinyF16, kTinyF32Sum});
  run<GroupBf16>("warpgroup_bf16", {kTinyBf16, kTinyBf16, kTinyF32Sum});
  run<GroupTf32>("warpgroup_tf32", {kTinyTf32, kTinyTf32, kTinyF32Sum});
}
