// Eight kernels from the textbooks.
#include "race.h"

__host__ __device__ inline int escape(int pixel, int side) {
  const float c_re = 3.0f * float(pixel % side) / side - 2.0f, c_im = 3.0f * float(pixel / side) / side - 1.5f;
  float re = 0, im = 0;
  int steps = 0;
  for (; steps < 500 && re * re + im * im <= 4.0f; ++steps) {
    const float next = re * re - im * im + c_re;
    im = 2.0f * re * im + c_im;
    re = next;
  }
  return steps;
}

__host__ __device__ inline float blur(const float* in, int x, int y, int side) {
  const float* p = in + y * side + x;
  const bool edge = x == 0 || y == 0 || x == side - 1 || y == side - 1;
  return edge ? *p : 0.2f * (p[0] + p[-1] + p[1] + p[-side] + p[side]);
}

__host__ __device__ inline float potential(const float* xyz, int body, int count) {
  float sum = 0;
  for (int other = 0; other < count; ++other) {
    const float dx = xyz[3 * other] - xyz[3 * body], dy = xyz[3 * other + 1] - xyz[3 * body + 1],
                dz = xyz[3 * other + 2] - xyz[3 * body + 2], r2 = dx * dx + dy * dy + dz * dz + 0.01f;
#ifdef __CUDA_ARCH__
    sum += rsqrtf(r2);
#else
    sum += 1.0f / std::sqrt(r2);
#endif
  }
  return sum;
}

__host__ __device__ inline unsigned scramble(unsigned x) {
  for (int round = 0; round < 32; ++round) x = ((x ^ (x >> 15)) * 0x2c1b3c6du) + ((x << 7) | (x >> 25));
  return x;
}

__global__ void saxpy(const float* x, const float* y, float* out) {
  out[thread_index()] = 1.7f * x[thread_index()] + y[thread_index()];
}
__global__ void mandelbrot(float* out, int side) { out[thread_index()] = escape(thread_index(), side); }
__global__ void stencil(const float* in, float* out, int side) {
  out[thread_index()] = blur(in, blockIdx.x % (side / 256) * 256 + threadIdx.x, blockIdx.x / (side / 256), side);
}
__global__ void nbody(const float* xyz, float* out, int count) {
  out[thread_index()] = potential(xyz, thread_index(), count);
}
__global__ void hash(float* out) { out[thread_index()] = scramble(thread_index()) >> 8; }
__global__ void gather(const float* in, float* out, unsigned mask) {
  out[thread_index()] = in[thread_index() * 2654435761u >> 7 & mask];
}

__global__ void reduce(const float* in, float* out) {
  __shared__ float warp_sums[8];
  float sum = 0;
  for (int i = threadIdx.x; i < 4096; i += 256) sum += in[blockIdx.x * 4096 + i];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < 8; ++warp) sum += warp_sums[warp];
  out[blockIdx.x] = sum;
}

__global__ void sgemm(const float* a, const float* b, float* c, int n) {
  __shared__ float tile_a[16][16], tile_b[16][16];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float dot = 0;
  for (int base = 0; base < n; base += 16) {
    tile_a[y][x] = a[row * n + base + x];
    tile_b[y][x] = b[(base + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) dot += tile_a[y][k] * tile_b[k][x];
    __syncthreads();
  }
  c[row * n + column] = dot;
}

// The argument, a multiple of 256 from 2048 up, scales the four kernels that stream through memory.
int main(int argc, char** argv) {
  const int side = argc > 1 ? std::atoi(argv[1]) : 2048, n = side * side, mask = (1 << std::ilogb(n)) - 1;
  const std::vector<float> a = random_floats(n, 1), b = random_floats(n, 2);
  Buffer<float> device_a(a), device_b(b), out(n);
  const auto race_each = [&](const char* name, int count, auto launch, auto element, size_t may_differ = 0) {
    race(name, out, count, launch, each(count, element), may_differ);
  };

  race_each(
      "saxpy", n, [&] { saxpy<<<n / 256, 256>>>(device_a, device_b, out); }, [&](int i) { return 1.7f * a[i] + b[i]; });
  race_each(
      "mandelbrot", 512 * 512, [&] { mandelbrot<<<1024, 256>>>(out, 512); }, [&](int i) { return escape(i, 512); },
      1000);
  race_each(
      "stencil", n, [&] { stencil<<<n / 256, 256>>>(device_a, out, side); },
      [&](int i) {
        return side == 2048 ? blur(a.data(), i % 2048, i / 2048, 2048) : blur(a.data(), i % side, i / side, side);
      });
  race_each(
      "nbody", 4096, [&] { nbody<<<16, 256>>>(device_a, out, 4096); },
      [&](int i) { return potential(a.data(), i, 4096); });
  race_each(
      "hash", 1 << 20, [&] { hash<<<4096, 256>>>(out); }, [&](int i) { return scramble(i) >> 8; });
  race_each(
      "gather", n, [&] { gather<<<n / 256, 256>>>(device_a, out, mask); },
      [&](int i) { return a[i * 2654435761u >> 7 & mask]; });
  race_each(
      "reduce", n / 4096, [&] { reduce<<<n / 4096, 256>>>(device_a, out); },
      [&](int block) {
        float sum = 0;
        for (int i = 0; i < 4096; ++i) sum += a[block * 4096 + i];
        return sum;
      });
  race_each(
      "sgemm", 384 * 384, [&] { sgemm<<<dim3(24, 24), dim3(16, 16)>>>(device_a, device_b, out, 384); },
      [&](int i) {
        float dot = 0;
        for (int k = 0; k < 384; ++k) dot += a[i / 384 * 384 + k] * b[k * 384 + i % 384];
        return dot;
      });
}
