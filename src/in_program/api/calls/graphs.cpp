// Whole graphs: their shape, their instances, and the objects that they keep alive.
#include "in_program/api/graph_nodes.h"
#include "in_program/api/stream_work.h"
#include "in_program/api/transfers.h"
#include "machine/driver/graph/instance.h"

namespace wg::api {
namespace {

using driver::Graph;
using driver::Instance;
using driver::Node;
using driver::UserObject;

cudaGraph_t hand_over(const std::shared_ptr<Graph>& graph) {
  return static_cast<cudaGraph_t>(simulator().graphs.add_at(graph->handle(), graph));
}

std::shared_ptr<Instance> instance_at(cudaGraphExec_t handle) {
  return simulator().instances.get(handle, cudaErrorInvalidValue);
}

// With no array, the program asks for the count. An array that is too long is filled up with nulls.
void give_list(const std::vector<Node::Edge>& all, cudaGraphNode_t* nodes, cudaGraphEdgeData* data, size_t* count) {
  if (nodes == nullptr) {
    require(data == nullptr);
    out(count) = all.size();
    return;
  }
  require(out(count) != 0 || all.empty());
  for (size_t i = 0; i < *count; ++i) {
    const Node::Edge edge = i < all.size() ? all[i] : Node::Edge{};
    require(data != nullptr || is_ordinary(edge.data), cudaErrorLossyQuery);
    nodes[i] = edge.node != nullptr ? edge.node->handle<cudaGraphNode_t>() : nullptr;
    if (data != nullptr) data[i] = edge.data;
  }
  *count = std::min(*count, all.size());
}

void give_nodes(cudaGraph_t graph, bool only_roots, cudaGraphNode_t* nodes, size_t* count) {
  std::vector<Node::Edge> chosen;
  for (const std::unique_ptr<Node>& node : Graph::at(graph).nodes()) {
    if (!only_roots || node->dependencies.empty()) chosen.push_back({node.get()});
  }
  give_list(chosen, nodes, nullptr, count);
}

Node& switchable_node(cudaGraphExec_t instance, cudaGraphNode_t handle) {
  Node& node = instance_at(instance)->copy_of(handle);
  require(node_type(node.work) <= cudaGraphNodeTypeMemset);
  return node;
}

void check_count(unsigned count) { require(count != 0 && count <= INT_MAX); }

}  // namespace

WG_BOTH(cudaGraphCreate, cuGraphCreate, cudaGraph_t* graph, unsigned flags) {
  simulator().hardware();
  require(graph != nullptr && flags == 0);
  *graph = hand_over(std::make_shared<Graph>());
}
WG_BOTH(cudaGraphDestroy, cuGraphDestroy, cudaGraph_t graph) {
  require(!simulator().captures.is_building(Graph::at(graph)), cudaErrorIllegalState);
  simulator().graphs.remove(graph, cudaErrorInvalidValue);
}
WG_BOTH(cudaGraphClone, cuGraphClone, cudaGraph_t* clone, cudaGraph_t graph) {
  cudaGraph_t& result = out(clone);
  require(!Graph::at(graph).is_unique(), cudaErrorNotSupported);
  result = hand_over(Graph::at(graph).clone());
}
WG_BOTH(cudaGraphNodeFindInClone, cuGraphNodeFindInClone, cudaGraphNode_t* found, cudaGraphNode_t original,
        cudaGraph_t clone) {
  require(found != nullptr && original != nullptr);
  require(Graph::at(clone).has_node([&](const Node& node) {
    if (node.original == original) *found = node.handle<cudaGraphNode_t>();
    return node.original == original;
  }));
}
WG_BOTH(cudaGraphDebugDotPrint, cuGraphDebugDotPrint, cudaGraph_t graph, const char* path, unsigned /*details*/) {
  require(path != nullptr);
  try {
    write_file(path, dot_text(Graph::at(graph)));
  } catch (const Failure& failure) {
    throw driver::Error(cudaErrorOperatingSystem, failure.diagnostic());
  }
}

WG_BOTH(cudaGraphDestroyNode, cuGraphDestroyNode, cudaGraphNode_t node) { Node::at(node).graph.remove(Node::at(node)); }
WG_BOTH(cudaGraphAddDependencies, cuGraphAddDependencies, cudaGraph_t handle, const cudaGraphNode_t* from,
        const cudaGraphNode_t* to, const cudaGraphEdgeData* data, size_t count) {
  Graph& graph = Graph::at(handle);
  listed(to, count);
  for (const driver::Predecessor& earlier : predecessors(from, data, count))
    graph.connect(graph.own_node(earlier.node), graph.own_node(*to++), earlier.data);
}
WG_BOTH(cudaGraphRemoveDependencies, cuGraphRemoveDependencies, cudaGraph_t handle, const cudaGraphNode_t* from,
        const cudaGraphNode_t* to, const cudaGraphEdgeData* /*data*/, size_t count) {
  Graph& graph = Graph::at(handle);
  listed(to, count);
  for (cudaGraphNode_t earlier : listed(from, count)) graph.disconnect(graph.own_node(earlier), graph.own_node(*to++));
}

WG_BOTH(cudaGraphGetNodes, cuGraphGetNodes, cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  give_nodes(graph, false, nodes, count);
}
WG_BOTH(cudaGraphGetRootNodes, cuGraphGetRootNodes, cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  give_nodes(graph, true, nodes, count);
}
WG_BOTH(cudaGraphGetEdges, cuGraphGetEdges, cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
        cudaGraphEdgeData* data, size_t* count) {
  require((from == nullptr) == (to == nullptr));
  std::vector<Node::Edge> starts, ends;
  for (const std::unique_ptr<Node>& node : Graph::at(graph).nodes()) {
    ends.insert(ends.end(), node->dependents.begin(), node->dependents.end());
    starts.resize(ends.size(), {node.get()});
  }
  size_t room = out(count);
  give_list(starts, from, nullptr, &room);
  give_list(ends, to, data, count);
}
WG_BOTH(cudaGraphNodeGetDependencies, cuGraphNodeGetDependencies, cudaGraphNode_t node, cudaGraphNode_t* nodes,
        cudaGraphEdgeData* data, size_t* count) {
  give_list(Node::at(node).dependencies, nodes, data, count);
}
WG_BOTH(cudaGraphNodeGetDependentNodes, cuGraphNodeGetDependentNodes, cudaGraphNode_t node, cudaGraphNode_t* nodes,
        cudaGraphEdgeData* data, size_t* count) {
  give_list(Node::at(node).dependents, nodes, data, count);
}

// Uploading and priorities change no result.
WG_BOTH(cudaGraphInstantiateWithParams, cuGraphInstantiateWithParams, cudaGraphExec_t* handle, cudaGraph_t graph_handle,
        cudaGraphInstantiateParams* given) {
  out(given).errNode_out = nullptr;
  given->result_out = cudaGraphInstantiateError;
  Graph& graph = Graph::at(graph_handle);
  require(handle != nullptr && given->flags < 2 * cudaGraphInstantiateFlagUseNodePriority);
  if ((given->flags & cudaGraphInstantiateFlagDeviceLaunch) != 0) throw not_modelled("a graph that kernels may launch");
  require(!graph.is_unique() || graph.instance.expired(), cudaErrorNotSupported);
  if (const cudaGraphInstantiateResult verdict = Instance::judge(graph); verdict != cudaGraphInstantiateSuccess) {
    given->result_out = verdict;
    throw driver::Error(cudaErrorInvalidValue);
  }
  const auto instance =
      std::make_shared<Instance>(graph, (given->flags & cudaGraphInstantiateFlagAutoFreeOnLaunch) != 0);
  prepare_kernels(instance->graph());
  graph.instance = instance;
  *handle = simulator().instances.add<cudaGraphExec_t>(instance);
  given->result_out = cudaGraphInstantiateSuccess;
}
WG_BOTH(cudaGraphInstantiateWithFlags, cuGraphInstantiateWithFlags, cudaGraphExec_t* handle, cudaGraph_t graph,
        unsigned long long flags) {
  require((flags & cudaGraphInstantiateFlagUpload) == 0);
  cudaGraphInstantiateParams given{flags};
  cudaGraphInstantiateWithParams_body(handle, graph, &given);
}
WG_AS(kRuntime, cudaGraphInstantiate, cudaGraphInstantiateWithFlags_body);
WG_BOTH(cudaGraphExecDestroy, cuGraphExecDestroy, cudaGraphExec_t instance) {
  simulator().instances.remove(instance, cudaErrorInvalidValue);
}
WG_BOTH(cudaGraphExecGetFlags, cuGraphExecGetFlags, cudaGraphExec_t instance, unsigned long long* flags) {
  out(flags) = instance_at(instance)->frees_on_launch() ? cudaGraphInstantiateFlagAutoFreeOnLaunch : 0;
}
WG_BOTH(cudaGraphExecUpdate, cuGraphExecUpdate, cudaGraphExec_t handle, cudaGraph_t graph,
        cudaGraphExecUpdateResultInfo* verdict) {
  out(verdict) = {cudaGraphExecUpdateError};
  const std::shared_ptr<Instance> instance = instance_at(handle);
  prepare_kernels(Graph::at(graph));
  *verdict = instance->update(Graph::at(graph));
  require(verdict->result == cudaGraphExecUpdateSuccess, cudaErrorGraphExecUpdateFailure);
}
WG_BOTH(cudaGraphNodeSetEnabled, cuGraphNodeSetEnabled, cudaGraphExec_t instance, cudaGraphNode_t node,
        unsigned enabled) {
  switchable_node(instance, node).is_enabled = enabled != 0;
}
WG_BOTH(cudaGraphNodeGetEnabled, cuGraphNodeGetEnabled, cudaGraphExec_t instance, cudaGraphNode_t node,
        unsigned* enabled) {
  out(enabled) = switchable_node(instance, node).is_enabled ? 1 : 0;
}
WG_BOTH(cudaGraphUpload, cuGraphUpload, cudaGraphExec_t instance, cudaStream_t stream) {
  instance_at(instance);
  uncaptured_stream(stream);
}
WG_BOTH(cudaGraphLaunch, cuGraphLaunch, cudaGraphExec_t handle, cudaStream_t stream_handle) {
  const std::shared_ptr<driver::Stream> stream = uncaptured_stream(stream_handle);
  instance_at(handle)->launch(*stream, simulator().hardware().graph_memory);
}

WG_BOTH(cudaUserObjectCreate, cuUserObjectCreate, cudaUserObject_t* handle, void* data, cudaHostFn_t destructor,
        unsigned count, unsigned flags) {
  check_count(count);
  require(handle != nullptr && destructor != nullptr && flags == cudaUserObjectNoDestructorSync);
  const auto object = std::make_shared<UserObject>(driver::HostFunction{destructor, data});
  object->retain(count);
  *handle = object->handle<cudaUserObject_t>();
}
WG_BOTH(cudaUserObjectRetain, cuUserObjectRetain, cudaUserObject_t object, unsigned count) {
  check_count(count);
  UserObject::at(object).retain(count);
}
WG_BOTH(cudaUserObjectRelease, cuUserObjectRelease, cudaUserObject_t object, unsigned count) {
  check_count(count);
  UserObject::at(object).release(count);
}
WG_BOTH(cudaGraphRetainUserObject, cuGraphRetainUserObject, cudaGraph_t handle, cudaUserObject_t object_handle,
        unsigned count, unsigned flags) {
  check_count(count);
  Graph& graph = Graph::at(handle);
  const std::shared_ptr<UserObject> object = UserObject::at(object_handle).shared_from_this();
  require(flags <= cudaGraphUserObjectMove);
  if (flags != 0) object->release(count);
  graph.user_objects[object] += count;
}
WG_BOTH(cudaGraphReleaseUserObject, cuGraphReleaseUserObject, cudaGraph_t graph, cudaUserObject_t object,
        unsigned count) {
  check_count(count);
  auto& held = Graph::at(graph).user_objects;
  const auto found = held.find(UserObject::at(object).shared_from_this());
  require(found != held.end() && count <= found->second);
  if ((found->second -= count) == 0) held.erase(found);
}

}  // namespace wg::api
