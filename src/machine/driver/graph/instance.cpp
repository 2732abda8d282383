#include "machine/driver/graph/instance.h"

#include "machine/driver/context.h"
#include "machine/driver/graph/replay.h"

namespace wg::driver {
namespace {

using Verdict = cudaGraphExecUpdateResultInfo;
using Pairs = std::vector<std::pair<Node*, const Node*>>;

bool is_allowed_in_conditional(const Node& node) {
  return std::visit(
      []<class T>(const T& /*work*/) {
        return !(std::is_same_v<T, HostFunction> || std::is_same_v<T, EventWait> || std::is_same_v<T, EventRecord> ||
                 std::is_same_v<T, GraphAllocation> || std::is_same_v<T, GraphFree>);
      },
      node.work);
}

size_t count_edges(const Graph& graph) {
  size_t edges = 0;
  for (const std::unique_ptr<Node>& node : graph.nodes()) edges += node->dependencies.size();
  return edges;
}

cudaGraphExecUpdateResult judge_change(const Work& older, const Work& newer) {
  if (older.index() != newer.index()) return cudaGraphExecUpdateErrorNodeTypeChanged;
  if (const auto* launch = std::get_if<KernelLaunch>(&older)) {
    if (context_of(older) != context_of(newer)) return cudaGraphExecUpdateErrorUnsupportedFunctionChange;
    if (launch->cooperative != std::get<KernelLaunch>(newer).cooperative)
      return cudaGraphExecUpdateErrorAttributesChanged;
  }
  if (const auto* fill = std::get_if<Fill>(&older)) {
    const Extent &before = fill->extent, &after = std::get<Fill>(newer).extent;
    if (before.height != after.height || (before.height > 1 && before.width != after.width))
      return cudaGraphExecUpdateErrorParametersChanged;
  }
  if (const auto* conditional = std::get_if<Conditional>(&older)) {
    const auto& other = std::get<Conditional>(newer);
    if (conditional->type != other.type || conditional->bodies.size() != other.bodies.size())
      return cudaGraphExecUpdateErrorParametersChanged;
  }
  return cudaGraphExecUpdateSuccess;
}

// Nodes are paired by their place in the order, and their dependencies must then pair up in order too.
Verdict pair_nodes(const Graph& older, const Graph& newer, Pairs& pairs) {
  const std::vector<Node*> before = older.in_order(), after = newer.in_order();
  if (before.size() != after.size() || after.size() != newer.nodes().size() || count_edges(older) != count_edges(newer))
    return {cudaGraphExecUpdateErrorTopologyChanged};
  std::unordered_map<const Node*, const Node*> partners;
  const auto are_partners = [&](const Node::Edge& old_edge, const Node::Edge& new_edge) {
    return partners[old_edge.node] == new_edge.node;
  };
  for (size_t i = 0; i < before.size(); ++i) {
    const Node& node = *(partners[before[i]] = after[i]);
    const cudaGraphExecUpdateResult result =
        std::ranges::equal(before[i]->dependencies, node.dependencies, are_partners)
            ? judge_change(before[i]->work, node.work)
            : cudaGraphExecUpdateErrorTopologyChanged;
    if (result != cudaGraphExecUpdateSuccess) return {result, node.handle<cudaGraphNode_t>()};
    pairs.emplace_back(before[i], &node);
    const auto old_inner = inner_graphs(before[i]->work), new_inner = inner_graphs(node.work);
    for (size_t j = 0; j < old_inner.size(); ++j) {
      const Verdict verdict = pair_nodes(*old_inner[j], *new_inner[j], pairs);
      if (verdict.result != cudaGraphExecUpdateSuccess) return verdict;
    }
  }
  return {};
}

Verdict take_parameters(Graph& older, const Graph& newer) {
  Pairs pairs;
  const Verdict verdict = pair_nodes(older, newer, pairs);
  if (verdict.result != cudaGraphExecUpdateSuccess) return verdict;
  older.user_objects = newer.user_objects;
  for (const auto& [node, from] : pairs) {
    if (auto* conditional = std::get_if<Conditional>(&node->work)) {
      conditional->condition = std::get<Conditional>(from->work).condition;
    } else if (!std::holds_alternative<ChildGraph>(node->work)) {
      node->work = from->work;
    }
  }
  return verdict;
}

}  // namespace

cudaGraphInstantiateResult Instance::judge(const Graph& graph) {
  if (graph.in_order().size() != graph.nodes().size()) return cudaGraphInstantiateInvalidStructure;
  if (!std::ranges::all_of(graph.conditions, &Condition::is_used)) return cudaGraphInstantiateConditionalHandleUnused;
  for (const std::unique_ptr<Node>& node : graph.nodes()) {
    for (const std::shared_ptr<Graph>& inner : inner_graphs(node->work)) {
      if (std::holds_alternative<Conditional>(node->work) && inner->has_node(std::not_fn(is_allowed_in_conditional)))
        return cudaGraphInstantiateNodeOperationNotSupported;
      if (const cudaGraphInstantiateResult result = judge(*inner); result != cudaGraphInstantiateSuccess) return result;
    }
  }
  return cudaGraphInstantiateSuccess;
}

Instance::Instance(const Graph& graph, bool frees_on_launch)
    : graph_(graph.clone()), frees_on_launch_(frees_on_launch) {
  graph_->has_node([&](Node& node) {
    copies_[node.original] = &node;
    return false;
  });
}

Node& Instance::copy_of(const void* node) const {
  const auto found = copies_.find(node);
  require(found != copies_.end());
  return *found->second;
}

cudaGraphExecUpdateResultInfo Instance::update(const Graph& newer) { return take_parameters(*graph_, newer); }

void Instance::update(Node& node, Work newer) {
  require(judge_change(node.work, newer) == cudaGraphExecUpdateSuccess);
  if (const auto* child = std::get_if<ChildGraph>(&node.work)) {
    const Verdict verdict = take_parameters(*child->graph, *std::get<ChildGraph>(newer).graph);
    return require(verdict.result == cudaGraphExecUpdateSuccess, cudaErrorGraphExecUpdateFailure);
  }
  if (const auto* copy = std::get_if<Copy>(&node.work)) {
    const Copy& other = std::get<Copy>(newer);
    require(copy->to.on_host == other.to.on_host && copy->from.on_host == other.from.on_host);
  }
  node.work = std::move(newer);
}

// A block's nodes are added in the order in which they run, so that order tells what is allocated at the end.
std::vector<GraphBlock*> Instance::prepare_memory(GraphMemory& memory) const {
  std::map<GraphBlock*, bool> allocated;
  graph_->has_node([&](const Node& node) {
    if (const auto* allocation = std::get_if<GraphAllocation>(&node.work)) {
      GraphBlock* block = allocation->block.get();
      require(allocated.contains(block) || !block->is_allocated || frees_on_launch_);
      allocated[block] = true;
    } else if (const auto* release = std::get_if<GraphFree>(&node.work)) {
      GraphBlock* block = release->block.get();
      require(allocated.contains(block) || block->is_allocated);
      allocated[block] = false;
    }
    return false;
  });
  // Blocks count as allocated while they are being backed, so that making room for one does not trim another.
  std::vector<GraphBlock*> blocks;
  std::map<GraphBlock*, bool> before;
  const auto restore = [](const std::map<GraphBlock*, bool>& states) {
    for (const auto& [block, state] : states) block->is_allocated = state;
  };
  try {
    for (const auto& [block, state] : allocated) {
      before[block] = std::exchange(block->is_allocated, true);
      memory.back(*blocks.emplace_back(block));
    }
  } catch (const Error&) {
    restore(before);
    throw;
  }
  restore(allocated);
  return blocks;
}

void Instance::launch(Stream& stream, GraphMemory& memory) {
  // The program may have lowered the stack limit since the graph was instantiated.
  graph_->has_node([](const Node& node) {
    if (const auto* launch = std::get_if<KernelLaunch>(&node.work))
      context_of(node.work)->limits().provide_for(*launch->kernel);
    return false;
  });
  const std::vector<GraphBlock*> blocks = prepare_memory(memory);
  // Queuing may block, so the blocks are in use from now. Launches of one instance never overlap.
  const Marker end = stream.context().markers().take();
  for (GraphBlock* block : blocks) block->last_use = end;
  const Marker previous = std::exchange(last_launch_, end);
  const bool has_changed_stream = last_stream_ != stream.id();
  last_stream_ = stream.id();
  if (has_changed_stream && previous != nullptr) stream.wait_for(previous);
  {
    const std::unique_ptr<u32, void (*)(u32*)> queuing(&++Stream::graphs_being_queued, [](u32* count) { --*count; });
    replay(*graph_, stream);
  }
  stream.signal(end);
  auto objects = graph_->user_objects;
  graph_->has_node([&](const Node& node) {
    for (const auto& inner : inner_graphs(node.work))
      objects.insert(inner->user_objects.begin(), inner->user_objects.end());
    return false;
  });
  if (!objects.empty()) stream.keep_until_done(std::make_shared<decltype(objects)>(std::move(objects)));
}

}  // namespace wg::driver
