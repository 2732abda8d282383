// Products of half-precision matrices on the tensor cores: C = A * transposed B. The plain loop is given floats.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

#include "race.h"

constexpr int kSide = 256;

// Four warps make 64 x 64 results, from tiles that are copied to shared memory.
__global__ void hmma(const __half* a, const __half* b, float* c) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) __half tile_a[64][40], tile_b[64][40];
  const int top = blockIdx.y * 64, left = blockIdx.x * 64, warp = threadIdx.x / 32;
  fragment<accumulator, 16, 16, 16, float> sums[4];
  for (auto& sum : sums) fill_fragment(sum, 0);
  for (int base = 0; base < kSide; base += 32) {
    for (int row = threadIdx.x / 4, k = threadIdx.x % 4 * 8; row < 64; row += 32) {
      __pipeline_memcpy_async(&tile_a[row][k], &a[(top + row) * kSide + base + k], 16);
      __pipeline_memcpy_async(&tile_b[row][k], &b[(left + row) * kSide + base + k], 16);
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    for (int k = 0; k < 32; k += 16) {
      fragment<matrix_a, 16, 16, 16, __half, row_major> x;
      fragment<matrix_b, 16, 16, 16, __half, col_major> y;
      load_matrix_sync(x, &tile_a[warp * 16][k], 40);
      for (int i = 0; i < 4; ++i) {
        load_matrix_sync(y, &tile_b[i * 16][k], 40);
        mma_sync(sums[i], x, y, sums[i]);
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < 4; ++i)
    store_matrix_sync(&c[(top + warp * 16) * kSide + left + i * 16], sums[i], kSide, mem_row_major);
}

// A warpgroup makes 64 x 32 results. A tile is eight-row blocks of 16-byte lines, with no swizzle.
__global__ void wgmma(const __half* a, const __half* b, float* c) {
  __shared__ __align__(128) uint4 tile_a[8][2][8], tile_b[4][2][8];
  const int top = blockIdx.y * 64, left = blockIdx.x * 32, t = threadIdx.x, row = t / 2;
  const auto descriptor = [](const void* tile) {
    return __cvta_generic_to_shared(tile) >> 4 | 8ull << 16 | 16ull << 32;
  };
  float d[16] = {};
  for (int k = t % 2 * 8; k < kSide; k += 16) {
    tile_a[row / 8][t % 2][row % 8] = *reinterpret_cast<const uint4*>(&a[(top + row) * kSide + k]);
    if (row < 32) tile_b[row / 8][t % 2][row % 8] = *reinterpret_cast<const uint4*>(&b[(left + row) * kSide + k]);
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    asm volatile(
        "wgmma.fence.sync.aligned;"
        "wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16"
        " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15}, %16, %17, 1, 1, 1, 0, 0;"
        "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]), "+f"(d[6]), "+f"(d[7]), "+f"(d[8]),
          "+f"(d[9]), "+f"(d[10]), "+f"(d[11]), "+f"(d[12]), "+f"(d[13]), "+f"(d[14]), "+f"(d[15])
        : "l"(descriptor(tile_a)), "l"(descriptor(tile_b))
        : "memory");
    __syncthreads();
  }
  for (int i = 0; i < 16; ++i)
    c[(top + t / 32 * 16 + t % 32 / 4 + i / 2 % 2 * 8) * kSide + left + i / 4 * 8 + t % 4 * 2 + i % 2] = d[i];
}

int main() {
  constexpr int n = kSide * kSide;
  std::vector<float> a = random_floats(n, 1), b = random_floats(n, 2);
  const auto rounded = [](std::vector<float>& floats) {
    return generate<__half>(n, [&](size_t i) { return __half(floats[i] = __half(floats[i])); });
  };
  Buffer<__half> device_a(rounded(a)), device_b(rounded(b));
  Buffer<float> first(n), second(n);
  const auto loop = each(n, [&](int i) {
    float dot = 0;
    for (int k = 0; k < kSide; ++k) dot += a[i / kSide * kSide + k] * b[i % kSide * kSide + k];
    return dot;
  });

  race(
      "hmma", first, n, [&] { hmma<<<dim3(kSide / 64, kSide / 64), 128>>>(device_a, device_b, first); }, loop);
  race(
      "wgmma", second, n, [&] { wgmma<<<dim3(kSide / 32, kSide / 64), 128>>>(device_a, device_b, second); }, loop);
}
