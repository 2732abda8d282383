// Batched Stockham FFT in dynamic shared memory, a low-pass filter, and the inverse transform.
#include <cuComplex.h>

#include "case.h"

constexpr int kPoints = 512, kBatch = 12;

template <int direction>
__global__ void fft(cuFloatComplex* signals, int points) {
  extern __shared__ cuFloatComplex stages[];
  cuFloatComplex *from = stages, *to = stages + points, *signal = signals + blockIdx.x * points;
  const int t = threadIdx.x, half = points / 2;
  from[t] = signal[t];
  from[t + half] = signal[t + half];
  for (int span = 1; span < points; span *= 2) {
    __syncthreads();
    const int k = t % span;
    cuFloatComplex twiddle;
    sincospif(direction * float(k) / span, &twiddle.y, &twiddle.x);
    const cuFloatComplex even = from[t], odd = cuCmulf(from[t + half], twiddle);
    to[2 * t - k] = cuCaddf(even, odd);
    to[2 * t - k + span] = cuCsubf(even, odd);
    cuFloatComplex* const spare = from;
    from = to;
    to = spare;
  }
  __syncthreads();
  signal[t] = from[t];
  signal[t + half] = from[t + half];
}

__global__ void filter(cuFloatComplex* spectra, float2* polar) {
  const int i = blockIdx.x * kPoints + threadIdx.x;
  const float frequency = (threadIdx.x < kPoints / 2 ? int(threadIdx.x) : int(threadIdx.x) - kPoints) / 40.0f;
  const cuFloatComplex value = cuCdivf(spectra[i], make_cuFloatComplex(kPoints, kPoints * frequency));
  spectra[i] = value;
  polar[i] = make_float2(20 * log10f(cuCabsf(value)), atan2f(value.y, value.x));
}

int main() {
  Rng rng(8);
  Buffer<float2> signals(generate<float2>(kPoints * kBatch, [&](size_t) {
    return float2{rng.f32(-1, 1), rng.f32(-1, 1)};
  }));
  Buffer<float2> polar(signals.size);
  fft<-1><<<kBatch, kPoints / 2, 2 * kPoints * sizeof(float2)>>>(signals, kPoints);
  digest("spectra", signals);
  filter<<<kBatch, kPoints>>>(signals, polar);
  digest("polar", polar);
  fft<1><<<kBatch, kPoints / 2, 2 * kPoints * sizeof(float2)>>>(signals, kPoints);
  digest("filtered", signals);
}
