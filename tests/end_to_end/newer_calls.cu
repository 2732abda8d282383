// Calls that CUDA 13.1 to 13.5 added. It prints each expectation that fails, and then how many held.
#include <cuda.h>

#include <cstdio>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>

#if CUDART_VERSION < 13050
using Context = struct ExecutionContext*;
extern "C" {
cudaError_t cudaGraphGetId(cudaGraph_t, unsigned*);
cudaError_t cudaGraphExecGetId(cudaGraphExec_t, unsigned*);
cudaError_t cudaGraphNodeGetContainingGraph(cudaGraphNode_t, cudaGraph_t*);
cudaError_t cudaGraphNodeGetLocalId(cudaGraphNode_t, unsigned*);
cudaError_t cudaGraphNodeGetToolsId(cudaGraphNode_t, unsigned long long*);
cudaError_t cudaGraphNodeGetParams(cudaGraphNode_t, cudaGraphNodeParams*);
cudaError_t cudaFuncGetParamCount(const void*, size_t*);
cudaError_t cudaLaunchHostFunc_v2(cudaStream_t, cudaHostFn_t, void*, unsigned);
cudaError_t cudaMemcpyWithAttributesAsync(void*, const void*, size_t, cudaMemcpyAttributes*, cudaStream_t);
cudaError_t cudaMemcpy3DWithAttributesAsync(cudaMemcpy3DBatchOp*, unsigned long long, cudaStream_t);
cudaError_t cudaDeviceGetExecutionCtx(Context*, int);
cudaError_t cudaExecutionCtxGetDevice(int*, Context);
cudaError_t cudaExecutionCtxGetId(Context, unsigned long long*);
cudaError_t cudaExecutionCtxStreamCreate(cudaStream_t*, Context, unsigned, int);
cudaError_t cudaExecutionCtxRecordEvent(Context, cudaEvent_t);
cudaError_t cudaExecutionCtxWaitEvent(Context, cudaEvent_t);
cudaError_t cudaExecutionCtxSynchronize(Context);
cudaError_t cudaGraphConditionalHandleCreate_v2(cudaGraphConditionalHandle*, cudaGraph_t, Context, unsigned, unsigned);
CUresult cuGraphAddNode_v3(CUgraphNode*, CUgraph, const CUgraphNode*, const CUgraphEdgeData*, size_t,
                           CUgraphNodeParams*);
CUresult cuGraphNodeSetParams_v2(CUgraphNode, CUgraphNodeParams*);
CUresult cuGraphNodeGetParams(CUgraphNode, CUgraphNodeParams*);
}
#else
using Context = cudaExecutionContext_t;
#endif

int held = 0;
#define EXPECT(...) ((__VA_ARGS__) ? ++held : std::printf("line %d: %s\n", __LINE__, #__VA_ARGS__))
#define OK(...) EXPECT((__VA_ARGS__) == 0)

__global__ void put(int* cell, int value) { *cell = value; }

