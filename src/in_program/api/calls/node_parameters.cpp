// Reading the parameters of a node of any type.
#include "in_program/api/graph_nodes.h"
#include "in_program/api/newer_calls.h"

namespace wg::api {
namespace {

using driver::Node;

// The struct of each type in the union starts as the one that the call for that type fills.
template <class Earlier, class Later>
Earlier* head_of(Later& later) {
  static_assert(sizeof(Earlier) <= sizeof(Later));
  return reinterpret_cast<Earlier*>(&later);
}

// The node keeps the list that the result points to.
void describe_conditional(Node& node, CUDA_CONDITIONAL_NODE_PARAMS& given) {
  const auto& work = work_of<driver::Conditional>(node);
  given.handle = work.condition->cell->address();
  given.type = static_cast<CUgraphConditionalNodeType>(work.type);
  given.size = low_word(work.bodies.size());
  given.phGraph_out = std::any_cast<std::vector<cudaGraph_t>&>(node.parameters).data();
}

// The two APIs lay the union out alike, but for kernels' contexts and for copies.
void describe(cudaGraphNode_t handle, cudaGraphNodeParams* result) {
  Node& node = Node::at(handle);
  std::memset(static_cast<void*>(&out(result)), 0, sizeof *result);
  auto& given = *head_of<CUgraphNodeParams>(*result);
  given.type = static_cast<CUgraphNodeType>(node_type(node.work));
  switch (given.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      if (is_runtime_call())
        return WG_BODY(cudaGraphKernelNodeGetParams)(handle, head_of<cudaKernelNodeParams>(result->kernel));
      return WG_BODY(cuGraphKernelNodeGetParams)(handle, head_of<CUDA_KERNEL_NODE_PARAMS>(given.kernel));
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      if (is_runtime_call()) return WG_BODY(cudaGraphMemcpyNodeGetParams)(handle, &result->memcpy.copyParams);
      return WG_BODY(cuGraphMemcpyNodeGetParams)(handle, &given.memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return WG_BODY(cudaGraphMemsetNodeGetParams)(handle, head_of<cudaMemsetParams>(given.memset));
    case CU_GRAPH_NODE_TYPE_HOST:
      return WG_BODY(cudaGraphHostNodeGetParams)(handle, head_of<cudaHostNodeParams>(given.host));
    case CU_GRAPH_NODE_TYPE_GRAPH: return WG_BODY(cudaGraphChildGraphNodeGetGraph)(handle, &given.graph.graph);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return WG_BODY(cudaGraphEventWaitNodeGetEvent)(handle, &given.eventWait.event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return WG_BODY(cudaGraphEventRecordNodeGetEvent)(handle, &given.eventRecord.event);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      return WG_BODY(cudaGraphMemAllocNodeGetParams)(handle, head_of<cudaMemAllocNodeParams>(given.alloc));
    case CU_GRAPH_NODE_TYPE_MEM_FREE: return WG_BODY(cudaGraphMemFreeNodeGetParams)(handle, &given.free.dptr);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: return describe_conditional(node, given.conditional);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP: throw not_modelled("reading a node's batch of memory operations");
    default: return;
  }
}

}  // namespace

WG_NEWER_AS(13020, kRuntime, cudaGraphNodeGetParams, describe);
WG_NEWER_AS(13020, kDriver, cuGraphNodeGetParams, describe);

}  // namespace wg::api
