// Replays through mma.sync the dot products that Khattak and Mikaitis measured on real cards, and counts those that
// differ.
//
// Usage: replay FOLDER CARD...
// FOLDER is model_validation in github.com/north-numerical-computing/MATLAB-tensor-core, and each CARD a folder in it.
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstdio>
#include <cstring>
#include <fstream>
#include <string>
#include <vector>

enum Type { kFp16, kBf16, kTf32, kE4m3, kE5m2 };
constexpr const char* kNames[] = {"fp16", "bf16", "tf32", "E4M3", "E5M2"};

// Row 0 of A, column 0 of B, and the first elements of C and D.
struct Case {
  unsigned a[8], b[8], c, d;
};

#define TO_FP32(form)                                                                             \
  asm("mma.sync.aligned." form " {%0, %1, %2, %3}, {%4, %5, %6, %5}, {%7, %8}, {%9, %5, %5, %5};" \
      : "=r"(d[0]), "=r"(d[1]), "=r"(d[2]), "=r"(d[3])                                            \
      : "r"(a0), "r"(0), "r"(a1), "r"(b0), "r"(b1), "r"(c))
#define TO_FP16(form)                                                             \
  asm("mma.sync.aligned." form " {%0, %1}, {%2, %3, %4, %3}, {%5, %6}, {%7, %3};" \
      : "=r"(d[0]), "=r"(d[1])                                                    \
      : "r"(a0), "r"(0), "r"(a1), "r"(b0), "r"(b1), "r"(c))

template <Type kType, bool kToHalf>
__global__ void multiply(Case* cases) {
  Case& one = cases[blockIdx.x];
  const unsigned lane = threadIdx.x, c = lane == 0 ? one.c : 0;
  const auto word = [&](const unsigned* words) { return lane < 4 ? words[lane] : 0; };
  const unsigned a0 = word(one.a), a1 = word(one.a + 4), b0 = word(one.b), b1 = word(one.b + 4);
  unsigned d[4]{};
  if constexpr (kType == kFp16 && !kToHalf) TO_FP32("m16n8k16.row.col.f32.f16.f16.f32");
  if constexpr (kType == kFp16 && kToHalf) TO_FP16("m16n8k16.row.col.f16.f16.f16.f16");
  if constexpr (kType == kBf16) TO_FP32("m16n8k16.row.col.f32.bf16.bf16.f32");
  if constexpr (kType == kTf32) TO_FP32("m16n8k8.row.col.f32.tf32.tf32.f32");
#if __CUDA_ARCH__ >= 890
  if constexpr (kType == kE4m3 && !kToHalf) TO_FP32("m16n8k32.row.col.f32.e4m3.e4m3.f32");
  if constexpr (kType == kE5m2 && !kToHalf) TO_FP32("m16n8k32.row.col.f32.e5m2.e5m2.f32");
  if constexpr (kType == kE4m3 && kToHalf) TO_FP16("m16n8k32.row.col.f16.e4m3.e4m3.f16");
  if constexpr (kType == kE5m2 && kToHalf) TO_FP16("m16n8k32.row.col.f16.e5m2.e5m2.f16");
#endif
  if (lane == 0) one.d = d[0];
}

// The files hold the bits of floats.
static std::vector<unsigned> read_words(const std::string& path, int base) {
  std::vector<unsigned> words;
  std::ifstream file(path);
  for (std::string word; file >> word;) words.push_back(std::stoul(word, nullptr, base));
  return words;
}

static unsigned narrowed(Type type, unsigned bits) {
  float value = 0;
  std::memcpy(&value, &bits, 4);
  if (type == kTf32) return bits;
  if (type == kBf16) return bits >> 16;
  if (type == kFp16) return __half_as_ushort(__float2half(value));
  return __nv_cvt_float_to_fp8(value, __NV_SATFINITE, type == kE4m3 ? __NV_E4M3 : __NV_E5M2);
}

struct Tally {
  size_t cases = 0, differing = 0;
};

template <Type kType, bool kToHalf>
static void replay(const std::string& root, const std::string& card, Tally& tally) {
  const std::string type = kNames[kType];
  const auto read = [&](const char* matrix, const std::string& format, int base) {
    return read_words(root + "/" + card + "/" + type + "/" + matrix + "_" + card + "_" + format + ".txt", base);
  };
  const auto a = read("a", type, 16), b = read("b", type, 16), c = read("c", "fp32", 2);
  const auto d = read("d", kToHalf ? "fp16" : "fp32", 2);
  // Hopper's FP32 sums of FP8 were measured through wgmma, which has a narrower adder.
  if (d.empty() || (kType >= kE4m3 && !kToHalf && card[0] == 'H')) return;
  const size_t count = d.size(), depth = a.size() / count, bits = kType == kTf32 ? 32 : kType >= kE4m3 ? 8 : 16;
  if (depth == 0 || depth * bits > 256 || b.size() != a.size() || c.size() != count) {
    std::fprintf(stderr, "The files of %s/%s do not fit together.\n", card.c_str(), type.c_str());
    std::exit(2);
  }
  Case* cases = nullptr;
  cudaMallocManaged(&cases, count * sizeof(Case));
  for (size_t i = 0; i < count; ++i) {
    cases[i] = {{}, {}, kToHalf ? narrowed(kFp16, c[i]) : c[i]};
    for (size_t k = 0; k < depth; ++k) {
      cases[i].a[k * bits / 32] |= narrowed(kType, a[i * depth + k]) << (k * bits % 32);
      cases[i].b[k * bits / 32] |= narrowed(kType, b[i * depth + k]) << (k * bits % 32);
    }
  }
  multiply<kType, kToHalf><<<count, 32>>>(cases);
  if (cudaDeviceSynchronize() != cudaSuccess || cudaGetLastError() != cudaSuccess) {
    std::fputs("The kernel failed; was it compiled for this GPU?\n", stderr);
    std::exit(2);
  }
  size_t differing = 0;
  for (size_t i = 0; i < count; ++i)
    differing += kToHalf ? (cases[i].d & 0xffff) != narrowed(kFp16, d[i]) : cases[i].d != d[i];
  std::printf("%s, %s to %s: %zu of %zu differ\n", card.c_str(), type.c_str(), kToHalf ? "fp16" : "fp32", differing,
              count);
  tally = {tally.cases + count, tally.differing + differing};
  cudaFree(cases);
}

int main(int count, char** arguments) {
  Tally tally;
  for (int i = 2; i < count; ++i) {
    for (const auto one : {replay<kFp16, false>, replay<kFp16, true>, replay<kBf16, false>, replay<kTf32, false>,
                           replay<kE4m3, false>, replay<kE4m3, true>, replay<kE5m2, false>, replay<kE5m2, true>}) {
      one(arguments[1], arguments[i], tally);
    }
  }
  if (tally.cases == 0) {
    std::fputs("No dot products were found. Usage: replay FOLDER CARD...\n", stderr);
    return 2;
  }
  std::printf("In all, %zu of %zu differ.\n", tally.differing, tally.cases);
  return tally.differing != 0;
}
