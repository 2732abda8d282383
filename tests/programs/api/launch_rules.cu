// flags: -lcuda
// needs: sm_90
// Which launches are refused, with which code and at which call, and the shape that the others run with.
#include <cstring>
#include <string>

#include "probe.h"

struct Seen {
  unsigned blocks, grid, block, cluster;
};

__device__ void note(Seen* seen) {
  if (threadIdx.x + threadIdx.y + threadIdx.z != 0) return;
  atomicAdd(&seen->blocks, 1);
  seen->grid = gridDim.x;
  seen->block = blockDim.x;
  seen->cluster = __clusterSizeInBlocks();
}

__global__ void plain(Seen* seen) { note(seen); }
__global__ void __launch_bounds__(128, 1, 2) bounded(Seen* seen) { note(seen); }
__global__ void __cluster_dims__(2) pairs(Seen* seen) { note(seen); }
__global__ void __cluster_dims__() any_cluster(Seen* seen) { note(seen); }
__block_size__((64, 1, 1)) __global__ void sized(Seen* seen) { note(seen); }
__block_size__((16, 2, 1), (2, 2, 1)) __global__ void sized_clusters(Seen* seen) { note(seen); }
__global__ void no_parameters() {}
__global__ void twelve_bytes(void*, int) {}
__global__ void nine_bytes(void*, char) {}
__global__ void tiled(Seen* seen) {
  __shared__ volatile int tile[5000];
  tile[threadIdx.x] = 0;
  note(seen);
}
__global__ void many_registers(Seen* seen) {
  note(seen);
  if (seen != nullptr) return;
  volatile int* cells = reinterpret_cast<volatile int*>(seen + threadIdx.x);
  int held[100];
#pragma unroll
  for (int i = 0; i < 100; ++i) held[i] = cells[i];
#pragma unroll
  for (int i = 0; i < 100; ++i) cells[i] = held[99 - i];
}

// CUDA C++ has no words for some of PTX's directives. Triton and cuTile write `.reqntid`.
const void* with_directive(const std::string& directive) {
  const std::string ptx =
      ".version 9.0\n.target sm_90\n.address_size 64\n.entry k(.param .u64 seen) " + directive + R"({
    .reg .b32 a, b; .reg .b64 at; .reg .pred later;
    mov.u32 a, %tid.x; mov.u32 b, %tid.y; or.b32 a, a, b; setp.ne.u32 later, a, 0; @later ret;
    ld.param.u64 at, [seen]; red.add.u32 [at], 1;
    mov.u32 a, %nctaid.x; st.u32 [at+4], a; mov.u32 a, %ntid.x; st.u32 [at+8], a;
    mov.u32 a, %cluster_nctarank; st.u32 [at+12], a; })";
  cudaLibrary_t library{};
  cudaKernel_t kernel{};
  MUST(cudaLibraryLoadData(&library, strdup(ptx.c_str()), nullptr, nullptr, 0, nullptr, nullptr, 0));
  MUST(cudaLibraryGetKernel(&kernel, library, "k"));
  return kernel;
}

cudaLaunchAttribute attribute(cudaLaunchAttributeID id, unsigned x, unsigned y = 0, unsigned z = 0) {
  cudaLaunchAttribute made{id};
  made.val.clusterDim = {x, y, z};
  return made;
}
cudaLaunchAttribute cluster(unsigned x, unsigned y = 1, unsigned z = 1) {
  return attribute(cudaLaunchAttributeClusterDimension, x, y, z);
}
cudaLaunchAttribute preferred(unsigned x, unsigned y = 1, unsigned z = 1) {
  return attribute(cudaLaunchAttributePreferredClusterDimension, x, y, z);
}

struct Case {
  const char* name;
  const void* kernel;
  dim3 grid, block;
  std::vector<cudaLaunchAttribute> attributes;
  unsigned shared = 0;
};

Seen* seen;
void* arguments[] = {&seen};
cudaStream_t stream;

bool passes(const char* step, int status) {
  cudaGetLastError();
  if (status != 0) std::printf(" %s %d", step, status);
  return status == 0;
}

void show_shape() {
  MUST(cudaStreamSynchronize(stream));
  const Seen shape = fetched(seen);
  std::printf(" ran %u/%u/%u/%u", shape.blocks, shape.grid, shape.block, shape.cluster);
  MUST(cudaMemset(seen, 0, sizeof *seen));
}

