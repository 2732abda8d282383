// Doubles, the maths library, halves, 64-bit integers and divergent loops.
#include <cuda_fp16.h>

#include "race.h"

__host__ __device__ inline double orbit(double x) {
  for (int step = 0; step < 64; ++step) x = 2.9 * x * (1 - x) + (x < 0.5 ? 1e-3 : 0);
  return x;
}
__global__ void logistic(const float* in, double* out) { out[thread_index()] = orbit(in[thread_index()]); }

__host__ __device__ inline float call_price(float u, float v) {
  const float spot = 20 + 10 * u, years = 1 + v, spread = 0.3f * sqrtf(years);
  const float d = (logf(spot / 22) + 0.065f * years) / spread;
  return 0.5f * (spot * erfcf(-0.70710678f * d) - 22 * expf(-0.02f * years) * erfcf(-0.70710678f * (d - spread)));
}
__global__ void options(const float* u, const float* v, float* out) {
  out[thread_index()] = call_price(u[thread_index()], v[thread_index()]);
}

__host__ __device__ inline unsigned collatz_steps(unsigned long long x) {
  unsigned steps = 0;
  for (; x != 1; ++steps) x = x % 2 == 0 ? x / 2 : 3 * x + 1;
  return steps;
}
__global__ void collatz(unsigned* out) { out[thread_index()] = collatz_steps(thread_index() + 1); }

__host__ __device__ inline unsigned hits_in_circle(unsigned long long state) {
  unsigned hits = 0;
  for (int sample = 0; sample < 64; ++sample) {
    state = state * 6364136223846793005ull + 1442695040888963407ull;
    const unsigned x = state >> 49, y = state >> 34 & 0x7fff;
    hits += x * x + y * y < 1u << 30;
  }
  return hits;
}
__global__ void monte_carlo(unsigned* out) { out[thread_index()] = hits_in_circle(thread_index()); }

// As frameworks compute an activation: halves in memory, floats in between.
__host__ __device__ inline __half activate(__half in) {
  const float x = __half2float(in);
  return __float2half(0.5f * x * (1 + tanhf(0.79788456f * (x + 0.044715f * x * x * x))));
}
__global__ void gelu(const __half* in, __half* out) { out[thread_index()] = activate(in[thread_index()]); }

int main() {
  constexpr int n = 1 << 20, few = 1 << 17;
  const std::vector<float> a = random_floats(n, 1), b = random_floats(n, 2);
  const std::vector<__half> h = generate<__half>(n, [&](size_t i) { return __float2half(4 * a[i] - 1); });
  Buffer<float> device_a(a), device_b(b), floats(n);
  Buffer<__half> device_h(h), halves(n);
  Buffer<double> doubles(few);
  Buffer<unsigned> words(few);

  race(
      "logistic", doubles, few, [&] { logistic<<<few / 256, 256>>>(device_a, doubles); },
      each(few, [&](int i) { return orbit(a[i]); }));
  race(
      "options", floats, n, [&] { options<<<n / 256, 256>>>(device_a, device_b, floats); },
      each(n, [&](int i) { return call_price(a[i], b[i]); }));
  race(
      "collatz", words, few, [&] { collatz<<<few / 256, 256>>>(words); },
      each(few, [&](int i) { return collatz_steps(i + 1); }));
  race(
      "monte_carlo", words, few, [&] { monte_carlo<<<few / 256, 256>>>(words); },
      each(few, [&](int i) { return hits_in_circle(i); }));
  race(
      "gelu", halves, n, [&] { gelu<<<n / 256, 256>>>(device_h, halves); },
      each(n, [&](int i) { return activate(h[i]); }));
}