void identities(const char* dot_file) {
  cudaGraph_t graph{}, clone{}, owner{};
  cudaGraphNode_t first{}, second{}, twin{};
  cudaGraphExec_t instance{};
  unsigned ids[3] = {}, local[3] = {};
  unsigned long long tools[2] = {};
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddEmptyNode(&first, graph, nullptr, 0));
  OK(cudaGraphNodeGetLocalId(first, &local[0]));
  OK(cudaGraphDestroyNode(first));
  OK(cudaGraphAddEmptyNode(&second, graph, nullptr, 0));
  OK(cudaGraphClone(&clone, graph));
  OK(cudaGraphNodeFindInClone(&twin, second, clone));
  OK(cudaGraphInstantiate(&instance, graph));
  OK(cudaGraphGetId(graph, &ids[0]) | cudaGraphGetId(clone, &ids[1]) | cudaGraphExecGetId(instance, &ids[2]));
  EXPECT(ids[0] != ids[1] && ids[1] != ids[2] && ids[0] != ids[2]);
  OK(cudaGraphNodeGetLocalId(second, &local[1]) | cudaGraphNodeGetLocalId(twin, &local[2]));
  EXPECT(local[0] != local[1] && local[1] == local[2]);
  OK(cudaGraphNodeGetToolsId(second, &tools[0]) | cudaGraphNodeGetToolsId(twin, &tools[1]));
  EXPECT(tools[0] != tools[1]);
  EXPECT(cudaGraphNodeGetContainingGraph(twin, &owner) == 0 && owner == clone);
  EXPECT(cudaGraphNodeGetLocalId(first, &local[0]) == cudaErrorInvalidValue);
  OK(cudaGraphDebugDotPrint(graph, dot_file, 0));
  std::stringstream dot;
  dot << std::ifstream(dot_file).rdbuf();
  EXPECT(dot.str().find("graph_" + std::to_string(ids[0]) + "_node_" + std::to_string(local[1])) != std::string::npos);
}

void nodes(int* cell) {
  cudaGraph_t graph{};
  cudaGraphNode_t node{};
  cudaGraphExec_t instance{};
  int value = 5;
  void* arguments[] = {&cell, &value};
  CUgraphNodeParams given{CU_GRAPH_NODE_TYPE_KERNEL}, by_driver{};
  OK(cudaGetFuncBySymbol(&given.kernel.func, (void*)put));
  given.kernel = {given.kernel.func, 2, 1, 1, 3, 1, 1, 0, arguments};
  OK(cudaGraphCreate(&graph, 0));
  OK(cuGraphAddNode_v3(&node, graph, nullptr, nullptr, 0, &given));
  value = 6;
  OK(cuGraphNodeSetParams_v2(node, &given));
  cudaGraphNodeParams read{};
  OK(cudaGraphNodeGetParams(node, &read) | cuGraphNodeGetParams(node, &by_driver));
  EXPECT(read.type == cudaGraphNodeTypeKernel && read.kernel.gridDim.x == 2 && *(int*)read.kernel.kernelParams[1] == 6);
  EXPECT(by_driver.kernel.blockDimX == 3 && by_driver.kernel.func == given.kernel.func);

  OK(cudaGraphAddMemcpyNode1D(&node, graph, &node, 1, cell + 1, cell, 4, cudaMemcpyDefault));
  OK(cudaGraphNodeGetParams(node, &read) | cuGraphNodeGetParams(node, &by_driver));
  EXPECT(read.type == cudaGraphNodeTypeMemcpy && read.memcpy.copyParams.dstPtr.ptr == cell + 1);
  EXPECT(by_driver.memcpy.copyParams.WidthInBytes == 4);

  cudaGraphNodeParams branch{cudaGraphNodeTypeConditional};
  OK(cudaGraphConditionalHandleCreate_v2(&branch.conditional.handle, graph, nullptr, 1, cudaGraphCondAssignDefault));
  branch.conditional.size = 1;
  OK(cudaGraphAddNode(&node, graph, &node, nullptr, 1, &branch));
  OK(cudaGraphNodeGetParams(node, &read));
  EXPECT(read.conditional.handle == branch.conditional.handle && read.conditional.size == 1);
  const cudaMemsetParams fill{cell + 2, 0, 9, 4, 1, 1};
  OK(cudaGraphAddMemsetNode(&node, read.conditional.phGraph_out[0], nullptr, 0, &fill));
  EXPECT(cudaGraphNodeGetParams(node, &read) == 0 && read.memset.value == 9);

  OK(cudaGraphInstantiate(&instance, graph));
  OK(cudaGraphLaunch(instance, nullptr));
  OK(cudaDeviceSynchronize());
  EXPECT(cell[0] == 6 && cell[1] == 6 && cell[2] == 9);
}

