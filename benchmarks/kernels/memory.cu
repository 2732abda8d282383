// Wide streams, two-dimensional blocks, sparse rows, atomics and tiny launches.
#include "race.h"

__global__ void triad(const float4* a, const float4* b, float4* out, int count) {
  for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x) {
    const float4 x = a[i], y = b[i];
    out[i] = {x.x + 3 * y.x, x.y + 3 * y.y, x.z + 3 * y.z, x.w + 3 * y.w};
  }
}

__global__ void transpose(const float* in, float* out, int side) {
  __shared__ float tile[32][33];
  const int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (int y = threadIdx.y; y < 32; y += 8) tile[y][x] = in[(top + y) * side + left + x];
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += 8) out[(left + y) * side + top + x] = tile[x][y];
}

__host__ __device__ inline float filtered(const float* in, const float* weights, int x, int y, int side) {
  float sum = 0;
  for (int dy = 0; dy < 5; ++dy) {
    for (int dx = 0; dx < 5; ++dx) sum += weights[dy * 5 + dx] * in[(y + dy) * (side + 4) + x + dx];
  }
  return sum;
}
__global__ void convolve(const float* in, const float* weights, float* out, int side) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < side && y < side) out[y * side + x] = filtered(in, weights, x, y, side);
}

__host__ __device__ inline float row_sum(const int* starts, const int* columns, const float* values, const float* x,
                                         int row) {
  float sum = 0;
  for (int at = starts[row]; at < starts[row + 1]; ++at) sum += values[at] * x[columns[at]];
  return sum;
}
__global__ void spmv(const int* starts, const int* columns, const float* values, const float* x, float* out) {
  out[thread_index()] = row_sum(starts, columns, values, x, thread_index());
}

__global__ void histogram(const unsigned* in, unsigned* bins, int count) {
  __shared__ unsigned own[256];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x) atomicAdd(&own[in[i] % 256], 1);
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

__global__ void scatter_add(const unsigned* where, const float* values, float* out, unsigned mask) {
  atomicAdd(&out[where[thread_index()] & mask], values[thread_index()]);
}

__global__ void tiny(const float* in, float* out) { out[thread_index()] = 2 * in[thread_index()]; }

int main() {
  constexpr int side = 2048, n = side * side, rows = 1 << 17, image = 1000, launches = 1000, slice = 4096;
  const std::vector<float> a = random_floats(n, 1), b = random_floats(n, 2);
  const std::vector<unsigned> words = random_words(n, 3);
  std::vector<int> starts{0};
  for (int row = 0; row < rows; ++row) starts.push_back(starts.back() + 8 + words[row] % 17);
  const std::vector<int> columns = generate<int>(starts.back(), [&](size_t i) { return words[i] % rows; });
  Buffer<float> device_a(a), device_b(b), out(n), sums(rows);
  Buffer<unsigned> device_words(words), bins(256);
  Buffer<int> device_starts(starts), device_columns(columns);
  const auto quads = [](float* floats) { return reinterpret_cast<float4*>(floats); };

  race(
      "triad", out, n, [&] { triad<<<1024, 256>>>(quads(device_a), quads(device_b), quads(out), n / 4); },
      each(n, [&](int i) { return a[i] + 3 * b[i]; }));
  race(
      "transpose", out, n, [&] { transpose<<<dim3(side / 32, side / 32), dim3(32, 8)>>>(device_a, out, side); },
      each(n, [&](int i) { return a[i % side * side + i / side]; }));
  race(
      "convolve", out, image * image, [&] { convolve<<<dim3(63, 63), dim3(16, 16)>>>(device_a, device_b, out, image); },
      [&](float* want) {
        for (int y = 0; y < image; ++y) {
          for (int x = 0; x < image; ++x) want[y * image + x] = filtered(a.data(), b.data(), x, y, image);
        }
      });
  race(
      "spmv", out, rows, [&] { spmv<<<rows / 256, 256>>>(device_starts, device_columns, device_a, device_b, out); },
      each(rows, [&](int row) { return row_sum(starts.data(), columns.data(), a.data(), b.data(), row); }));
  race(
      "histogram", bins, 256, [&] { bins.zero(), histogram<<<128, 256>>>(device_words, bins, n); },
      [&](unsigned* want) {
        std::fill_n(want, 256, 0);
        for (int i = 0; i < n; ++i) ++want[words[i] % 256];
      });
  race(
      "scatter_add", sums, rows,
      [&] { sums.zero(), scatter_add<<<n / 256, 256>>>(device_words, device_a, sums, rows - 1); },
      [&](float* want) {
        std::fill_n(want, rows, 0);
        for (int i = 0; i < n; ++i) want[words[i] % rows] += a[i];
      });
  race(
      "tiny", out, launches * slice,
      [&] {
        for (int i = 0; i < launches; ++i) tiny<<<slice / 256, 256>>>(device_a + i * slice, out + i * slice);
      },
      each(launches * slice, [&](int i) { return 2 * a[i]; }));
}
