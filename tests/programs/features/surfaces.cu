// Surface reads and writes of 1 to 16 bytes in 1D, 2D, 3D and layered arrays, in the trap, clamp and zero modes.
#include <algorithm>
#include <string>

#include "case.h"

enum Shape { k1D, k2D, k3D, kLayered1D, kLayered2D };
constexpr int kWidth = 12, kHeight = 5, kDepth = 3;

// Visits every texel and, unless that would trap, a margin around them. Layers are always in range.
template <class T, Shape shape, cudaSurfaceBoundaryMode mode, bool write>
__global__ void visit(cudaSurfaceObject_t surface, T* values) {
  constexpr bool kHasY = shape != k1D && shape != kLayered1D;
  const int i = (blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const int column = int(threadIdx.x) - 2, y = int(threadIdx.y) - 1, z = int(blockIdx.x) - 1,
            x = column * int(sizeof(T));
  const bool z_outside = z < 0 || z >= kDepth;
  if ((!kHasY && y != 0) || (shape <= k2D && z != 0) || (shape > k3D && z_outside)) return;
  const bool outside = column < 0 || column >= kWidth || y < 0 || y >= kHeight || z_outside;
  if (mode == cudaBoundaryModeTrap && outside) return;
  if constexpr (write) {
    // Only one thread may write to each texel, so a clamped write comes from just outside a corner.
    const bool corner = column == kWidth + 1 && y == (kHasY ? -1 : 0) && z == 0;
    if (mode == cudaBoundaryModeClamp && !corner) return;
    if constexpr (shape == k1D) surf1Dwrite(values[i], surface, x, mode);
    if constexpr (shape == k2D) surf2Dwrite(values[i], surface, x, y, mode);
    if constexpr (shape == k3D) surf3Dwrite(values[i], surface, x, y, z, mode);
    if constexpr (shape == kLayered1D) surf1DLayeredwrite(values[i], surface, x, z, mode);
    if constexpr (shape == kLayered2D) surf2DLayeredwrite(values[i], surface, x, y, z, mode);
  } else {
    if constexpr (shape == k1D) values[i] = surf1Dread<T>(surface, x, mode);
    if constexpr (shape == k2D) values[i] = surf2Dread<T>(surface, x, y, mode);
    if constexpr (shape == k3D) values[i] = surf3Dread<T>(surface, x, y, z, mode);
    if constexpr (shape == kLayered1D) values[i] = surf1DLayeredread<T>(surface, x, z, mode);
    if constexpr (shape == kLayered2D) values[i] = surf2DLayeredread<T>(surface, x, y, z, mode);
  }
}

template <class T, Shape shape, cudaSurfaceBoundaryMode mode>
void run_mode(const std::string& name) {
  const size_t height = shape == k1D || shape == kLayered1D ? 0 : kHeight, depth = shape >= k3D ? kDepth : 0;
  const auto channels = cudaCreateChannelDesc<T>();
  cudaResourceDesc resource = {};
  resource.resType = cudaResourceTypeArray;
  cudaArray_t& array = resource.res.array.array;
  CHECK(cudaMalloc3DArray(&array, &channels, make_cudaExtent(kWidth, height, depth),
                          cudaArraySurfaceLoadStore | (shape > k3D ? cudaArrayLayered : 0)));
  Rng rng(50);
  const auto random_bytes = [&](size_t texels) {
    return generate<uint8_t>(texels * sizeof(T), [&](size_t) { return rng.u32(); });
  };
  const cudaExtent extent = {kWidth, std::max<size_t>(height, 1), std::max<size_t>(depth, 1)};
  auto texels = random_bytes(kWidth * extent.height * extent.depth);
  cudaMemcpy3DParms upload = {}, download = {};
  upload.srcPtr = download.dstPtr = make_cudaPitchedPtr(texels.data(), kWidth * sizeof(T), kWidth, extent.height);
  upload.dstArray = download.srcArray = array;
  upload.extent = download.extent = extent;
  upload.kind = cudaMemcpyHostToDevice;
  download.kind = cudaMemcpyDeviceToHost;
  CHECK(cudaMemcpy3D(&upload));
  cudaSurfaceObject_t surface;
  CHECK(cudaCreateSurfaceObject(&surface, &resource));
  const dim3 grid(kDepth + 2), block(kWidth + 4, kHeight + 2);
  Buffer<T> read(grid.x * block.x * block.y);
  Buffer<uint8_t> written(random_bytes(read.size));
  visit<T, shape, mode, false><<<grid, block>>>(surface, read);
  digest(("read_" + name).c_str(), read);
  visit<T, shape, mode, true><<<grid, block>>>(surface, reinterpret_cast<T*>(written.ptr));
  CHECK(cudaMemcpy3D(&download));
  digest(("write_" + name).c_str(), texels);
  CHECK(cudaDestroySurfaceObject(surface));
  CHECK(cudaFreeArray(array));
}

template <class T, Shape shape>
void run(const std::string& name) {
  run_mode<T, shape, cudaBoundaryModeTrap>(name + "_trap");
  run_mode<T, shape, cudaBoundaryModeClamp>(name + "_clamp");
  run_mode<T, shape, cudaBoundaryModeZero>(name + "_zero");
}

int main() {
  run<float, k1D>("1d_float");
  run<unsigned char, k2D>("2d_uchar");
  run<short, k2D>("2d_short");
  run<uchar4, k2D>("2d_uchar4");
  run<float4, k2D>("2d_float4");
  run<int2, k3D>("3d_int2");
  run<ushort4, kLayered1D>("layered_1d_ushort4");
  run<unsigned, kLayered2D>("layered_2d_uint");
}
