// Runs two chained wgmma instructions on random operands and prints a digest of the accumulators.
#pragma once
#include <string>

#include "case.h"
#include "random_values.h"

constexpr int kSharedWords = 14 * 1024, kOffsetOfB = 16 * 1024, kSteps = 2;

// In an instruction's text, %0 and %1 are the descriptors, %2 to %5 hold A, %6 is the metadata and p is scale-d.
struct Operands {
  uint64_t a, b;
  uint32_t fragment[4], metadata, accumulate;
};

#define A_SHARED "%0, %1, "
#define A_REGISTERS "{%2, %3, %4, %5}, %1, "

#define TEXT_2 "%8, %9"
#define TEXT_4 TEXT_2 ", %10, %11"
#define TEXT_8 TEXT_4 ", %12, %13, %14, %15"
#define TEXT_12 TEXT_8 ", %16, %17, %18, %19"
#define TEXT_16 TEXT_12 ", %20, %21, %22, %23"
#define TEXT_32 TEXT_16 ", %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39"
#define TEXT_64                                                                      \
  TEXT_32                                                                            \
  ", %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55" \
  ", %56, %57, %58, %59, %60, %61, %62, %63, %64, %65, %66, %67, %68, %69, %70, %71"
#define SUMS_2(d) "+r"((d)[0]), "+r"((d)[1])
#define SUMS_4(d) SUMS_2(d), SUMS_2(d + 2)
#define SUMS_8(d) SUMS_4(d), SUMS_4(d + 4)
#define SUMS_12(d) SUMS_8(d), SUMS_4(d + 8)
#define SUMS_16(d) SUMS_8(d), SUMS_8(d + 8)
#define SUMS_32(d) SUMS_16(d), SUMS_16(d + 16)
#define SUMS_64(d) SUMS_32(d), SUMS_32(d + 32)

// Defines a type that issues one form of the instruction, with `count` accumulator registers in each thread.
#define WGMMA(Name, count, form, operands)                                                                        \
  struct Name {                                                                                                   \
    static constexpr int kRegisters = count;                                                                      \
    static __device__ __forceinline__ void issue(Operands o, uint32_t* d) {                                       \
      asm volatile("{ .reg .pred p; setp.ne.u32 p, %7, 0; wgmma.mma_async." form " {" TEXT_##count "}, " operands \
                                                                                                   "; }"          \
                   : "+l"(o.a), "+l"(o.b), "+r"(o.fragment[0]), "+r"(o.fragment[1]), "+r"(o.fragment[2]),         \
                     "+r"(o.fragment[3]), "+r"(o.metadata), "+r"(o.accumulate), SUMS_##count(d)                   \
                   :                                                                                              \
                   : "memory");                                                                                   \
    }                                                                                                             \
  }

struct Layout {
  int span = 0;  // Bytes in a swizzled row, or 0 for no swizzle.
  bool mn_major = false;

  // The descriptor of one step's tile, relative to the start of the operand.
  uint64_t descriptor(int step, int k_bytes) const {
    const uint64_t start = step * (!mn_major && span >= 2 * k_bytes ? k_bytes : 4096);
    const uint64_t leading = span == 0  ? 128
                             : mn_major ? k_bytes / 4 * 2 * span
                                        : 16,
                   stride = 8 * (span ? span : k_bytes);
    const uint64_t mode = span == 128 ? 1 : span == 64 ? 2 : span == 32 ? 3 : 0;
    return start >> 4 | (leading >> 4) << 16 | (stride >> 4) << 32 | mode << 62;
  }
};

struct Variant {
  Element a, b, sums;
  Layout a_layout = {}, b_layout = {};
  bool sparse = false, accumulate = true;
};

struct Descriptors {
  uint64_t a[kSteps], b[kSteps];
};

template <class Form>
__global__ void multiply(const uint32_t* a, const uint32_t* b, const uint32_t* metadata, Descriptors descriptors,
                         bool accumulate, uint32_t* sums) {
  extern __shared__ __align__(1024) uint32_t tiles[];
  const int t = threadIdx.x;
  for (int i = t * 4; i < kSharedWords; i += 512)
    *reinterpret_cast<uint4*>(tiles + i) = *reinterpret_cast<const uint4*>((i * 4 < kOffsetOfB ? a : b) + i);
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  const uint64_t base = (__cvta_generic_to_shared(tiles) & 0x3ffff) >> 4;
  Operands operands[kSteps];
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    const uint32_t* f = a + (step * 128 + t) * 4;
    operands[step] = {descriptors.a[step] + base,
                      descriptors.b[step] + base + kOffsetOfB / 16,
                      {f[0], f[1], f[2], f[3]},
                      metadata[step * 128 + t],
                      accumulate || step > 0};
#pragma unroll
    for (uint32_t& word : operands[step].fragment) asm volatile("" : "+r"(word)::"memory");
    asm volatile("" : "+r"(operands[step].metadata)::"memory");
  }
  uint32_t d[Form::kRegisters];
#pragma unroll
  for (int i = 0; i < Form::kRegisters; ++i) d[i] = sums[i * 128 + t];
#pragma unroll
  for (uint32_t& word : d) asm volatile("" : "+r"(word)::"memory");
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int step = 0; step < kSteps; ++step) Form::issue(operands[step], d);
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
  for (int i = 0; i < Form::kRegisters; ++i) {
    asm volatile("" : "+r"(d[i])::"memory");
    sums[i * 128 + t] = d[i];
  }
}

template <class Form>
void run(const std::string& name, const Variant& variant) {
  Rng rng(90);
  Buffer<uint32_t> a(random_words(rng, variant.a, kOffsetOfB / 4)), b(random_words(rng, variant.b, kSharedWords));
  Buffer<uint32_t> sums(random_words(rng, variant.sums, Form::kRegisters * 128));
  Buffer<uint32_t> metadata(generate<uint32_t>(kSteps * 128, [&](size_t) {
    constexpr uint32_t kPatterns[] = {0x4, 0xe, 0x8, 0x9, 0xc, 0xd};  // Only the first two are valid for tf32.
    uint32_t word = 0;
    for (int i = 0; i < 8; ++i) word = word << 4 | kPatterns[rng.below(variant.a == kF32 ? 2 : 6)];
    return word;
  }));
  Descriptors descriptors;
  for (int step = 0; step < kSteps; ++step) {
    descriptors.a[step] = variant.a_layout.descriptor(step, 32);
    descriptors.b[step] = variant.b_layout.descriptor(step, variant.sparse ? 64 : 32);
  }
  CHECK(cudaFuncSetAttribute(multiply<Form>, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedWords * 4));
  multiply<Form><<<1, 128, kSharedWords * 4>>>(a, b, metadata, descriptors, variant.accumulate, sums);
  digest(name.c_str(), sums);
}
