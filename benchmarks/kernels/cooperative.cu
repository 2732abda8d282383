// Threads that work together, through shuffles, barriers and shared memory.
#include <numeric>

#include "race.h"

// The running sums of each 256 words.
__global__ void scan(const unsigned* in, unsigned* out) {
  __shared__ unsigned totals[8];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  unsigned sum = in[thread_index()];
  for (int step = 1; step < 32; step *= 2) {
    const unsigned before = __shfl_up_sync(~0u, sum, step);
    if (lane >= step) sum += before;
  }
  if (lane == 31) totals[warp] = sum;
  __syncthreads();
  for (int other = 0; other < 7; ++other) sum += other < warp ? totals[other] : 0;
  out[thread_index()] = sum;
}

// A warp takes a row of 256.
__global__ void softmax(const float* in, float* out) {
  const int first = thread_index() / 32 * 256 + threadIdx.x % 32;
  float x[8], top = -INFINITY, sum = 0;
  for (int i = 0; i < 8; ++i) top = fmaxf(top, x[i] = in[first + 32 * i]);
  for (int step = 16; step > 0; step /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, step));
  for (int i = 0; i < 8; ++i) sum += x[i] = expf(x[i] - top);
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
  for (int i = 0; i < 8; ++i) out[first + 32 * i] = x[i] / sum;
}

// Sorts each 1024 words.
__global__ void bitonic(const unsigned* in, unsigned* out) {
  __shared__ unsigned keys[1024];
  const unsigned t = threadIdx.x, first = blockIdx.x * 1024;
  keys[t] = in[first + t];
  keys[t + 512] = in[first + t + 512];
  for (unsigned size = 2; size <= 1024; size *= 2) {
    for (unsigned stride = size / 2; stride > 0; stride /= 2) {
      __syncthreads();
      const unsigned at = 2 * t - (t & (stride - 1)), a = keys[at], b = keys[at + stride];
      if ((a > b) == ((at & size) == 0)) keys[at] = b, keys[at + stride] = a;
    }
  }
  __syncthreads();
  out[first + t] = keys[t];
  out[first + t + 512] = keys[t + 512];
}

int main() {
  constexpr int n = 1 << 21, sorted = 1 << 18;
  const std::vector<float> a = random_floats(n, 1);
  const std::vector<unsigned> words = random_words(n, 2);
  Buffer<float> device_a(a), floats(n);
  Buffer<unsigned> device_words(words), out(n);

  race(
      "scan", out, n, [&] { scan<<<n / 256, 256>>>(device_words, out); },
      [&](unsigned* want) {
        for (int at = 0; at < n; at += 256) std::partial_sum(&words[at], &words[at] + 256, want + at);
      });
  race(
      "softmax", floats, n, [&] { softmax<<<n / 2048, 256>>>(device_a, floats); },
      [&](float* want) {
        for (int at = 0; at < n; at += 256) {
          const float top = *std::max_element(&a[at], &a[at] + 256);
          float sum = 0;
          for (int i = at; i < at + 256; ++i) sum += want[i] = std::exp(a[i] - top);
          for (int i = at; i < at + 256; ++i) want[i] /= sum;
        }
      });
  race(
      "bitonic", out, sorted, [&] { bitonic<<<sorted / 1024, 512>>>(device_words, out); },
      [&](unsigned* want) {
        std::copy_n(words.begin(), sorted, want);
        for (int at = 0; at < sorted; at += 1024) std::sort(want + at, want + at + 1024);
      });
}
