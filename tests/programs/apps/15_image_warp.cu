// Corrects lens distortion and rotates an RGBA image through a bilinear texture, then finds its edges.
#include "case.h"

constexpr int kWidth = 96, kHeight = 64;

__global__ void undistort(cudaTextureObject_t source, float angle, uchar4* out) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  const float u = (x + 0.5f) / kWidth - 0.5f, v = (y + 0.5f) / kHeight - 0.5f, stretch = 1 + 0.6f * (u * u + v * v);
  const float4 colour = tex2D<float4>(source, (u * cosf(angle) - v * sinf(angle)) * stretch + 0.5f,
                                      (u * sinf(angle) + v * cosf(angle)) * stretch + 0.5f);
  out[y * kWidth + x] = make_uchar4(__saturatef(colour.x * 1.1f) * 255, colour.y * 255, colour.z * 255, colour.w * 255);
}

__global__ void sobel(const uchar4* image, unsigned char* edges) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  int gx = 0, gy = 0;
  for (int j = -1; j <= 1; ++j) {
    for (int i = -1; i <= 1; ++i) {
      const uchar4 p = image[min(max(y + j, 0), kHeight - 1) * kWidth + min(max(x + i, 0), kWidth - 1)];
      const int luma = (77 * p.x + 150 * p.y + 29 * p.z) >> 8;
      gx += i * (2 - abs(j)) * luma;
      gy += j * (2 - abs(i)) * luma;
    }
  }
  edges[y * kWidth + x] = min(abs(gx) + abs(gy), 255);
}

int main() {
  Rng rng(15);
  const auto pixels = generate<uint32_t>(kWidth * kHeight, [&](size_t) { return rng.u32(); });
  const auto format = cudaCreateChannelDesc<uchar4>();
  cudaResourceDesc resource = {};
  resource.resType = cudaResourceTypeArray;
  CHECK(cudaMallocArray(&resource.res.array.array, &format, kWidth, kHeight));
  CHECK(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, pixels.data(), kWidth * 4, kWidth * 4, kHeight,
                            cudaMemcpyHostToDevice));
  cudaTextureDesc sampling = {};
  sampling.addressMode[0] = cudaAddressModeWrap;
  sampling.addressMode[1] = cudaAddressModeClamp;
  sampling.filterMode = cudaFilterModeLinear;
  sampling.readMode = cudaReadModeNormalizedFloat;
  sampling.normalizedCoords = 1;
  cudaTextureObject_t texture;
  CHECK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  Buffer<uchar4> warped(pixels.size());
  Buffer<unsigned char> edges(pixels.size());
  const dim3 grid(kWidth / 16, kHeight / 16), block(16, 16);
  undistort<<<grid, block>>>(texture, 0.4f, warped);
  sobel<<<grid, block>>>(warped, edges);
  digest("warped", warped);
  digest("edges", edges);
  CHECK(cudaDestroyTextureObject(texture));
  CHECK(cudaFreeArray(resource.res.array.array));
}