void streams(int* cell) {
  cudaStream_t stream{};
  OK(cudaStreamCreate(&stream));
  const int values[] = {11, 12};
  cudaMemcpyAttributes attributes{cudaMemcpySrcAccessOrderStream};
  OK(cudaMemcpyWithAttributesAsync(cell, values, sizeof values, &attributes, stream));
  cudaMemcpy3DBatchOp box{{cudaMemcpyOperandTypePointer}, {cudaMemcpyOperandTypePointer}, {4, 1, 1}};
  box.src.op.ptr.ptr = cell + 1, box.dst.op.ptr.ptr = cell + 2, box.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  OK(cudaMemcpy3DWithAttributesAsync(&box, 0, stream));
  const cudaHostFn_t add = [](void* cells) { ((int*)cells)[0] += ((int*)cells)[2]; };
  OK(cudaLaunchHostFunc_v2(stream, add, cell, 1));
  EXPECT(cudaLaunchHostFunc_v2(stream, add, cell, 2) == cudaErrorInvalidValue);
  OK(cudaStreamSynchronize(stream));
  EXPECT(cell[0] == 23);
  size_t count = 0;
  EXPECT(cudaFuncGetParamCount((void*)put, &count) == 0 && count == 2);
}

// The second device is never made current.
void contexts() {
  Context here{}, there{};
  cudaStream_t stream{};
  cudaEvent_t event{};
  int device = -1;
  unsigned long long ids[2] = {};
  OK(cudaDeviceGetExecutionCtx(&here, 0) | cudaDeviceGetExecutionCtx(&there, 1));
  EXPECT(cudaExecutionCtxGetDevice(&device, there) == 0 && device == 1);
  OK(cudaExecutionCtxGetId(here, &ids[0]) | cudaExecutionCtxGetId(there, &ids[1]));
  EXPECT(ids[0] != ids[1]);
  OK(cudaExecutionCtxStreamCreate(&stream, there, cudaStreamNonBlocking, -2));
  EXPECT(cudaStreamGetDevice(stream, &device) == 0 && device == 1);
  static int order = 0;
  OK(cudaEventCreate(&event));
  OK(cudaLaunchHostFunc(
      nullptr, [](void*) { order = order * 10 + 1; }, nullptr));
  OK(cudaExecutionCtxRecordEvent(here, event));
  OK(cudaExecutionCtxWaitEvent(there, event));
  OK(cudaLaunchHostFunc(
      stream, [](void*) { order = order * 10 + 2; }, nullptr));
  OK(cudaExecutionCtxSynchronize(there));
  EXPECT(order == 12 && cudaGetDevice(&device) == 0 && device == 0);
  EXPECT(cudaExecutionCtxSynchronize(nullptr) == cudaErrorInvalidValue);
}

// CUDA 13.2 numbers them from 9: the type, the handles, the location's id and type, and the largest size.
void pools() {
  cudaMemPool_t pool{};
  const cudaMemPoolProps given{cudaMemAllocationTypePinned, cudaMemHandleTypeNone, {cudaMemLocationTypeDevice, 1}};
  OK(cudaMemPoolCreate(&pool, &given));
  const unsigned long long expected[] = {1, 0, 1, 1, 0};
  for (int i = 0; i < 5; ++i) {
    unsigned long long value = 0;
    EXPECT(cudaMemPoolGetAttribute(pool, cudaMemPoolAttr(9 + i), &value) == 0 && value == expected[i]);
  }
}

int main(int, char** arguments) {
  int* cell = nullptr;
  cudaGraph_t graph{};
  unsigned id = 0;
  cudaGraphCreate(&graph, 0);
  if (const cudaError_t status = cudaGraphGetId(graph, &id)) return std::puts(cudaGetErrorName(status)), 0;
  cudaMallocManaged(&cell, 64);
  identities(arguments[1]);
  nodes(cell);
  streams(cell);
  contexts();
  pools();
  std::printf("%d held\n", held);
}
