// Monte Carlo prices of Asian and barrier options with cuRAND's device generators.
#include <curand_kernel.h>

#include "case.h"

constexpr int kBlocks = 8, kThreads = 128, kSteps = 24;

template <class State>
__global__ void seed_generators(State* states) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  curand_init(1234 + 7919ull * i, 0, 0, &states[i]);
}

template <class State>
__global__ void simulate(State* states, float volatility, double2* block_means) {
  __shared__ double2 payoffs[kThreads];
  const int t = threadIdx.x;
  State state = states[blockIdx.x * kThreads + t];
  const float dt = 1.0f / kSteps, drift = (0.03f - volatility * volatility / 2) * dt;
  float spot = 100, sum = 0;
  bool knocked_out = false;
  for (int step = 0; step < kSteps; ++step) {
    spot *= expf(drift + volatility * sqrtf(dt) * curand_normal(&state));
    if (curand_uniform(&state) < 0.02f) spot *= curand_log_normal(&state, -0.05f, 0.1f);
    sum += spot;
    knocked_out |= spot < 85;
  }
  payoffs[t] = make_double2(fdimf(sum / kSteps, 100), knocked_out ? 0 : fdimf(spot, 100));
  for (int half = kThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (t < half) {
      payoffs[t].x += payoffs[t + half].x;
      payoffs[t].y += payoffs[t + half].y;
    }
  }
  if (t == 0) block_means[blockIdx.x] = make_double2(payoffs[0].x / kThreads, payoffs[0].y / kThreads);
}

template <class State>
void run(const char* name) {
  Buffer<State> states(kBlocks * kThreads);
  Buffer<double2> means(kBlocks);
  seed_generators<State><<<kBlocks, kThreads>>>(states);
  simulate<State><<<kBlocks, kThreads>>>(states, 0.25f, means);
  digest(name, means);
}

int main() {
  run<curandStateXORWOW_t>("xorwow");
  run<curandStatePhilox4_32_10_t>("philox");
  run<curandStateMRG32k3a_t>("mrg32k3a");
}
