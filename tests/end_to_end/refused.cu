// Launches that the card refuses, and attributes that are newer than the headers. The argument names a scenario.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

__global__ void plain(int* cell) {
  if (cell != nullptr) *cell = 7;
}
__global__ void other() {}
__global__ void __launch_bounds__(128) bounded() {}
__global__ void __cluster_dims__(2) pairs() {}
__block_size__((64, 1, 1)) __global__ void sized() {}
__global__ void uses_shared(int bytes, int* cell) {
  extern __shared__ volatile char tile[];
  tile[bytes - 1] = 7;
  *cell = tile[bytes - 1];
}

namespace a_rather_long_namespace {
template <int kDepth>
struct Nested : Nested<kDepth - 1> {};
template <>
struct Nested<0> {};
template <class... Types>
__global__ void generic(int* cell, Types...) {
  *cell = 1;
}
}  // namespace a_rather_long_namespace

template <int... kDepths>
void launch_generic(int* cell, int threads) {
  a_rather_long_namespace::generic<<<1, threads>>>(cell, a_rather_long_namespace::Nested<kDepths>{}...);
}

void show(int status) {
  std::printf("%d ", status);
  cudaGetLastError();
}

cudaLaunchAttribute attribute(int id, unsigned x, unsigned y = 0, unsigned z = 0) {
  cudaLaunchAttribute made{cudaLaunchAttributeID(id)};
  made.val.clusterDim = {x, y, z};
  return made;
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, size_t shared,
            std::vector<cudaLaunchAttribute> attributes, Arguments... arguments) {
  const cudaLaunchConfig_t configuration{grid, block, shared, nullptr, attributes.data(), unsigned(attributes.size())};
  show(cudaLaunchKernelEx(&configuration, kernel, arguments...));
}

void break_each_rule() {
  launch(other, 0, 1, 0, {});
  launch(other, 1, dim3(32, 0), 0, {});
  launch(other, dim3(1, 65536), 1, 0, {});
  launch(other, 1, dim3(33, 32), 0, {});
  launch(bounded, 1, 256, 0, {});
  launch(sized, 1, 32, 0, {});
  launch(other, 1, 1, 50000, {});
  launch(other, 1, 1, 300000, {});
  launch(pairs, 3, 1, 0, {});
  launch(pairs, 4, 1, 0, {attribute(cudaLaunchAttributeClusterDimension, 4, 1, 1)});
  launch(other, 16, 1, 0, {attribute(cudaLaunchAttributeClusterDimension, 16, 1, 1)});
  launch(other, 265, 1024, 0, {attribute(cudaLaunchAttributeCooperative, 1)});
  launch(other, 1, 1, 0, {attribute(cudaLaunchAttributePreferredSharedMemoryCarveout, 500)});
  launch(other, 1, 1, 0, {attribute(cudaLaunchAttributeSynchronizationPolicy, 1)});
  launch(other, 1, 1, 0, {attribute(cudaLaunchAttributeLaunchCompletionEvent, 0)});
  launch(other, 1, 1, 0, {attribute(999, 0)});
  show(cudaLaunchKernel((void*)plain, 1, 1, nullptr, 0, nullptr));
  show(cudaLaunchKernel((void*)break_each_rule, 1, 1, nullptr, 0, nullptr));

  cudaStream_t stream{};
  cudaGraph_t graph{};
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  show(cudaLaunchKernel((void*)other, 1, 1, nullptr, 0, nullptr));
  show(cudaLaunchKernel((void*)other, 1, 1, nullptr, 0, stream));
  cudaStreamEndCapture(stream, &graph);
  cudaStreamDestroy(stream);
  show(cudaLaunchKernel((void*)other, 1, 1, nullptr, 0, stream));
}

void through_driver_and_graph() {
  CUfunction function{};
  cudaGetFuncBySymbol(&function, (void*)plain);
  char packed[16] = {};
  size_t size = sizeof packed;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  show(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));

  cudaGraph_t graph{};
  cudaGraphNode_t node{};
  cudaGraphCreate(&graph, 0);
  const cudaKernelNodeParams given{(void*)bounded, 1, 129};
  show(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &given));
}

// CUDA 13.2 has 17 for the cluster's mode and 18 for shared memory's. 1 requires a portable size, and 2 waives it.
void use_modes(int* cell) {
  constexpr int kBytes = 100000;
  const cudaLaunchAttribute large = attribute(cudaLaunchAttributeClusterDimension, 16, 1, 1);
  launch(other, 16, 1, 0, {large, attribute(17, 2)});
  cudaFuncSetAttribute(other, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  for (unsigned mode : {0, 1, 3}) launch(other, 16, 1, 0, {large, attribute(17, mode)});
  for (unsigned mode : {0, 1, 2}) launch(uses_shared, 1, 1, kBytes, {attribute(18, mode)}, kBytes, cell);
  // CUDA 13.4 gives a kernel the same mode, as its attribute 16.
  show(cudaFuncSetAttribute(uses_shared, cudaFuncAttribute(16), 2));
  for (unsigned mode : {0, 1}) launch(uses_shared, 1, 1, kBytes, {attribute(18, mode)}, kBytes, cell);
  cudaDeviceSynchronize();
  std::printf("cell %d", *cell);
}

int main(int, char** arguments) {
  const std::string scenario = arguments[1];
  int* cell = nullptr;
  cudaMallocManaged(&cell, sizeof *cell);
  *cell = 0;
  if (scenario == "rules") break_each_rule();
  if (scenario == "driver") through_driver_and_graph();
  if (scenario == "modes") use_modes(cell);
  if (scenario == "future") launch(other, 1, 1, 0, {attribute(25, 1)});
  if (scenario == "loop") {
    for (int threads = 2000; threads < 2100; ++threads) {
      other<<<1, threads>>>();
      plain<<<1, threads>>>(cell);
    }
  }
  if (scenario == "long-refused") launch_generic<1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16>(cell, 2000);
  if (scenario == "long-fault") launch_generic<1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16>(nullptr, 1);
  if (scenario == "long") launch_generic<1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16>(cell, 1);
  cudaDeviceSynchronize();
}
