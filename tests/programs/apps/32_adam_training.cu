// Trains a logistic regression on half-precision features with the Adam optimiser.
#include <cuda_fp16.h>

#include "case.h"

constexpr int kSamples = 256, kFeatures = 64, kEpochs = 10;

__global__ void forward(const half2* features, const half2* weights, const signed char* labels, float* errors,
                        float* losses) {
  const int sample = blockIdx.x * blockDim.y + threadIdx.y, lane = threadIdx.x;
  half2 sum = __hmul2(features[sample * 32 + lane], weights[lane]);
  for (int step = 16; step > 0; step /= 2) sum = __hadd2(sum, __shfl_xor_sync(~0u, sum, step));
  if (lane != 0) return;
  const float margin = labels[sample] * (__low2float(sum) + __high2float(sum));
  errors[sample] = -labels[sample] / (1 + expf(margin));
  losses[sample] = log1pf(expf(-margin));
}

struct Parameter {
  float value, mean, variance;
};

__global__ void update(const half* features, const float* errors, int step, Parameter* parameters, half* weights) {
  __shared__ float partial[4][kFeatures];
  const int j = threadIdx.x;
  float gradient = 0;
  for (int i = threadIdx.y; i < kSamples; i += 4) gradient += errors[i] * __half2float(features[i * kFeatures + j]);
  partial[threadIdx.y][j] = gradient;
  __syncthreads();
  if (threadIdx.y != 0) return;
  gradient = (partial[0][j] + partial[1][j] + partial[2][j] + partial[3][j]) / kSamples;
  gradient = copysignf(fminf(fabsf(gradient), 0.1f), gradient);
  Parameter p = parameters[j];
  p.mean = 0.9f * p.mean + 0.1f * gradient;
  p.variance = 0.999f * p.variance + 0.001f * gradient * gradient;
  p.value -= 0.05f * p.mean / (1 - powf(0.9f, step)) / (sqrtf(p.variance / (1 - powf(0.999f, step))) + 1e-8f);
  parameters[j] = p;
  weights[j] = p.value;
}

int main() {
  Rng rng(32);
  const auto data = generate<half>(kSamples * kFeatures, [&](size_t) { return half(rng.f32(-1, 1)); });
  Buffer<half> features(data), weights(kFeatures);
  Buffer<signed char> labels(generate<signed char>(
      kSamples, [&](size_t i) { return float(data[i * kFeatures]) > float(data[i * kFeatures + 5]) ? 1 : -1; }));
  Buffer<float> errors(kSamples), losses(kSamples);
  Buffer<Parameter> parameters(kFeatures);
  weights.zero();
  parameters.zero();
  for (int step = 1; step <= kEpochs; ++step) {
    forward<<<kSamples / 8, dim3(32, 8)>>>(reinterpret_cast<half2*>(features.ptr),
                                           reinterpret_cast<half2*>(weights.ptr), labels, errors, losses);
    update<<<1, dim3(kFeatures, 4)>>>(features, errors, step, parameters, weights);
  }
  digest("losses", losses);
  digest("parameters", parameters);
}
