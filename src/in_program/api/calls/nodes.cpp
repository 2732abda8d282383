// Adding each type of node to a graph, and reading and changing its parameters there and in an instance.
#include "in_program/api/graph_nodes.h"
#include "in_program/api/launch_attributes.h"
#include "in_program/api/transfers.h"
#include "machine/driver/graph/instance.h"
#include "machine/driver/launch.h"

namespace wg::api {
namespace {

using driver::Graph;
using driver::KernelLaunch;
using driver::Node;

// New parameters leave a kernel's attributes as they were.
driver::Work in_place_of(const Node& node, driver::Work work) {
  require(work.index() == node.work.index());
  if (auto* launch = std::get_if<KernelLaunch>(&work)) {
    copy_attributes(*launch, std::get<KernelLaunch>(node.work));
    check_configuration(*launch);
  }
  return work;
}

// The three calls that take the parameters of one type of node.
template <auto kContent>
struct Calls;
template <class... Parameters, NodeContent (*kContent)(Parameters...)>
struct Calls<kContent> {
  static void add(cudaGraphNode_t* handle, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count,
                  Parameters... given) {
    cudaGraphNode_t& result = out(handle);
    NodeContent content = kContent(given...);
    result =
        add_node(Graph::at(graph), predecessors(after, nullptr, count), std::move(content)).handle<cudaGraphNode_t>();
  }
  static void set(cudaGraphNode_t handle, Parameters... given) {
    Node& node = Node::at(handle);
    NodeContent content = kContent(given...);
    node.work = in_place_of(node, std::move(content.work));
    node.parameters = std::move(content.parameters);
  }
  static void set_in_instance(cudaGraphExec_t instance, cudaGraphNode_t handle, Parameters... given) {
    Node& node = simulator().instances.get(instance, cudaErrorInvalidValue)->copy_of(handle);
    driver::Work work = in_place_of(node, kContent(given...).work);
    prepare_kernels(work);
    driver::Instance::update(node, std::move(work));
  }
};

NodeContent empty_node() { return {driver::Empty{}}; }
// Any context can copy or fill.
NodeContent copy_node_in(const CUDA_MEMCPY3D* given, CUcontext /*context*/) { return driver_copy_node(given); }
NodeContent fill_node_in(const cudaMemsetParams* given, CUcontext /*context*/) { return fill_node(given); }

// The pointers lead into the node's own copy of the arguments.
void** arguments_of(Node& node) {
  auto& launch = work_of<KernelLaunch>(node);
  if (!node.parameters.has_value()) node.parameters = std::vector<void*>(launch.kernel->info.parameters.size());
  auto& pointers = std::any_cast<std::vector<void*>&>(node.parameters);
  for (size_t i = 0; i < pointers.size(); ++i)
    pointers[i] = &launch.parameters[launch.kernel->info.parameters[i].offset];
  return pointers.data();
}

cudaPitchedPtr pitched(const driver::Region& region, const driver::Extent& extent) {
  const u64 rows = extent.depth > 1 ? region.slice_pitch / region.pitch : extent.height;
  return {pointer_to(region.address), std::max(region.pitch, extent.width), extent.width, rows};
}

}  // namespace

#define WG_NODE_CALLS(api, content, add_name, set_name, instance_name) \
  WG_AS(api, add_name, Calls<content>::add);                           \
  WG_AS(api, set_name, Calls<content>::set);                           \
  WG_AS(api, instance_name, Calls<content>::set_in_instance)

WG_NODE_CALLS(kRuntime, kernel_node, cudaGraphAddKernelNode, cudaGraphKernelNodeSetParams,
              cudaGraphExecKernelNodeSetParams);
WG_NODE_CALLS(kRuntime, copy_node, cudaGraphAddMemcpyNode, cudaGraphMemcpyNodeSetParams,
              cudaGraphExecMemcpyNodeSetParams);
WG_NODE_CALLS(kRuntime, linear_copy_node, cudaGraphAddMemcpyNode1D, cudaGraphMemcpyNodeSetParams1D,
              cudaGraphExecMemcpyNodeSetParams1D);
WG_NODE_CALLS(kRuntime, copy_to_symbol_node, cudaGraphAddMemcpyNodeToSymbol, cudaGraphMemcpyNodeSetParamsToSymbol,
              cudaGraphExecMemcpyNodeSetParamsToSymbol);
WG_NODE_CALLS(kRuntime, copy_from_symbol_node, cudaGraphAddMemcpyNodeFromSymbol, cudaGraphMemcpyNodeSetParamsFromSymbol,
              cudaGraphExecMemcpyNodeSetParamsFromSymbol);
WG_NODE_CALLS(kRuntime, fill_node, cudaGraphAddMemsetNode, cudaGraphMemsetNodeSetParams,
              cudaGraphExecMemsetNodeSetParams);
WG_NODE_CALLS(kRuntime, host_node, cudaGraphAddHostNode, cudaGraphHostNodeSetParams, cudaGraphExecHostNodeSetParams);
WG_NODE_CALLS(kRuntime, record_node, cudaGraphAddEventRecordNode, cudaGraphEventRecordNodeSetEvent,
              cudaGraphExecEventRecordNodeSetEvent);
WG_NODE_CALLS(kRuntime, wait_node, cudaGraphAddEventWaitNode, cudaGraphEventWaitNodeSetEvent,
              cudaGraphExecEventWaitNodeSetEvent);
WG_AS(kRuntime, cudaGraphAddEmptyNode, Calls<empty_node>::add);
WG_AS(kRuntime, cudaGraphAddChildGraphNode, Calls<child_node>::add);
WG_AS(kRuntime, cudaGraphExecChildGraphNodeSetParams, Calls<child_node>::set_in_instance);
WG_AS(kRuntime, cudaGraphNodeSetParams, Calls<any_node>::set);
WG_AS(kRuntime, cudaGraphExecNodeSetParams, Calls<any_node>::set_in_instance);

WG_NODE_CALLS(kDriver, driver_kernel_node, cuGraphAddKernelNode, cuGraphKernelNodeSetParams,
              cuGraphExecKernelNodeSetParams);
WG_NODE_CALLS(kDriver, host_node, cuGraphAddHostNode, cuGraphHostNodeSetParams, cuGraphExecHostNodeSetParams);
WG_NODE_CALLS(kDriver, record_node, cuGraphAddEventRecordNode, cuGraphEventRecordNodeSetEvent,
              cuGraphExecEventRecordNodeSetEvent);
WG_NODE_CALLS(kDriver, wait_node, cuGraphAddEventWaitNode, cuGraphEventWaitNodeSetEvent,
              cuGraphExecEventWaitNodeSetEvent);
WG_NODE_CALLS(kDriver, batch_node, cuGraphAddBatchMemOpNode, cuGraphBatchMemOpNodeSetParams,
              cuGraphExecBatchMemOpNodeSetParams);
WG_AS(kDriver, cuGraphAddMemcpyNode, Calls<copy_node_in>::add);
WG_AS(kDriver, cuGraphMemcpyNodeSetParams, Calls<driver_copy_node>::set);
WG_AS(kDriver, cuGraphExecMemcpyNodeSetParams, Calls<copy_node_in>::set_in_instance);
WG_AS(kDriver, cuGraphAddMemsetNode, Calls<fill_node_in>::add);
WG_AS(kDriver, cuGraphMemsetNodeSetParams, Calls<fill_node>::set);
WG_AS(kDriver, cuGraphExecMemsetNodeSetParams, Calls<fill_node_in>::set_in_instance);
WG_AS(kDriver, cuGraphAddEmptyNode, Calls<empty_node>::add);
WG_AS(kDriver, cuGraphAddChildGraphNode, Calls<child_node>::add);
WG_AS(kDriver, cuGraphExecChildGraphNodeSetParams, Calls<child_node>::set_in_instance);
WG_AS(kDriver, cuGraphNodeSetParams, Calls<any_node>::set);
WG_AS(kDriver, cuGraphExecNodeSetParams, Calls<any_node>::set_in_instance);

WG_BOTH(cudaGraphAddNode, cuGraphAddNode, cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
        const cudaGraphEdgeData* data, size_t count, cudaGraphNodeParams* given) {
  cudaGraphNode_t& result = out(node);
  result = add_any_node(Graph::at(graph), predecessors(after, data, count), out(given)).handle<cudaGraphNode_t>();
}
WG_BOTH(cudaGraphAddMemAllocNode, cuGraphAddMemAllocNode, cudaGraphNode_t* node, cudaGraph_t graph,
        const cudaGraphNode_t* after, size_t count, cudaMemAllocNodeParams* given) {
  cudaGraphNode_t& result = out(node);
  result =
      add_allocation_node(Graph::at(graph), predecessors(after, nullptr, count), out(given)).handle<cudaGraphNode_t>();
}
WG_BOTH(cudaGraphAddMemFreeNode, cuGraphAddMemFreeNode, cudaGraphNode_t* node, cudaGraph_t graph,
        const cudaGraphNode_t* after, size_t count, void* pointer) {
  cudaGraphNode_t& result = out(node);
  const auto block = simulator().hardware().graph_memory.block_at(address_of(pointer));
  result = Graph::at(graph).add_free(block, predecessors(after, nullptr, count)).handle<cudaGraphNode_t>();
}
WG_RUNTIME(cudaGraphConditionalHandleCreate, cudaGraphConditionalHandle* handle, cudaGraph_t graph, unsigned initial,
           unsigned flags) {
  require(handle != nullptr && flags <= cudaGraphCondAssignDefault);
  const auto& condition =
      Graph::at(graph).conditions.emplace_back(std::make_shared<driver::Condition>(driver::Condition{
          simulator().memory().host_buffer(sizeof initial), flags != 0 ? std::optional(initial) : std::nullopt}));
  store(condition->cell->bytes().data(), 0U);
  *handle = condition->cell->address();
}
WG_DRIVER(cuGraphConditionalHandleCreate, CUgraphConditionalHandle* handle, CUgraph graph, CUcontext owner,
          unsigned initial, unsigned flags) {
  simulator().context_at(owner);
  cudaGraphConditionalHandleCreate_body(reinterpret_cast<cudaGraphConditionalHandle*>(handle), graph, initial, flags);
}

WG_BOTH(cudaGraphNodeGetType, cuGraphNodeGetType, cudaGraphNode_t node, cudaGraphNodeType* type) {
  out(type) = static_cast<cudaGraphNodeType>(node_type(Node::at(node).work));
}
WG_RUNTIME(cudaGraphKernelNodeGetParams, cudaGraphNode_t node, cudaKernelNodeParams* given) {
  const auto& launch = work_of<KernelLaunch>(node);
  out(given) = {const_cast<void*>(launch.function),
                {launch.grid.x, launch.grid.y, launch.grid.z},
                {launch.block.x, launch.block.y, launch.block.z},
                low_word(launch.dynamic_shared_bytes),
                arguments_of(Node::at(node))};
}
WG_DRIVER(cuGraphKernelNodeGetParams, CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* given) {
  out(given) = {};
  cudaGraphKernelNodeGetParams_body(node,
                                    reinterpret_cast<cudaKernelNodeParams*>(given));  // That struct is this one's head.
  given->ctx = static_cast<CUcontext>(context_of(Node::at(node).work)->handle);
}
WG_RUNTIME(cudaGraphMemcpyNodeGetParams, cudaGraphNode_t node, cudaMemcpy3DParms* given) {
  const auto& [to, from, extent] = work_of<driver::Copy>(node);
  const auto* kept = std::any_cast<cudaMemcpy3DParms>(&Node::at(node).parameters);
  out(given) =
      kept != nullptr
          ? *kept
          : cudaMemcpy3DParms{.srcPtr = pitched(from, extent),
                              .dstPtr = pitched(to, extent),
                              .extent = {extent.width, extent.height, extent.depth},
                              .kind = static_cast<cudaMemcpyKind>((from.on_host ? 0 : 2) + (to.on_host ? 0 : 1))};
}
WG_DRIVER(cuGraphMemcpyNodeGetParams, CUgraphNode node, CUDA_MEMCPY3D* given) {
  const auto& [to, from, extent] = work_of<driver::Copy>(node);
  const auto* kept = std::any_cast<CUDA_MEMCPY3D>(&Node::at(node).parameters);
  const cudaPitchedPtr source = pitched(from, extent), target = pitched(to, extent);
  out(given) = kept != nullptr ? *kept
                               : CUDA_MEMCPY3D{.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                                               .srcDevice = from.address,
                                               .srcPitch = source.pitch,
                                               .srcHeight = source.ysize,
                                               .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                                               .dstDevice = to.address,
                                               .dstPitch = target.pitch,
                                               .dstHeight = target.ysize,
                                               .WidthInBytes = extent.width,
                                               .Height = extent.height,
                                               .Depth = extent.depth};
}
WG_BOTH(cudaGraphMemsetNodeGetParams, cuGraphMemsetNodeGetParams, cudaGraphNode_t node, cudaMemsetParams* given) {
  const auto& [to, extent, pattern, bytes] = work_of<driver::Fill>(node);
  out(given) = {pointer_to(to.address), to.pitch, pattern, bytes, extent.width / bytes, extent.height};
}
WG_BOTH(cudaGraphHostNodeGetParams, cuGraphHostNodeGetParams, cudaGraphNode_t node, cudaHostNodeParams* given) {
  const auto& [function, data] = work_of<driver::HostFunction>(node);
  out(given) = {function, data};
}
WG_BOTH(cudaGraphChildGraphNodeGetGraph, cuGraphChildGraphNodeGetGraph, cudaGraphNode_t node, cudaGraph_t* graph) {
  out(graph) = work_of<driver::ChildGraph>(node).graph->handle<cudaGraph_t>();
}
WG_BOTH(cudaGraphEventRecordNodeGetEvent, cuGraphEventRecordNodeGetEvent, cudaGraphNode_t node, cudaEvent_t* event) {
  out(event) = work_of<driver::EventRecord>(node).event->handle;
}
WG_BOTH(cudaGraphEventWaitNodeGetEvent, cuGraphEventWaitNodeGetEvent, cudaGraphNode_t node, cudaEvent_t* event) {
  out(event) = work_of<driver::EventWait>(node).event->handle;
}
WG_BOTH(cudaGraphMemAllocNodeGetParams, cuGraphMemAllocNodeGetParams, cudaGraphNode_t node,
        cudaMemAllocNodeParams* given) {
  const auto& [block, bytes] = work_of<driver::GraphAllocation>(node);
  out(given) = {.poolProps = {.allocType = cudaMemAllocationTypePinned,
                              .location = {cudaMemLocationTypeDevice, static_cast<int>(block->device)}},
                .bytesize = bytes,
                .dptr = pointer_to(block->address)};
}
WG_BOTH(cudaGraphMemFreeNodeGetParams, cuGraphMemFreeNodeGetParams, cudaGraphNode_t node, void* pointer) {
  require(pointer != nullptr);
  store(pointer, work_of<driver::GraphFree>(node).block->address);
}

WG_BOTH(cudaGraphKernelNodeSetAttribute, cuGraphKernelNodeSetAttribute, cudaGraphNode_t node, cudaKernelNodeAttrID id,
        const cudaKernelNodeAttrValue* value) {
  set_node_attribute(work_of<KernelLaunch>(node), id, out(value));
}
WG_BOTH(cudaGraphKernelNodeGetAttribute, cuGraphKernelNodeGetAttribute, cudaGraphNode_t node, cudaKernelNodeAttrID id,
        cudaKernelNodeAttrValue* value) {
  out(value) = node_attribute(work_of<KernelLaunch>(node), id);
}
// The destination comes first, whatever the runtime's header calls it.
WG_BOTH(cudaGraphKernelNodeCopyAttributes, cuGraphKernelNodeCopyAttributes, cudaGraphNode_t to, cudaGraphNode_t from) {
  copy_attributes(work_of<KernelLaunch>(to), work_of<KernelLaunch>(from));
}

}  // namespace wg::api
