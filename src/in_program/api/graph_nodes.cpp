#include "in_program/api/graph_nodes.h"

#include "in_program/api/access_rights.h"
#include "in_program/api/kernel_arguments.h"
#include "in_program/api/newer_calls.h"
#include "in_program/api/stream_work.h"
#include "in_program/api/transfers.h"
#include "machine/driver/launch.h"

namespace wg::api {
namespace {

using driver::Graph;
using driver::Node;

template <class Work>
NodeContent with_extent(const Work& work, std::any parameters = {}) {
  require(!work.extent.empty());
  note_kept_by_graph(work);
  return {work, std::move(parameters)};
}

// CUDA 13.1 added a context to the runtime's parameters, where earlier programs have zeros.
NodeContent kernel_node_in_context(const cudaKernelNodeParamsV2& given) {
  const auto owner = load<CUcontext>(&given.extra + 1);
  return {launch_of(given.func, owner != nullptr ? execution_context(owner) : context(), given.gridDim, given.blockDim,
                    given.sharedMemBytes, {given.kernelParams, given.extra, true})};
}

// Later versions of a struct add fields at its end.
template <class Earlier, class Later>
const Earlier* as(const Later& later) {
  static_assert(sizeof(Earlier) <= sizeof(Later));
  return reinterpret_cast<const Earlier*>(&later);
}

Node& add_conditional(Graph& graph, std::span<const driver::Predecessor> after, cudaConditionalNodeParams& given) {
  require(given.type <= cudaGraphCondTypeSwitch && given.size != 0 &&
          given.size <= (given.type == cudaGraphCondTypeSwitch ? 1U << 16
                         : given.type == cudaGraphCondTypeIf   ? 2
                                                               : 1));
  driver::Conditional work{.type = given.type};
  for (const Graph* owner = &graph; owner != nullptr; owner = owner->parent) {
    for (const std::shared_ptr<driver::Condition>& condition : owner->conditions) {
      if (condition->cell->address() == given.handle) work.condition = condition;
    }
  }
  require(work.condition != nullptr && !work.condition->is_used);
  std::vector<cudaGraph_t> handles;
  while (handles.size() < given.size)
    handles.push_back(work.bodies.emplace_back(std::make_shared<Graph>())->handle<cudaGraph_t>());
  Node& node = graph.add(work, after);
  work.condition->is_used = true;
  given.phGraph_out = node.parameters.emplace<std::vector<cudaGraph_t>>(std::move(handles)).data();
  return node;
}

// The node takes the graph itself, so that may hold memory nodes.
Node& add_moved_child(Graph& graph, std::span<const driver::Predecessor> after, cudaGraph_t handle) {
  const std::shared_ptr<Graph> child = simulator().graphs.get(handle, cudaErrorInvalidValue);
  for (const Graph* outer = &graph; outer != nullptr; outer = outer->parent) require(outer != child.get());
  Node& node = graph.add(driver::ChildGraph{child}, after);
  simulator().graphs.remove(handle);
  return node;
}

}  // namespace

std::vector<driver::Predecessor> predecessors(const cudaGraphNode_t* nodes, const cudaGraphEdgeData* data,
                                              size_t count) {
  std::vector<driver::Predecessor> all;
  for (cudaGraphNode_t node : listed(nodes, count))
    all.push_back({node, data != nullptr ? *data++ : cudaGraphEdgeData{}});
  return all;
}

void prepare_kernels(driver::Work& work) {
  if (auto* launch = std::get_if<driver::KernelLaunch>(&work)) prepare_launch(*launch);
  for (const std::shared_ptr<Graph>& inner : inner_graphs(work)) prepare_kernels(*inner);
}

void prepare_kernels(const Graph& graph) {
  for (const std::unique_ptr<Node>& node : graph.nodes()) prepare_kernels(node->work);
}

NodeContent kernel_node(const cudaKernelNodeParams* given) {
  const auto& [function, grid, block, shared_bytes, each, extra] = out(given);
  return {launch_of(function, context(), grid, block, shared_bytes, {each, extra, true})};
}

NodeContent driver_kernel_node(const CUDA_KERNEL_NODE_PARAMS* given) {
  const bool by_function = out(given).func != nullptr;
  return {launch_of(by_function ? static_cast<const void*>(given->func) : given->kern,
                    simulator().context_at(by_function ? nullptr : given->ctx),
                    {given->gridDimX, given->gridDimY, given->gridDimZ},
                    {given->blockDimX, given->blockDimY, given->blockDimZ}, given->sharedMemBytes,
                    {given->kernelParams, given->extra, true})};
}

NodeContent copy_node(const cudaMemcpy3DParms* given) { return with_extent(copy_of(out(given)), *given); }
NodeContent driver_copy_node(const CUDA_MEMCPY3D* given) { return with_extent(copy_of(out(given)), *given); }

NodeContent linear_copy_node(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return with_extent(copy_of(region_at(to), region_at(from), {bytes}, Direction::of(kind)));
}

NodeContent copy_to_symbol_node(const void* symbol, const void* from, size_t bytes, size_t offset,
                                cudaMemcpyKind kind) {
  return with_extent(copy_of(symbol, true, from, bytes, offset, kind));
}

NodeContent copy_from_symbol_node(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return with_extent(copy_of(symbol, false, to, bytes, offset, kind));
}

NodeContent fill_node(const cudaMemsetParams* given) {
  const auto& [to, pitch, value, element_bytes, count, rows] = out(given);
  require((element_bytes == 1 || element_bytes == 2 || element_bytes == 4) && count <= low_mask(48));
  const auto pattern = low_word(value & low_mask(8 * element_bytes));
  return with_extent(fill_of(region_at(to, pitch), {count * element_bytes, rows}, pattern, element_bytes));
}

NodeContent host_node(const cudaHostNodeParams* given) {
  require(out(given).fn != nullptr);
  return {driver::HostFunction{given->fn, given->userData}};
}

NodeContent child_node(cudaGraph_t graph) {
  require(!Graph::at(graph).is_unique(), cudaErrorNotSupported);
  return {driver::ChildGraph{Graph::at(graph).clone()}};
}

NodeContent record_node(cudaEvent_t event) {
  return {driver::EventRecord{simulator().events.get(event, cudaErrorInvalidValue)}};
}
NodeContent wait_node(cudaEvent_t event) {
  return {driver::EventWait{simulator().events.get(event, cudaErrorInvalidValue)}};
}

NodeContent batch_node(const CUDA_BATCH_MEM_OP_NODE_PARAMS* given) {
  const std::span operations = listed(out(given).paramArray, out(given).count);
  return {batch_of(operations)};
}

NodeContent any_node(const cudaGraphNodeParams* given) {
  const auto& for_driver = *as<CUgraphNodeParams>(out(given));
  switch (for_driver.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return is_runtime_call() ? kernel_node_in_context(given->kernel)
                               : driver_kernel_node(as<CUDA_KERNEL_NODE_PARAMS>(for_driver.kernel));
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return is_runtime_call() ? copy_node(&given->memcpy.copyParams) : driver_copy_node(&for_driver.memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET: return fill_node(as<cudaMemsetParams>(given->memset));
    case CU_GRAPH_NODE_TYPE_HOST: return host_node(as<cudaHostNodeParams>(given->host));
    case CU_GRAPH_NODE_TYPE_GRAPH: return child_node(given->graph.graph);
    case CU_GRAPH_NODE_TYPE_EMPTY: return {driver::Empty{}};
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return wait_node(given->eventWait.event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD: return record_node(given->eventRecord.event);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP: return batch_node(as<CUDA_BATCH_MEM_OP_NODE_PARAMS>(for_driver.memOp));
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT: throw not_modelled("a node for an external semaphore");
    default: break;
  }
  // CUDA 13.5 has these for batches of copies, external engines and fabrics.
  const u32 type = load<u32>(&given->type);
  if (type >= 14 && type <= 18 && driver_knows(13050)) throw not_modelled(text("a graph's node of type {}", type));
  throw driver::Error(cudaErrorInvalidValue);
}

Node& add_node(Graph& graph, std::span<const driver::Predecessor> after, NodeContent content) {
  if (const auto* launch = std::get_if<driver::KernelLaunch>(&content.work)) check_configuration(*launch);
  Node& node = graph.add(std::move(content.work), after);
  node.parameters = std::move(content.parameters);
  return node;
}

Node& add_allocation_node(Graph& graph, std::span<const driver::Predecessor> after, cudaMemAllocNodeParams& given) {
  require(given.poolProps.allocType == cudaMemAllocationTypePinned && given.bytesize != 0);
  const driver::Location location = location_of(given.poolProps.location);
  require(!location.on_host && given.poolProps.handleTypes == cudaMemHandleTypeNone, cudaErrorNotSupported);
  const memory::Rights rights =
      change_of(listed(given.accessDescs, given.accessDescCount), location).given | location.own_rights();
  Node& node = graph.add_allocation(simulator().hardware().graph_memory,
                                    {.size = given.bytesize, .device = location.device, .rights = rights}, after);
  given.dptr = pointer_to(work_of<driver::GraphAllocation>(node).block->address);
  return node;
}

Node& add_any_node(Graph& graph, std::span<const driver::Predecessor> after, cudaGraphNodeParams& given) {
  if (given.type == cudaGraphNodeTypeMemAlloc)
    return add_allocation_node(graph, after, reinterpret_cast<cudaMemAllocNodeParams&>(given.alloc));
  if (given.type == cudaGraphNodeTypeMemFree)
    return graph.add_free(simulator().hardware().graph_memory.block_at(address_of(given.free.dptr)), after);
  if (given.type == cudaGraphNodeTypeConditional) return add_conditional(graph, after, given.conditional);
  if (given.type == cudaGraphNodeTypeGraph && given.graph.ownership == cudaGraphChildGraphOwnershipMove)
    return add_moved_child(graph, after, given.graph.graph);
  return add_node(graph, after, any_node(&given));
}

}  // namespace wg::api
