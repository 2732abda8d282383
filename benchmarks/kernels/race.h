// Times a kernel beside the plain single-threaded C++ loop that does the same job, and checks that they agree.
// Build with -O2. Each race prints its name and two times in milliseconds; benchmarks/run.py reads them.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <ctime>

#include "case.h"

__device__ inline int thread_index() { return blockDim.x * blockIdx.x + threadIdx.x; }

inline std::vector<float> random_floats(size_t count, int seed) {
  Rng rng(seed);
  return generate<float>(count, [&](size_t) { return rng.f32(0, 1); });
}

inline std::vector<unsigned> random_words(size_t count, int seed) {
  Rng rng(seed);
  return generate<unsigned>(count, [&](size_t) { return rng.u32(); });
}

// The processor time of all threads together, or with WALL, the time that passes.
inline double milliseconds() {
  if (!std::getenv("WALL")) return 1e3 * std::clock() / CLOCKS_PER_SEC;
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Over RUNS runs.
template <class Work>
double least_milliseconds(Work work) {
  double least = INFINITY;
  for (int run = std::getenv("RUNS") ? std::atoi(std::getenv("RUNS")) : 3; run > 0; --run) {
    const double start = milliseconds();
    work();
    least = std::min(least, milliseconds() - start);
  }
  return least;
}

// Integers must be equal and floats close. `may_differ` is for results that fusion alone moves.
template <class T, class Launch, class Loop>
void race(const char* name, const Buffer<T>& out, size_t count, Launch launch, Loop loop, size_t may_differ = 0) {
  if (std::getenv("ONLY") && std::strcmp(std::getenv("ONLY"), name) != 0) return;
  std::vector<T> want(count);
  const double simulated = least_milliseconds([&] {
    launch();
    CHECK(cudaDeviceSynchronize());
  });
  const double plain = least_milliseconds([&] { loop(want.data()); });
  const std::vector<T> got = out.read();
  size_t wrong = 0;
  for (size_t i = 0; i < count; ++i) {
    const double x = got[i], y = want[i];
    wrong += !(std::fabs(x - y) <= (std::is_integral_v<T> ? 0 : 1e-3 * std::fabs(y)));
  }
  if (wrong > may_differ) {
    std::fprintf(stderr, "%s: %zu of %zu results are wrong\n", name, wrong, count);
    std::exit(1);
  }
  std::printf("%s %.3f %.3f\n", name, simulated, plain);
}

// The loop that calls `element(i)` for each output.
template <class Element>
auto each(int count, Element element) {
  return [=](auto* out) {
    for (int i = 0; i < count; ++i) out[i] = element(i);
  };
}