void show_node(cudaGraphNode_t node) {
  CUDA_KERNEL_NODE_PARAMS given{};
  cudaLaunchAttributeValue value{};
  MUST(cuGraphKernelNodeGetParams(node, &given));
  MUST(cudaGraphKernelNodeGetAttribute(node, cudaLaunchAttributeClusterDimension, &value));
  std::printf(" holds %u/%u/%u", given.gridDimX, given.blockDimX, value.clusterDim.x);
}

void run_graph(cudaGraph_t graph) {
  cudaGraphExec_t instance{};
  if (!passes("instantiate", cudaGraphInstantiate(&instance, graph))) return;
  if (passes("launch", cudaGraphLaunch(instance, stream))) show_shape();
}

void as_node(const Case& c) {
  cudaGraph_t graph{};
  cudaGraphNode_t node{};
  MUST(cudaGraphCreate(&graph, 0));
  const cudaKernelNodeParams given{const_cast<void*>(c.kernel), c.grid, c.block, c.shared, arguments};
  if (!passes("add", cudaGraphAddKernelNode(&node, graph, nullptr, 0, &given))) return;
  for (const cudaLaunchAttribute& each : c.attributes) {
    if (!passes("set", cudaGraphKernelNodeSetAttribute(node, each.id, &each.val))) return;
  }
  show_node(node);
  run_graph(graph);
}

void captured(const Case& c, const cudaLaunchConfig_t& configuration) {
  cudaGraph_t graph{};
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  const bool launched = passes("launch", cudaLaunchKernelExC(&configuration, c.kernel, arguments));
  if (!passes("end", cudaStreamEndCapture(stream, &graph)) || !launched) return;
  cudaGraphNode_t node{};
  size_t count = 1;
  MUST(cudaGraphGetNodes(graph, &node, &count));
  show_node(node);
  run_graph(graph);
}

void ask(Case c) {
  const auto count = unsigned(c.attributes.size());
  const cudaLaunchConfig_t configuration{c.grid, c.block, c.shared, stream, c.attributes.data(), count};
  std::printf("%s: runtime", c.name);
  if (passes("gives", cudaLaunchKernelExC(&configuration, c.kernel, arguments))) show_shape();

  cudaKernel_t kernel{};
  if (cudaGetKernel(&kernel, c.kernel) != cudaSuccess) kernel = (cudaKernel_t)c.kernel;
  const CUlaunchConfig for_driver{c.grid.x,  c.grid.y,  c.grid.z,
                                  c.block.x, c.block.y, c.block.z,
                                  c.shared,  stream,    (CUlaunchAttribute*)c.attributes.data(),
                                  count};
  std::printf("; driver");
  if (passes("gives", cuLaunchKernelEx(&for_driver, (CUfunction)kernel, arguments, nullptr))) show_shape();
  std::printf("; node");
  as_node(c);
  std::printf("; capture");
  captured(c, configuration);
  std::printf("\n");
}

// A cooperative grid that the driver lets through, though it does not fit, never ends on the card. So none is run.
void ask_without_running(Case c) {
  const auto count = unsigned(c.attributes.size());
  const cudaLaunchConfig_t configuration{c.grid, c.block, c.shared, stream, c.attributes.data(), count};
  cudaGraph_t graph{};
  cudaGraphExec_t instance{};
  std::printf("%s:", c.name);
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  passes("launch", cudaLaunchKernelExC(&configuration, c.kernel, arguments));
  const bool fits = passes("end", cudaStreamEndCapture(stream, &graph)) &&
                    passes("instantiate", cudaGraphInstantiate(&instance, graph));
  std::printf(fits ? " accepted\n" : "\n");
}

void ask_about_parameters() {
  CUfunction function{};
  MUST(cudaGetFuncBySymbol(&function, (void*)plain));
  Seen* packed[1024] = {seen};
  for (size_t size : {0, 4, 8, 9, 16, 64, 4096, 8192}) {
    void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    cudaGraph_t graph{};
    cudaGraphNode_t node{};
    MUST(cudaGraphCreate(&graph, 0));
    const CUDA_KERNEL_NODE_PARAMS given{function, 1, 1, 1, 1, 1, 1, 0, nullptr, extra};
    std::printf("%zu bytes for 8: node %d", size, cuGraphAddKernelNode(&node, graph, nullptr, 0, &given));
    // Captured, as a kernel with half a pointer must not run.
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    std::printf(", launch %d\n", cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, extra));
    cudaStreamEndCapture(stream, &graph);
    cudaGetLastError();
  }
  size_t size = 8;
  void* whole[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  void* no_buffer[] = {CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  void* unknown_tag[] = {(void*)9, packed, CU_LAUNCH_PARAM_END};
  SHOW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, whole));
  SHOW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, no_buffer));
  SHOW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, unknown_tag));
  SHOW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr));
  SHOW(cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
  SHOW(cudaLaunchKernel((void*)plain, 1, 1, nullptr, 0, stream));
  SHOW(cudaLaunchKernel((void*)plain, 1, 1, arguments, size_t{1} << 32, stream));
  SHOW(cudaLaunchKernel((void*)ask_about_parameters, 1, 1, arguments, 0, stream));
}

