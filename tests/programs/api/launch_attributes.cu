// flags: -lcuda
// needs: sm_90
// Which values each attribute takes on a launch, a stream, a graph's node and a function, and what reads back.
#include "probe.h"

__global__ void plain() {}
__global__ void target() {}
__global__ void __cluster_dims__(2) pairs() {}
__global__ void __cluster_dims__() any_cluster() {}
__block_size__((64, 1, 1)) __global__ void sized() {}
__block_size__((16, 2, 1), (2, 2, 1)) __global__ void sized_clusters() {}

int code(int status) {
  cudaGetLastError();
  return status;
}

cudaGraphNode_t new_node() {
  cudaGraph_t graph{};
  cudaGraphNode_t node{};
  const cudaKernelNodeParams given{(void*)plain, 2, 32};
  MUST(cudaGraphCreate(&graph, 0));
  MUST(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &given));
  return node;
}

// A window starts with an address, so its size stands for it.
void show_reading(int id, int status, const cudaLaunchAttributeValue& value) {
  if (code(status) != 0) return void(std::printf(" (get %d)", status));
  if (id == cudaLaunchAttributeAccessPolicyWindow)
    return void(std::printf(" = %zu", value.accessPolicyWindow.num_bytes));
  std::printf(" = %#x", id == cudaLaunchAttributeMemSyncDomainMap ? value.cooperative & 0xffff : value.cooperative);
}

void show_stream(cudaStream_t stream, cudaLaunchAttributeID id) {
  cudaLaunchAttributeValue value{};
  show_reading(id, cudaStreamGetAttribute(stream, id, &value), value);
}

void show_node(cudaGraphNode_t node, cudaLaunchAttributeID id) {
  cudaLaunchAttributeValue value{};
  show_reading(id, cudaGraphKernelNodeGetAttribute(node, id, &value), value);
}

void ask(cudaLaunchAttribute attribute) {
  cudaStream_t stream{};
  MUST(cudaStreamCreate(&stream));
  const cudaLaunchConfig_t configuration{2, 32, 0, stream, &attribute, 1};
  std::printf(" launch %d", code(cudaLaunchKernelEx(&configuration, plain)));
  MUST(cudaStreamSynchronize(stream));
  std::printf(", stream %d", code(cudaStreamSetAttribute(stream, attribute.id, &attribute.val)));
  show_stream(stream, attribute.id);
  MUST(cudaStreamDestroy(stream));
  const cudaGraphNode_t node = new_node();
  std::printf(", node %d", code(cudaGraphKernelNodeSetAttribute(node, attribute.id, &attribute.val)));
  show_node(node, attribute.id);
  std::printf("\n");
}

void ask_about_numbers() {
  for (int id = 0; id <= 16; ++id) {
    cudaLaunchAttribute attribute{cudaLaunchAttributeID(id)};
    std::printf("attribute %d at first: stream", id);
    show_stream(nullptr, attribute.id);
    std::printf(", node");
    show_node(new_node(), attribute.id);
    std::printf("\n");
    if (id == 1 || id == 4 || id == 7 || id == 11 || id == 12 || id == 13) continue;
    for (int value : {-9, 0, 1, 2, 3, 4, 5, 100, 101, 0x300, 0x400}) {
      attribute.val.cooperative = value;
      std::printf("attribute %d of %d:", id, value);
      ask(attribute);
    }
  }
  for (int value : {0, 2}) {
    cudaLaunchAttribute attribute{cudaLaunchAttributeDeviceUpdatableKernelNode};
    attribute.val.deviceUpdatableKernelNode.deviceUpdatable = value;
    std::printf("updatable %d:", value);
    ask(attribute);
  }
}

void ask_about_windows() {
  char* memory = nullptr;
  int most = 0;
  MUST(cudaMalloc(&memory, 4096));
  MUST(cudaDeviceGetAttribute(&most, cudaDevAttrMaxAccessPolicyWindowSize, 0));
  const auto window = [](const char* name, void* base, size_t bytes, float ratio, int hit, int miss) {
    cudaLaunchAttribute attribute{cudaLaunchAttributeAccessPolicyWindow};
    attribute.val.accessPolicyWindow = {base, bytes, ratio, cudaAccessProperty(hit), cudaAccessProperty(miss)};
    std::printf("window %s:", name);
    ask(attribute);
  };
  window("of zeros", nullptr, 0, 0, 0, 0);
  window("at null", nullptr, 4096, 1, 2, 1);
  window("of 100 bytes at an odd address", memory + 1, 100, 1, 2, 1);
  window("at the limit", memory, most, 1, 2, 1);
  window("over the limit", memory, most + 1, 1, 2, 1);
  window("with a ratio of 1.5", memory, 4096, 1.5f, 2, 1);
  window("with a ratio of -1", memory, 4096, -1, 2, 1);
  window("with a ratio of NaN", memory, 4096, __builtin_nanf(""), 2, 1);
  window("with hits of kind 3", memory, 4096, 1, 3, 1);
  window("with misses that persist", memory, 4096, 1, 2, 2);
  window("with misses of kind 3", memory, 4096, 1, 2, 3);
  window("of no bytes, with misses that persist", memory, 0, 1, 2, 2);
}

