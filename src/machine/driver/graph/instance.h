// An executable graph: a private copy of a graph, whose parameters may change and whose shape may not.
#pragma once

#include "machine/driver/graph/graph.h"

namespace wg::driver {

class Instance : public std::enable_shared_from_this<Instance> {
 public:
  // Why the card would not instantiate a graph.
  static cudaGraphInstantiateResult judge(const Graph& graph);
  // The graph must have passed `judge`.
  Instance(const Graph& graph, bool frees_on_launch);

  const Graph& graph() const { return *graph_; }
  bool frees_on_launch() const { return frees_on_launch_; }
  // The copy of a node of the graph that was instantiated. Throws Error.
  Node& copy_of(const void* node) const;

  // Each takes all of the new parameters or none.
  cudaGraphExecUpdateResultInfo update(const Graph& newer);
  static void update(Node& node, Work newer);

  // Throws Error if an allocation is made twice or freed twice.
  void launch(Stream& stream, GraphMemory& memory);

 private:
  std::vector<GraphBlock*> prepare_memory(GraphMemory& memory) const;

  std::shared_ptr<Graph> graph_;
  bool frees_on_launch_;
  std::unordered_map<const void*, Node*> copies_;
  Marker last_launch_;
  u64 last_stream_ = 0;
};

}  // namespace wg::driver
