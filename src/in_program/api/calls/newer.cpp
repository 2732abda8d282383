// Calls that CUDA 13.1 to 13.5 added. Most say in a new way what an earlier call does.
#include "in_program/api/newer_calls.h"
#include "in_program/api/stream_work.h"
#include "machine/driver/graph/instance.h"

namespace wg::api {

using driver::Graph;
using driver::Node;

WG_NEWER_BOTH(13010, cudaGraphGetId, cuGraphGetId, cudaGraph_t graph, unsigned* id) { out(id) = Graph::at(graph).id(); }
WG_NEWER_BOTH(13010, cudaGraphExecGetId, cuGraphExecGetId, cudaGraphExec_t instance, unsigned* id) {
  out(id) = simulator().instances.get(instance, cudaErrorInvalidValue)->graph().id();
}
WG_NEWER_BOTH(13010, cudaGraphNodeGetContainingGraph, cuGraphNodeGetContainingGraph, cudaGraphNode_t node,
              cudaGraph_t* graph) {
  out(graph) = Node::at(node).graph.handle<cudaGraph_t>();
}
WG_NEWER_BOTH(13010, cudaGraphNodeGetLocalId, cuGraphNodeGetLocalId, cudaGraphNode_t node, unsigned* id) {
  out(id) = Node::at(node).id;
}
WG_NEWER_BOTH(13010, cudaGraphNodeGetToolsId, cuGraphNodeGetToolsId, cudaGraphNode_t handle, unsigned long long* id) {
  const Node& node = Node::at(handle);
  out(id) = u64{node.graph.id()} << 32 | node.id;
}
WG_NEWER(13010, kRuntime, cudaGraphConditionalHandleCreate_v2, cudaGraphConditionalHandle* handle, cudaGraph_t graph,
         CUcontext owner, unsigned initial, unsigned flags) {
  if (owner != nullptr) execution_context(owner);
  WG_BODY(cudaGraphConditionalHandleCreate)(handle, graph, initial, flags);
}

// These two versions refuse a function that is not of the context which is given with it.
static void check_context_of_kernel(const CUgraphNodeParams& given) {
  if (given.type != CU_GRAPH_NODE_TYPE_KERNEL || given.kernel.ctx == nullptr) return;
  const std::shared_ptr<CodeSymbol> symbol = simulator().kernels.find(given.kernel.func);
  if (symbol == nullptr || symbol->unit->home == nullptr) return;
  require(symbol->unit->home->handle == given.kernel.ctx, cudaErrorDeviceUninitialized);
}
WG_NEWER(13040, kDriver, cuGraphAddNode_v3, CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
         const cudaGraphEdgeData* data, size_t count, CUgraphNodeParams* given) {
  check_context_of_kernel(out(given));
  WG_BODY(cudaGraphAddNode)(node, graph, after, data, count, reinterpret_cast<cudaGraphNodeParams*>(given));
}
WG_NEWER(13040, kDriver, cuGraphNodeSetParams_v2, CUgraphNode node, CUgraphNodeParams* given) {
  check_context_of_kernel(out(given));
  using Body = void (*)(cudaGraphNode_t, const cudaGraphNodeParams*);
  const auto set = reinterpret_cast<Body>(Registrar::body_of("cudaGraphNodeSetParams"));
  set(node, reinterpret_cast<const cudaGraphNodeParams*>(given));
}

WG_NEWER(13010, kRuntime, cudaDeviceGetExecutionCtx, CUcontext* handle, int ordinal) {
  CUcontext& result = out(handle);
  result = static_cast<CUcontext>(simulator().activate_primary(simulator().device(ordinal)).handle);
}
WG_NEWER(13010, kRuntime, cudaExecutionCtxGetDevice, int* device, CUcontext handle) {
  out(device) = static_cast<int>(execution_context(handle).ordinal());
}
WG_NEWER(13010, kRuntime, cudaExecutionCtxGetId, CUcontext handle, unsigned long long* id) {
  execution_context(handle);
  WG_BODY(cuCtxGetId)(handle, id);
}
WG_NEWER(13010, kRuntime, cudaExecutionCtxSynchronize, CUcontext handle) {
  execution_context(handle);
  WG_BODY(cuCtxSynchronize_v2)(handle);
}
WG_NEWER(13010, kRuntime, cudaExecutionCtxRecordEvent, CUcontext handle, cudaEvent_t event) {
  execution_context(handle);
  WG_BODY(cuCtxRecordEvent)(handle, event);
}
WG_NEWER(13010, kRuntime, cudaExecutionCtxWaitEvent, CUcontext handle, cudaEvent_t event) {
  execution_context(handle);
  WG_BODY(cuCtxWaitEvent)(handle, event);
}
WG_NEWER(13010, kRuntime, cudaExecutionCtxStreamCreate, cudaStream_t* stream, CUcontext handle, unsigned flags,
         int priority) {
  cudaStream_t& result = out(stream);
  result = create_stream(execution_context(handle), flags, priority);
}

WG_NEWER_BOTH(13020, cudaFuncGetParamCount, cuFuncGetParamCount, const void* function, size_t* count) {
  out(count) = simulator().kernel(function, simulator().any_context())->info.parameters.size();
}
WG_NEWER_AS(13020, kDriver, cuKernelGetParamCount, cudaFuncGetParamCount_body);
// The mode says whether the driver's thread sleeps or spins while it waits, which changes no result.
WG_NEWER_BOTH(13010, cudaLaunchHostFunc_v2, cuLaunchHostFunc_v2, cudaStream_t stream, cudaHostFn_t function, void* data,
              unsigned mode) {
  require(mode <= 1);
  WG_BODY(cudaLaunchHostFunc)(stream, function, data);
}
WG_NEWER_BOTH(13020, cudaMemcpyWithAttributesAsync, cuMemcpyWithAttributesAsync, void* to, const void* from,
              size_t bytes, cudaMemcpyAttributes* attributes, cudaStream_t stream) {
  size_t first = 0;
  WG_BODY(cudaMemcpyBatchAsync)(&to, &from, &bytes, 1, attributes, &first, 1, stream);
}
WG_NEWER_BOTH(13020, cudaMemcpy3DWithAttributesAsync, cuMemcpy3DWithAttributesAsync, cudaMemcpy3DBatchOp* operation,
              unsigned long long flags, cudaStream_t stream) {
  WG_BODY(cudaMemcpy3DBatchAsync)(1, operation, flags, stream);
}

// Where the class has no effect, as here, every request is granted as the small one.
WG_NEWER(13050, kDriver, cuTensorMapSetAllocationClass, CUtensorMap* map, unsigned wanted, unsigned* granted) {
  constexpr unsigned kSmall = 1, kLarge = 2;
  give(granted, kSmall);
  require(map != nullptr && wanted <= kLarge);
}

}  // namespace wg::api
