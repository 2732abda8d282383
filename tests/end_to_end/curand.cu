// Uses of cuRAND beside kernels, streams and graphs. `fixed` corrects a scenario's bug, which a comment marks.
#include <curand.h>
#include <curand_kernel.h>

#include <cstdio>
#include <string>
#include <vector>

constexpr int kCount = 256;

__global__ void twice(float* values) { values[threadIdx.x] *= 2; }

__global__ void wait_for(const volatile int* flag) {
  while (*flag == 0) __nanosleep(100);
}

__global__ void sum_counts(curandDiscreteDistribution_t distribution, float* sum) {
  curandStatePhilox4_32_10_t state;
  curand_init(1, threadIdx.x, 0, &state);
  for (int i = 0; i < 16; ++i) atomicAdd(sum, curand_discrete(&state, distribution) / (16.0f * kCount));
}

std::vector<float> download(const float* values, int count = kCount) {
  std::vector<float> copy(count);
  cudaMemcpy(copy.data(), values, count * sizeof(float), cudaMemcpyDeviceToHost);
  return copy;
}

int main(int count, char** words) {
  const std::string scenario = words[1];
  const bool fixed = count > 2;
  cudaStream_t first, second;
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  // The program holds on to all that it allocates, so nothing leaks.
  static float* values;
  cudaMalloc(&values, kCount * sizeof *values);
  curandGenerator_t g;
  curandCreateGenerator(&g, scenario == "order" ? CURAND_RNG_QUASI_SOBOL32 : CURAND_RNG_PSEUDO_XORWOW);
  curandSetStream(g, first);

  if (scenario == "short") {
    curandGenerateUniform(g, values, kCount + !fixed);  // short: out-of-bounds
    twice<<<1, kCount, 0, first>>>(values);
  } else if (scenario == "odd") {
    curandGenerateNormal(g, values + (fixed ? 2 : 1), 8, 0, 1);  // odd: misaligned
    twice<<<1, 8, 0, first>>>(values + 2);
  } else if (scenario == "race") {
    curandGenerateUniform(g, values, kCount);  // race: stream-race
    twice<<<1, kCount, 0, fixed ? first : second>>>(values);
  } else if (scenario == "order") {  // The second draw runs before the first, and the generator is gone before either.
    int* flag;
    cudaMallocHost(&flag, sizeof *flag);
    *flag = 0;
    wait_for<<<1, 1, 0, first>>>(flag);
    curandGenerateUniform(g, values, kCount / 2);
    curandSetStream(g, second);
    curandGenerateUniform(g, values + kCount / 2, kCount / 2);
    curandDestroyGenerator(g);
    cudaStreamSynchronize(second);
    *flag = 1;
    cudaDeviceSynchronize();
    std::vector<float> expected(kCount);
    curandCreateGeneratorHost(&g, CURAND_RNG_QUASI_SOBOL32);
    curandGenerateUniform(g, expected.data(), kCount);
    std::printf("%d %g\n", download(values) == expected, expected[1]);
  } else if (scenario == "huge") {
    curandGenerateUniform(g, values, size_t{1} << 62);
    std::printf("error %d\n", cudaDeviceSynchronize());
  } else if (scenario == "discrete") {
    for (const double lambda : {3, 1000, 5000}) {
      curandDiscreteDistribution_t distribution;
      curandCreatePoissonDistribution(lambda, &distribution);
      cudaMemsetAsync(values, 0, sizeof *values, first);
      sum_counts<<<1, kCount, 0, first>>>(distribution, values);
      curandDestroyDistribution(distribution);
      std::printf("%g %g\n", lambda, download(values, 1)[0]);
    }
  } else if (scenario == "method") {
    curandGeneratePoissonMethod(g, reinterpret_cast<unsigned*>(values), kCount, 4, CURAND_DEVICE_API);
  }
  cudaDeviceSynchronize();
}
