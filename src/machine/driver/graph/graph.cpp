#include "machine/driver/graph/graph.h"

#include <thread>
#include <unordered_set>

#include "machine/driver/module.h"
#include "machine/driver/shared_event.h"

namespace wg::driver {
namespace {

template <class T>
bool is(const Node& node) {
  return std::holds_alternative<T>(node.work);
}

bool is_connected(const Node& from, const Node& to) {
  return std::ranges::find(to.dependencies, &from, &Node::Edge::node) != to.dependencies.end();
}

// Only kernels have other ports, and only between two of them can a launch start early.
void check_edge(const Node& from, const Work& to, cudaGraphEdgeData data) {
  const bool is_early = data.type == cudaGraphDependencyTypeProgrammatic;
  require(data.to_port == 0 && data.type <= cudaGraphDependencyTypeProgrammatic &&
          data.from_port <= cudaGraphKernelNodePortLaunchCompletion);
  require((data.from_port == 0 && !is_early) || node_type(from.work) == cudaGraphNodeTypeKernel);
  require(!is_early || node_type(to) == cudaGraphNodeTypeKernel);
}

void link(Node& from, Node& to, cudaGraphEdgeData data) {
  from.dependents.push_back({&to, data});
  to.dependencies.push_back({&from, data});
}

void unlink(Node& from, Node& to) {
  std::erase_if(from.dependents, [&](const Node::Edge& edge) { return edge.node == &to; });
  std::erase_if(to.dependencies, [&](const Node::Edge& edge) { return edge.node == &from; });
}

Work deep_copy(Work work) {
  if (auto* child = std::get_if<ChildGraph>(&work)) child->graph = child->graph->clone();
  if (auto* conditional = std::get_if<Conditional>(&work)) {
    for (std::shared_ptr<Graph>& body : conditional->bodies) body = body->clone();
  }
  return work;
}

}  // namespace

std::span<const std::shared_ptr<Graph>> inner_graphs(const Work& work) {
  if (const auto* child = std::get_if<ChildGraph>(&work)) return {&child->graph, 1};
  if (const auto* conditional = std::get_if<Conditional>(&work)) return conditional->bodies;
  return {};
}

Marker Event::latest() const { return shared != nullptr ? shared->latest() : marker; }

Context* context_of(const Work& work) {
  if (const auto* launch = std::get_if<KernelLaunch>(&work)) return &launch->kernel->module.context();
  if (const auto* call = std::get_if<StandInCall>(&work)) return call->context;
  if (const auto* record = std::get_if<EventRecord>(&work)) return record->event->context;
  return nullptr;
}

// The alternatives are in CUDA's order, without its two for external semaphores. On the card, what a stand-in does is a
// kernel's work.
int node_type(const Work& work) {
  if (std::holds_alternative<StandInCall>(work)) return cudaGraphNodeTypeKernel;
  const auto index = static_cast<int>(work.index());
  return index <= cudaGraphNodeTypeEventRecord ? index : index + 2;
}

UserObject::~UserObject() { std::thread(destructor_.function, destructor_.data).detach(); }

void UserObject::retain(u64 count) {
  references_ += count;
  self_ = shared_from_this();
}

void UserObject::release(u64 count) {
  require(count <= references_);
  if ((references_ -= count) == 0) std::exchange(self_, nullptr);
}

Node& Graph::own_node(const void* handle) const {
  Node& node = Node::at(handle);
  require(&node.graph == this);
  return node;
}

Node& Graph::add(Work work, std::span<const Predecessor> after) {
  std::unordered_set<const void*> seen;
  for (const Predecessor& predecessor : after) {
    check_edge(own_node(predecessor.node), work, predecessor.data);
    require(seen.insert(predecessor.node).second);
  }
  Node& node = *nodes_.emplace_back(std::make_unique<Node>(*this, next_node_id_++, std::move(work)));
  for (const Predecessor& predecessor : after) link(own_node(predecessor.node), node, predecessor.data);
  for (const std::shared_ptr<Graph>& inner : inner_graphs(node.work)) inner->parent = this;
  return node;
}

Node& Graph::add_allocation(GraphMemory& memory, const GraphBlock& wanted, std::span<const Predecessor> after) {
  const auto frees_a_block_that_fits = [&](const Node& node) {
    if (!is<GraphFree>(node)) return false;
    const GraphBlock& block = *std::get<GraphFree>(node.work).block;
    const auto latest = freed_.find(block.address);
    return latest != freed_.end() && latest->second == &node && allocated_.contains(block.address) &&
           block.size >= wanted.size && block.device == wanted.device && block.rights == wanted.rights;
  };
  const Node* earlier = freed_.empty() ? nullptr : search_back(after, frees_a_block_that_fits);
  const std::shared_ptr<GraphBlock> block = earlier != nullptr
                                                ? std::get<GraphFree>(earlier->work).block
                                                : memory.reserve(wanted.size, wanted.device, wanted.rights);
  Node& node = add(GraphAllocation{block, wanted.size}, after);
  block->is_freed_by_owner = false;
  freed_.erase(block->address);
  allocated_.insert(block->address);
  return node;
}

Node& Graph::add_free(const std::shared_ptr<GraphBlock>& block, std::span<const Predecessor> after) {
  require(!block->is_freed_by_owner && !freed_.contains(block->address));
  Node& node = add(GraphFree{block}, after);
  freed_[block->address] = &node;
  block->is_freed_by_owner = allocated_.contains(block->address);
  return node;
}

void Graph::remove(Node& node) {
  require(allocated_.empty() && freed_.empty(), cudaErrorNotSupported);
  while (!node.dependencies.empty()) unlink(*node.dependencies.back().node, node);
  while (!node.dependents.empty()) unlink(node, *node.dependents.back().node);
  std::erase_if(nodes_, [&](const std::unique_ptr<Node>& own) { return own.get() == &node; });
}

void Graph::connect(Node& from, Node& to, cudaGraphEdgeData data) {
  require(&from.graph == this && &to.graph == this && &from != &to && !is_connected(from, to));
  check_edge(from, to.work, data);
  link(from, to, data);
}

void Graph::disconnect(Node& from, Node& to) {
  require(allocated_.empty() && freed_.empty(), cudaErrorNotSupported);
  require(is_connected(from, to));
  unlink(from, to);
}

std::vector<Node*> Graph::in_order() const {
  std::vector<Node*> order;
  std::unordered_map<const Node*, size_t> finished;  // How many of each node's dependencies.
  for (const std::unique_ptr<Node>& node : nodes_) {
    if (node->dependencies.empty()) order.push_back(node.get());
  }
  for (size_t next = 0; next < order.size(); ++next) {
    for (const Node::Edge& edge : order[next]->dependents) {
      if (++finished[edge.node] == edge.node->dependencies.size()) order.push_back(edge.node);
    }
  }
  return order;
}

Node* Graph::search_back(std::span<const Predecessor> from, const std::function<bool(const Node&)>& is_wanted) const {
  std::vector<Node*> queue;
  std::unordered_set<const Node*> seen;
  for (const Predecessor& predecessor : from) queue.push_back(&own_node(predecessor.node));
  for (size_t next = 0; next < queue.size(); ++next) {
    if (is_wanted(*queue[next])) return queue[next];
    for (const Node::Edge& edge : queue[next]->dependencies) {
      if (seen.insert(edge.node).second) queue.push_back(edge.node);
    }
  }
  return nullptr;
}

bool Graph::has_node(const std::function<bool(Node&)>& test) const {
  return std::ranges::any_of(nodes_, [&](const std::unique_ptr<Node>& node) {
    return test(*node) || std::ranges::any_of(inner_graphs(node->work), [&](const std::shared_ptr<Graph>& inner) {
             return inner->has_node(test);
           });
  });
}

bool Graph::has_memory_nodes() const {
  return has_node([](const Node& node) { return is<GraphAllocation>(node) || is<GraphFree>(node); });
}

bool Graph::is_unique() const { return has_memory_nodes() || has_node(is<Conditional>); }

bool Graph::uses(const Context& context) const {
  return has_node([&](const Node& node) { return context_of(node.work) == &context; });
}

std::shared_ptr<Graph> Graph::clone() const {
  auto copy = std::make_shared<Graph>();
  copy->conditions = conditions;
  copy->user_objects = user_objects;
  std::unordered_map<const Node*, Node*> copies;
  for (const std::unique_ptr<Node>& node : nodes_) {
    Node& made = *(copies[node.get()] = &copy->add(deep_copy(node->work), {}));
    made.id = node->id;
    made.parameters = node->parameters;
    made.original = node->handle();
  }
  copy->next_node_id_ = next_node_id_;
  for (const auto& [node, made] : copies) {
    for (const Node::Edge& edge : node->dependencies) made->dependencies.push_back({copies.at(edge.node), edge.data});
    for (const Node::Edge& edge : node->dependents) made->dependents.push_back({copies.at(edge.node), edge.data});
  }
  return copy;
}

std::string dot_text(const Graph& graph) {
  constexpr std::array<std::string_view, std::variant_size_v<Work>> kNames{
      "KERNEL",       "MEMCPY",    "MEMSET",   "HOST",   "GRAPH",       "EMPTY",   "EVENT_WAIT",
      "EVENT_RECORD", "MEM_ALLOC", "MEM_FREE", "MEM_OP", "CONDITIONAL", "STAND_IN"};
  const auto name_of = [](const Node& node) { return text("graph_{}_node_{}", node.graph.id(), node.id); };
  std::string lines = "digraph dot {\n";
  graph.has_node([&](const Node& node) {
    std::string label(kNames[node.work.index()]);
    if (const auto* launch = std::get_if<KernelLaunch>(&node.work)) {
      std::string name = printable(launch->kernel->info.name);
      std::erase_if(name, [](char letter) { return letter == '"' || letter == '\\'; });
      label += text("\\n{}<<<{}, {}>>>", name, to_string(launch->grid), to_string(launch->block));
    }
    if (const auto* call = std::get_if<StandInCall>(&node.work)) label += text("\\n{}", call->stand_in->name);
    lines += text("  {} [shape=rectangle, label=\"{}\"];\n", name_of(node), label);
    for (const Node::Edge& edge : node.dependents) lines += text("  {} -> {};\n", name_of(node), name_of(*edge.node));
    for (const std::shared_ptr<Graph>& inner : inner_graphs(node.work)) {
      for (const std::unique_ptr<Node>& root : inner->nodes()) {
        if (root->dependencies.empty()) lines += text("  {} -> {} [style=dashed];\n", name_of(node), name_of(*root));
      }
    }
    return false;
  });
  return lines + "}\n";
}

}  // namespace wg::driver
