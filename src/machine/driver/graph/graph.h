// A graph as the program builds it: nodes of work, and the edges that order them.
#pragma once

#include <any>

#include "machine/driver/graph/work.h"
#include "machine/driver/named.h"

namespace wg::driver {

struct Node : Named<Node> {
  struct Edge {
    Node* node;
    cudaGraphEdgeData data;
  };

  Node(Graph& owner, u32 its_id, Work its_work) : graph(owner), id(its_id), work(std::move(its_work)) {}

  Graph& graph;
  u32 id;  // Within its graph, which never gives one out twice.
  Work work;
  std::any parameters;  // As the program gave them, where the work does not tell all.
  std::vector<Edge> dependencies, dependents;
  const void* original = nullptr;  // In a clone, the node that this is a copy of.
  bool is_enabled = true;
};

// Something of the program's that graphs keep alive. Its destructor runs on a thread of its own, as on the card.
class UserObject : public Named<UserObject>, public std::enable_shared_from_this<UserObject> {
 public:
  explicit UserObject(HostFunction destructor) : destructor_(destructor) {}
  ~UserObject();

  // The program's own references.
  void retain(u64 count);
  void release(u64 count);

 private:
  HostFunction destructor_;
  u64 references_ = 0;
  std::shared_ptr<UserObject> self_;
};

// Every change throws Error, and changes nothing, if the card would refuse it.
class Graph : public Named<Graph>, public std::enable_shared_from_this<Graph> {
 public:
  u32 id() const { return id_; }
  // In the order in which they were added.
  const std::vector<std::unique_ptr<Node>>& nodes() const { return nodes_; }
  Node& own_node(const void* handle) const;

  Node& add(Work work, std::span<const Predecessor> after);
  // Takes the block of an allocation that is freed by then, if there is one large enough.
  Node& add_allocation(GraphMemory& memory, const GraphBlock& wanted, std::span<const Predecessor> after);
  Node& add_free(const std::shared_ptr<GraphBlock>& block, std::span<const Predecessor> after);
  void remove(Node& node);
  void connect(Node& from, Node& to, cudaGraphEdgeData data);
  void disconnect(Node& from, Node& to);

  // Each node after its dependencies. It is short of some if there is a cycle.
  std::vector<Node*> in_order() const;
  // Visits the nodes that these depend on, themselves included, until `is_wanted`. Null if none is.
  Node* search_back(std::span<const Predecessor> from, const std::function<bool(const Node&)>& is_wanted) const;

  // Whether a node here, or in a graph inside, passes a test.
  bool has_node(const std::function<bool(Node&)>& test) const;
  bool has_memory_nodes() const;
  // Such a graph cannot be cloned, and has one instance at a time.
  bool is_unique() const;
  bool uses(const Context& context) const;

  // The graphs inside are cloned too.
  std::shared_ptr<Graph> clone() const;

  std::vector<std::shared_ptr<Condition>> conditions;
  std::map<std::shared_ptr<UserObject>, u64> user_objects;  // With how many references.
  std::weak_ptr<const void> instance;
  const Graph* parent = nullptr;

 private:
  static inline u32 last_id = 0;
  u32 id_ = ++last_id;
  u32 next_node_id_ = 0;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::set<u64> allocated_;           // Blocks, by address.
  std::map<u64, const Node*> freed_;  // The free nodes of blocks that no later allocation has taken.
};

// In Graphviz's language.
std::string dot_text(const Graph& graph);

}  // namespace wg::driver
