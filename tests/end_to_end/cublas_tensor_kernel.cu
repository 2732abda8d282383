// Multiplies with mma, in the order of the depth, and with cuBLASLt. Prints how many sums differ in any bit.
#include <cublasLt.h>

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <random>

enum Form { kHalf, kHalfSums, kBfloat, kTf32, kFp8 };
constexpr int kRows = 48, kColumns = 24, kWords = 136;  // Those of a row of A, or a column of B.

#define MMA(shape)                                                                       \
  asm("mma.sync.aligned." shape " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])                                   \
      : "r"(upper[0]), "r"(lower[0]), "r"(upper[4]), "r"(lower[4]), "r"(column[0]), "r"(column[4]))

__global__ void product(Form form, const uint32_t* a, const uint32_t* b, uint32_t* sums) {
  const int row = blockIdx.x * 16 + threadIdx.x / 4, member = threadIdx.x % 4;
  uint32_t d[4]{};
  for (int word = member; word < kWords; word += 8) {
    const uint32_t *upper = a + row * kWords + word, *lower = upper + 8 * kWords;
    const uint32_t* column = b + (blockIdx.y * 8 + threadIdx.x / 4) * kWords + word;
#if __CUDA_ARCH__ < 800
    for (int at = 0; at < 8 && form == kHalf; at += 4) {
      asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
          : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
          : "r"(upper[at]), "r"(lower[at]), "r"(column[at]));
    }
#else
    if (form == kHalf) MMA("m16n8k16.row.col.f32.f16.f16.f32");
    if (form == kBfloat) MMA("m16n8k16.row.col.f32.bf16.bf16.f32");
    if (form == kTf32) MMA("m16n8k8.row.col.f32.tf32.tf32.f32");
    if (form == kHalfSums) {
      asm("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3,%4,%5}, {%6,%7}, {%0,%1};"
          : "+r"(d[0]), "+r"(d[1])
          : "r"(upper[0]), "r"(lower[0]), "r"(upper[4]), "r"(lower[4]), "r"(column[0]), "r"(column[4]));
    }
#endif
#if __CUDA_ARCH__ >= 890
    if (form == kFp8) MMA("m16n8k32.row.col.f32.e4m3.e4m3.f32");
#endif
  }
  for (int i = 0; i < 4; ++i) {
    const int place = (blockIdx.y * 8 + member * 2 + i % 2) * kRows + row + i / 2 * 8;
    if (form == kHalfSums) reinterpret_cast<uint16_t*>(sums)[place] = d[i / 2] >> (i % 2 * 16);
    if (form != kHalfSums) sums[place] = d[i];
  }
}

struct Format {
  const char* name;
  cudaDataType type;
  int bits, exponent_bits;
  cublasComputeType_t compute = CUBLAS_COMPUTE_32F;
};
const Format kFormats[] = {{"f16", CUDA_R_16F, 16, 5},
                           {"f16-sums", CUDA_R_16F, 16, 5, CUBLAS_COMPUTE_16F},
                           {"bf16", CUDA_R_16BF, 16, 8},
                           {"tf32", CUDA_R_32F, 32, 8, CUBLAS_COMPUTE_32F_FAST_TF32},
                           {"fp8", CUDA_R_8F_E4M3, 8, 4}};

// Lines take turns: near 1, all but 2, tiny or subnormal, near 1 with a few of any bits at all, and huge.
void fill(uint32_t* words, int lines, const Format& format, std::mt19937& random) {
  const int fraction_bits = format.bits - 1 - format.exponent_bits, per_word = 32 / format.bits;
  const uint32_t one = (1 << (format.exponent_bits - 1)) - 1, fraction = (1 << fraction_bits) - 1;
  for (int i = 0; i < lines * kWords * per_word; ++i) {
    const int kind = i / (kWords * per_word) < 16 ? i / (kWords * per_word) % 2 : i / (kWords * per_word) % 5;
    const uint32_t exponent = kind == 2 ? random() % 3 : kind == 4 ? 2 * one - random() % 3 : one - random() % 6;
    uint32_t bits = random() % 2 << (format.bits - 1) | exponent << fraction_bits | (random() & fraction);
    if (kind == 1) bits = one << fraction_bits | fraction;
    if (kind == 3 && random() % 64 == 0) bits = random();
    if (format.bits == 32) bits &= ~0x1fffU;
    std::memcpy(reinterpret_cast<char*>(words) + i * format.bits / 8, &bits, format.bits / 8);
  }
}

int main(int argc, char** argv) {
  uint32_t *a, *b, *mine, *theirs;
  for (uint32_t** buffer : {&a, &b, &mine, &theirs}) cudaMallocManaged(buffer, kRows * kWords * 4);
  cublasLtHandle_t handle;
  cublasLtCreate(&handle);
  std::mt19937 random(1);
  for (int word = 1; word < argc; ++word) {
    int form = 0;
    while (std::strcmp(kFormats[form].name, argv[word]) != 0) ++form;
    const Format& format = kFormats[form];
    fill(a, kRows, format, random);
    fill(b, kColumns, format, random);
    product<<<dim3(kRows / 16, kColumns / 8), 32>>>(Form(form), a, b, mine);

    const cudaDataType sums = form == kHalfSums ? CUDA_R_16F : CUDA_R_32F;
    const uint32_t one = form == kHalfSums ? 0x3c00 : 0x3f800000, zero = 0, depth = kWords * 32 / format.bits;
    const cublasOperation_t turned = CUBLAS_OP_T;
    const int8_t fast = form == kFp8;
    cublasLtMatmulDescOpaque_t matmul;
    cublasLtMatmulDescInit(&matmul, format.compute, sums);
    cublasLtMatmulDescSetAttribute(&matmul, CUBLASLT_MATMUL_DESC_TRANSA, &turned, sizeof turned);
    cublasLtMatmulDescSetAttribute(&matmul, CUBLASLT_MATMUL_DESC_FAST_ACCUM, &fast, sizeof fast);
    cublasLtMatrixLayoutOpaque_t of_a, of_b, of_d;
    cublasLtMatrixLayoutInit(&of_a, format.type, depth, kRows, depth);
    cublasLtMatrixLayoutInit(&of_b, format.type, depth, kColumns, depth);
    cublasLtMatrixLayoutInit(&of_d, sums, kRows, kColumns, kRows);
    if (cublasLtMatmul(handle, &matmul, &one, a, &of_a, b, &of_b, &zero, theirs, &of_d, theirs, &of_d, nullptr, nullptr,
                       0, nullptr) != 0 ||
        cudaDeviceSynchronize() != cudaSuccess)
      return 1;
    int differing = 0;
    for (int i = 0; i < kRows * kColumns / (form == kHalfSums ? 2 : 1); ++i) differing += mine[i] != theirs[i];
    printf("%s %d\n", format.name, differing);
  }
}
