// flags: -lcuda
// needs: sm_90
// What cache preferences, carve-outs and a kernel's own shape do to the answers about occupancy.
#include "probe.h"

__global__ void bare() {}
__global__ void tiled() {
  __shared__ volatile int tile[4096];
  tile[threadIdx.x] = 0;
}
__global__ void by_library() {
  __shared__ volatile int tile[4096];
  tile[threadIdx.x] = 1;
}
__global__ void __launch_bounds__(128) bounded() {}
__global__ void __cluster_dims__(2) pairs() {}
__global__ void __cluster_dims__() any_cluster() {}
__block_size__((256, 1, 1)) __global__ void sized() {}
__block_size__((256, 1, 1), (2, 1, 1)) __global__ void sized_pairs() {}

template <class T>
void show(int status, const T& value) {
  cudaGetLastError();
  status == 0 ? std::printf(" %lld", (long long)value) : std::printf(" error %d", status);
}

void show_blocks(const void* kernel, int threads, size_t shared = 0) {
  int blocks = -1;
  show(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared), blocks);
}

void show_suggestion(const void* kernel) {
  CUfunction function{};
  int grid = -1, block = -1;
  MUST(cudaGetFuncBySymbol(&function, kernel));
  show(cuOccupancyMaxPotentialBlockSize(&grid, &block, function, nullptr, 0, 0), grid);
  std::printf(" of %d", block);
}

void show_clusters(const void* kernel, unsigned grid, unsigned threads, unsigned size, size_t shared = 0) {
  cudaLaunchAttribute attribute{cudaLaunchAttributeClusterDimension};
  attribute.val.clusterDim = {size, 1, 1};
  const cudaLaunchConfig_t configuration{grid, threads, shared, nullptr, &attribute, size != 0 ? 1u : 0u};
  int clusters = -1, largest = -1;
  show(cudaOccupancyMaxActiveClusters(&clusters, kernel, &configuration), clusters);
  std::printf(" up to");
  show(cudaOccupancyMaxPotentialClusterSize(&largest, kernel, &configuration), largest);
  std::printf(";");
}

int main() {
  for (int carveout : {-1, 0, 25, 100}) {
    for (int of_device = 0; of_device < 4; ++of_device) {
      for (int of_function = 0; of_function < 4; ++of_function) {
        MUST(cudaDeviceSetCacheConfig(cudaFuncCache(of_device)));
        std::printf("carve-out %d, device %d, function %d:", carveout, of_device, of_function);
        for (void* kernel : {(void*)bare, (void*)tiled}) {
          MUST(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, carveout));
          MUST(cudaFuncSetCacheConfig(kernel, cudaFuncCache(of_function)));
          show_blocks(kernel, 32);
          show_blocks(kernel, 32, 3000);
          for (int blocks : {1, 4}) {
            size_t bytes = 0;
            show(cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, kernel, blocks, 32), bytes);
          }
          show_suggestion(kernel);
          show_clusters(kernel, 2, 32, 2);
        }
        std::printf("\n");
      }
    }
  }
  MUST(cudaDeviceSetCacheConfig(cudaFuncCachePreferNone));

  cudaKernel_t kernel{};
  MUST(cudaGetKernel(&kernel, by_library));
  MUST(cuKernelSetCacheConfig(kernel, CU_FUNC_CACHE_PREFER_EQUAL, 0));
  std::printf("by cuKernelSetCacheConfig:");
  show_blocks((void*)by_library, 32);

  const std::pair<const char*, void*> shaped[] = {{"bounded", (void*)bounded},
                                                  {"pairs", (void*)pairs},
                                                  {"any cluster", (void*)any_cluster},
                                                  {"sized", (void*)sized},
                                                  {"sized pairs", (void*)sized_pairs}};
  for (const auto& [name, each] : shaped) {
    std::printf("\n%s: blocks", name);
    for (int threads : {-1, 0, 1, 32, 256, 512}) show_blocks(each, threads);
    std::printf("; suggestion");
    show_suggestion(each);
    for (unsigned threads : {0, 1, 128, 256, 2048}) {
      std::printf("\n%s: clusters with %u threads", name, threads);
      for (unsigned size : {0, 1, 2}) show_clusters(each, 2, threads, size);
    }
    std::printf("\n%s: clusters in a grid of 3, of 0, and with too much shared memory", name);
    show_clusters(each, 3, 1, 2);
    show_clusters(each, 0, 1, 2);
    show_clusters(each, 2, 1, 2, 50000);
  }
  std::printf("\n");
}
