// The Philox generator of curand_kernel.h: raw bits, skipping ahead and the usual distributions.
// flags: --extended-lambda
#include <curand_kernel.h>

#include "case.h"

using State = curandStatePhilox4_32_10_t;
constexpr int kThreads = 3 * 67, kDraws = 7;

__global__ void seed(State* states) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  curand_init(0x123456789abcdefull, i * 0x100000001ull, i % 9, &states[i]);
}

template <class T, class Draw>
__global__ void fill(State* states, T* out, Draw draw) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  State state = states[i];
  for (int k = 0; k < kDraws; ++k) out[k * kThreads + i] = draw(&state);
  states[i] = state;
}

template <class T, class Draw>
void run(const char* name, Draw draw) {
  Buffer<State> states(kThreads);
  Buffer<T> out(kThreads * kDraws);
  seed<<<3, 67>>>(states);
  fill<<<3, 67>>>(states.ptr, out.ptr, draw);
  fill<<<3, 67>>>(states.ptr, out.ptr, draw);  // Continues from the saved states.
  digest(name, out);
}

int main() {
#define RUN(T, name, ...) run<T>(name, [] __device__(State * state) { return __VA_ARGS__; })
  RUN(unsigned, "bits", curand(state));
  RUN(uint4, "bits4", curand4(state));
  RUN(unsigned, "skipahead", skipahead(0x3fffffffdull, state), curand(state));
  RUN(float, "uniform", curand_uniform(state));
  RUN(double2, "uniform2_double", curand_uniform2_double(state));
  RUN(float, "normal", curand_normal(state));
  RUN(double, "normal_double", curand_normal_double(state));
  RUN(float, "log_normal", curand_log_normal(state, 0.5f, 1.5f));
  RUN(unsigned, "poisson", curand_poisson(state, 4.5));
}
