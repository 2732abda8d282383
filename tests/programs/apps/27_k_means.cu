// K-means clustering on a stream, with fixed-point sums so that the order of the atomics does not matter.
#include "case.h"

constexpr int kPoints = 3000, kDims = 6, kClusters = 10;
constexpr float kScale = 65536;

struct Totals {
  int sums[kClusters][kDims], counts[kClusters];
};
__constant__ float centres[kClusters][kDims];

__global__ void assign(const float* points, unsigned char* labels, Totals* totals) {
  __shared__ Totals local;
  constexpr int kInts = sizeof(Totals) / sizeof(int);
  if (threadIdx.x < kInts) reinterpret_cast<int*>(&local)[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < kPoints; i += gridDim.x * blockDim.x) {
    float point[kDims], nearest = INFINITY;
    int label = 0;
    for (int d = 0; d < kDims; ++d) point[d] = points[d * kPoints + i];
#pragma unroll 2
    for (int c = 0; c < kClusters; ++c) {
      float distance = 0;
      for (int d = 0; d < kDims; ++d) distance += (point[d] - centres[c][d]) * (point[d] - centres[c][d]);
      if (distance < nearest) nearest = distance, label = c;
    }
    labels[i] = label;
    atomicAdd(&local.counts[label], 1);
    for (int d = 0; d < kDims; ++d) atomicAdd(&local.sums[label][d], __float2int_rn(point[d] * kScale));
  }
  __syncthreads();
  if (threadIdx.x < kInts)
    atomicAdd(reinterpret_cast<int*>(totals) + threadIdx.x, reinterpret_cast<int*>(&local)[threadIdx.x]);
}

__global__ void recentre(const Totals* totals, float* means) {
  const int d = threadIdx.x, c = threadIdx.y;
  if (totals->counts[c] > 0) means[c * kDims + d] = totals->sums[c][d] / kScale / totals->counts[c];
}

int main() {
  Rng rng(27);
  const auto random = [&](size_t) { return rng.f32(-4, 4); };
  Buffer<float> points(generate<float>(kPoints * kDims, random)), means(generate<float>(kClusters * kDims, random));
  Buffer<unsigned char> labels(kPoints);
  Buffer<Totals> totals(1);
  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));
  for (int iteration = 0; iteration < 8; ++iteration) {
    CHECK(cudaMemcpyToSymbolAsync(centres, means.ptr, sizeof centres, 0, cudaMemcpyDeviceToDevice, stream));
    CHECK(cudaMemsetAsync(totals.ptr, 0, sizeof(Totals), stream));
    assign<<<6, 128, 0, stream>>>(points, labels, totals);
    recentre<<<1, dim3(kDims, kClusters), 0, stream>>>(totals, means);
  }
  CHECK(cudaStreamSynchronize(stream));
  CHECK(cudaStreamDestroy(stream));
  digest("labels", labels);
  digest("means", means);
}