void ask_about_events() {
  for (auto id : {cudaLaunchAttributeProgrammaticEvent, cudaLaunchAttributeLaunchCompletionEvent}) {
    for (int form = 0; form < 5; ++form) {
      cudaLaunchAttribute attribute{id};
      auto& given = attribute.val.programmaticEvent;
      const unsigned flags = cudaEventDisableTiming | (form == 3 ? cudaEventInterprocess : 0);
      if (form != 4) MUST(cudaEventCreateWithFlags(&given.event, flags));
      given.flags = form < 3 ? form : 0;
      const cudaLaunchConfig_t configuration{2, 32, 0, nullptr, &attribute, 1};
      const char* forms[] = {"plain", "external", "with flag 2", "between processes", "null"};
      std::printf("attribute %d, event %s: %d\n", id, forms[form], code(cudaLaunchKernelEx(&configuration, plain)));
    }
  }
}

// A captured launch takes some of its stream's attributes.
void ask_about_capture() {
  cudaStream_t stream{};
  MUST(cudaStreamCreateWithPriority(&stream, 0, -2));
  cudaLaunchAttributeValue value{};
  value.memSyncDomain = cudaLaunchMemSyncDomainRemote;
  MUST(cudaStreamSetAttribute(stream, cudaLaunchAttributeMemSyncDomain, &value));
  value.memSyncDomainMap = {2, 3};
  MUST(cudaStreamSetAttribute(stream, cudaLaunchAttributeMemSyncDomainMap, &value));
  value.accessPolicyWindow = {nullptr, 4096, 1, cudaAccessPropertyPersisting, cudaAccessPropertyStreaming};
  MUST(cudaMalloc(&value.accessPolicyWindow.base_ptr, 4096));
  MUST(cudaStreamSetAttribute(stream, cudaLaunchAttributeAccessPolicyWindow, &value));
  cudaGraph_t graph{};
  cudaGraphNode_t node{};
  size_t count = 1;
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  plain<<<1, 1, 0, stream>>>();
  MUST(cudaStreamEndCapture(stream, &graph));
  MUST(cudaGraphGetNodes(graph, &node, &count));
  for (int id : {1, 8, 9, 10}) {
    std::printf("captured attribute %d", id);
    show_node(node, cudaLaunchAttributeID(id));
    std::printf("\n");
  }
}

void ask_about_functions() {
  for (void* kernel : {(void*)plain, (void*)pairs, (void*)any_cluster, (void*)sized, (void*)sized_clusters}) {
    CUfunction function{};
    MUST(cudaGetFuncBySymbol(&function, kernel));
    std::printf("attributes:");
    for (int id : {0, 1, 3, 7, 8, 9, 10, 11, 12, 13, 14, 15}) {
      int value = -7;
      MUST(cuFuncGetAttribute(&value, CUfunction_attribute(id), function));
      std::printf(" %d", value);
    }
    std::printf("; setting the cluster's width: %d\n",
                code(cudaFuncSetAttribute(kernel, cudaFuncAttributeRequiredClusterWidth, 2)));
  }
  CUfunction function{};
  MUST(cudaGetFuncBySymbol(&function, (void*)target));
  for (int id : {0, 4, 7, 8, 9, 10, 11, 12, 13, 14, 15}) {
    std::printf("function attribute %d:", id);
    for (int value : {-2, -1, 1, 2, 3, 17, 101, 0}) {
      int now = -7;
      const int by_runtime = code(cudaFuncSetAttribute(target, cudaFuncAttribute(id), value));
      const int by_driver = cuFuncSetAttribute(function, CUfunction_attribute(id), value);
      MUST(cuFuncGetAttribute(&now, CUfunction_attribute(id), function));
      std::printf(" %d gives %d/%d = %d;", value, by_runtime, by_driver, id == 4 ? 0 : now);
    }
    std::printf("\n");
  }
  SHOW(cudaFuncSetCacheConfig(target, cudaFuncCache(4)));
  SHOW(cuFuncSetCacheConfig(function, CUfunc_cache(4)));
  SHOW(cudaDeviceSetCacheConfig(cudaFuncCache(4)));
}

int main() {
  ask_about_numbers();
  ask_about_windows();
  ask_about_capture();
  ask_about_events();
  ask_about_functions();
  SHOW(cudaDeviceSynchronize());
}