void ask_about_padding() {
  char packed[64] = {};
  for (void* kernel : {(void*)no_parameters, (void*)twelve_bytes, (void*)nine_bytes}) {
    CUfunction function{};
    MUST(cudaGetFuncBySymbol(&function, kernel));
    std::printf("packed arguments:");
    for (size_t size : {0, 1, 8, 9, 10, 12, 13, 16, 17}) {
      void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
      std::printf(" %zu gives %d;", size, cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, extra));
    }
    void* no_size[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_END};
    void* nothing[] = {CU_LAUNCH_PARAM_END};
    std::printf(" no size %d;", cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, no_size));
    std::printf(" nothing %d\n", cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nothing));
  }
}

int main() {
  MUST(cudaMalloc(&seen, sizeof *seen));
  MUST(cudaMemset(seen, 0, sizeof *seen));
  MUST(cudaStreamCreate(&stream));
  const void *required = with_directive(".reqntid 64"), *square = with_directive(".reqntid 8, 8"),
             *at_most = with_directive(".maxntid 8, 8");
  const cudaLaunchAttribute together = attribute(cudaLaunchAttributeCooperative, 1),
                            no_carveout = attribute(cudaLaunchAttributePreferredSharedMemoryCarveout, 0);
  const Case cases[] = {
      {"plain", (void*)plain, 4, 32},
      {"empty grid", (void*)plain, 0, 32},
      {"empty block", (void*)plain, 1, 0},
      {"block of 1025", (void*)plain, 1, 1025},
      {"grid y of 65536", (void*)plain, dim3(1, 65536), 1},
      {"shared memory at the limit", (void*)tiled, 1, 32, {}, 29152},
      {"shared memory over the limit", (void*)tiled, 1, 32, {}, 29153},
      {"over the launch bounds", (void*)bounded, 1, 129},
      {"too many registers", (void*)many_registers, 1, 1024},
      {"too many registers and too much shared memory", (void*)many_registers, 1, 1024, {}, 50000},
      {"too many registers and a bad cluster", (void*)many_registers, 1, 1024, {cluster(2)}},
      {"too much shared memory and a bad cluster", (void*)plain, 1, 32, {cluster(2)}, 50000},
      {"empty block and a bad cluster", (void*)plain, 1, 0, {cluster(2)}},
      {".reqntid 64, with 64", required, 3, 64},
      {".reqntid 64, with 1", required, 3, 1},
      {".reqntid 64, with 0", required, 3, dim3(0, 0, 0)},
      {".reqntid 64, with 32", required, 3, 32},
      {".reqntid 64, with 128", required, 3, 128},
      {".reqntid 8, 8, with 64", square, 3, 64},
      {".reqntid 8, 8, with 1", square, 3, 1},
      {".reqntid 8, 8, with 8 x 1", square, 3, 8},
      {".maxntid 8, 8, with 64", at_most, 3, 64},
      {".maxntid 8, 8, with 1", at_most, 3, 1},
      {".maxntid 8, 8, with 65", at_most, 3, 65},
      {"sized, with 1", (void*)sized, 3, 1},
      {"sized, with 64", (void*)sized, 3, 64},
      {"sized, with 32", (void*)sized, 3, 32},
      {"sized, with 0", (void*)sized, 3, dim3(0, 0, 0)},
      {"sized, in clusters of 2", (void*)sized, 4, 1, {cluster(2)}},
      {"sized, in clusters of 1", (void*)sized, 4, 1, {cluster(1)}},
      {"sized clusters", (void*)sized_clusters, 3, 1},
      {"sized clusters, with their own size", (void*)sized_clusters, 3, 1, {cluster(2, 2)}},
      {"sized clusters, with their own size, even", (void*)sized_clusters, dim3(2, 2), 1, {cluster(2, 2)}},
      {"sized clusters, with another size", (void*)sized_clusters, 4, 1, {cluster(4)}},
      {"sized clusters, 32768 in y", (void*)sized_clusters, dim3(1, 32768), 1},
      {"sized clusters, cooperative", (void*)sized_clusters, 3, 1, {together}},
      {"pairs", (void*)pairs, 4, 32},
      {"pairs, odd grid", (void*)pairs, 3, 32},
      {"pairs, with their own size", (void*)pairs, 4, 32, {cluster(2)}},
      {"pairs, with another size", (void*)pairs, 4, 32, {cluster(4)}},
      {"pairs, with zeros", (void*)pairs, 4, 32, {cluster(0, 0, 0)}},
      {"any cluster, with none", (void*)any_cluster, 4, 32},
      {"any cluster, with 1", (void*)any_cluster, 4, 32, {cluster(1)}},
      {"any cluster, with 4", (void*)any_cluster, 4, 32, {cluster(4)}},
      {"cluster of zeros", (void*)plain, 4, 32, {cluster(0, 0, 0)}},
      {"cluster with one zero", (void*)plain, 4, 32, {cluster(2, 0, 1)}},
      {"cluster of 3", (void*)plain, 6, 32, {cluster(3)}},
      {"cluster that does not divide", (void*)plain, 4, 32, {cluster(3)}},
      {"cluster of 2 x 2 x 2", (void*)plain, dim3(2, 2, 2), 32, {cluster(2, 2, 2)}},
      {"cluster of 9", (void*)plain, 9, 32, {cluster(9)}},
      {"cluster of 32", (void*)plain, 32, 32, {cluster(32)}},
      {"cluster given twice", (void*)plain, 4, 32, {cluster(2), cluster(4)}},
      {"cluster over the launch bounds", (void*)bounded, 4, 32, {cluster(4)}},
      {"preferred cluster alone", (void*)plain, 8, 32, {preferred(4)}},
      {"preferred cluster, the same", (void*)plain, 8, 32, {cluster(2), preferred(2)}},
      {"preferred cluster, twice", (void*)plain, 8, 32, {cluster(2), preferred(4)}},
      {"preferred cluster, no multiple", (void*)plain, 6, 32, {cluster(2), preferred(3)}},
      {"preferred cluster that does not divide", (void*)plain, 6, 32, {cluster(2), preferred(4)}},
      {"preferred cluster of 32", (void*)plain, 32, 32, {cluster(2), preferred(32)}},
      {"cooperative", (void*)plain, 4, 32, {together}},
      {"cooperative, over", (void*)plain, 265, 1024, {together}},
      {"cooperative and programmatic",
       (void*)plain,
       4,
       32,
       {attribute(cudaLaunchAttributeProgrammaticStreamSerialization, 1), together}},
  };
  for (const Case& c : cases) ask(c);
  const Case large[] = {
      {"cooperative, full", (void*)plain, 264, 1024, {together}},
      {"cooperative, too many registers", (void*)many_registers, 1, 1024, {together}},
      {"cooperative pairs, full", (void*)pairs, 264, 1024, {together}},
      {"cooperative pairs, over", (void*)pairs, 266, 1024, {together}},
      {"cooperative small pairs, 8 for each SM", (void*)pairs, 1056, 32, {together}},
      {"cooperative small pairs, more", (void*)pairs, 1058, 32, {together}},
      {"cooperative clusters of 1, 9 for each SM", (void*)plain, 1188, 32, {cluster(1), together}},
      {"cooperative and sized, 9 for each SM", (void*)sized, 1188, 1, {together}},
      {"cooperative clusters of 8, 24", (void*)plain, 192, 1024, {cluster(8), together}},
      {"cooperative clusters of 8, 33", (void*)plain, 264, 1024, {cluster(8), together}},
      {"cooperative, over and a bad cluster", (void*)pairs, 999, 1024, {together}},
      {"cooperative, with no carve-out", (void*)tiled, 264, 32, {no_carveout, together}},
  };
  for (const Case& c : large) ask_without_running(c);

  MUST(cudaFuncSetAttribute(plain, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  ask({"non-portable cluster of 16", (void*)plain, 16, 32, {cluster(16)}});
  ask({"non-portable cluster of 17", (void*)plain, 17, 32, {cluster(17)}});
  MUST(cudaFuncSetCacheConfig(tiled, cudaFuncCachePreferL1));
  ask_without_running({"cooperative, preferring L1", (void*)tiled, 264, 32, {together}});
  MUST(cudaFuncSetAttribute(tiled, cudaFuncAttributePreferredSharedMemoryCarveout, 0));
  ask_without_running({"cooperative, the function with no carve-out", (void*)tiled, 264, 32, {together}});
  ask_without_running({"cooperative, the launch with all",
                       (void*)tiled,
                       264,
                       32,
                       {attribute(cudaLaunchAttributePreferredSharedMemoryCarveout, 100), together}});
  ask_about_padding();
  ask_about_parameters();
}
