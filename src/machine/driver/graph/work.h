// What a stream can be given and a graph's node can hold.
#pragma once

#include <variant>

#include "machine/driver/commands.h"
#include "machine/driver/graph/graph_memory.h"

namespace wg::driver {

class Graph;
class SharedEvent;
struct Capture;

// A dependency as the program gives it.
struct Predecessor {
  cudaGraphNode_t node = nullptr;
  cudaGraphEdgeData data{};
};

struct Event {
  Context* context = nullptr;
  unsigned flags = 0;
  cudaEvent_t handle = nullptr;
  Marker marker;  // Null until it is recorded.
  // In place of the marker, if it was last recorded in a capture.
  std::shared_ptr<const Capture> capture;
  std::vector<Predecessor> captured;
  std::shared_ptr<SharedEvent> shared;  // If other processes may have it too.

  // What a wait for it waits for now; null for nothing.
  Marker latest() const;
};

// The value that a conditional node tests. Kernels set it, through a handle that is its address.
struct Condition {
  std::unique_ptr<Buffer> cell;
  std::optional<u32> initial;  // What each launch starts it at.
  bool is_used = false;
};

struct Empty {};
struct HostFunction {
  cudaHostFn_t function = nullptr;
  void* data = nullptr;
};
struct ChildGraph {
  std::shared_ptr<Graph> graph;
};
struct EventWait {
  std::shared_ptr<Event> event;
};
struct EventRecord {
  std::shared_ptr<Event> event;
};
struct GraphAllocation {
  std::shared_ptr<GraphBlock> block;
  u64 bytes = 0;
};
struct GraphFree {
  std::shared_ptr<GraphBlock> block;
};
struct Conditional {
  std::shared_ptr<Condition> condition;
  cudaGraphConditionalNodeType type = cudaGraphCondTypeIf;
  std::vector<std::shared_ptr<Graph>> bodies;
};

using Work = std::variant<KernelLaunch, Copy, Fill, HostFunction, ChildGraph, Empty, EventWait, EventRecord,
                          GraphAllocation, GraphFree, SemaphoreBatch, Conditional, StandInCall>;

// The graphs directly inside it.
std::span<const std::shared_ptr<Graph>> inner_graphs(const Work& work);
// The one context that can do it; null if any can.
Context* context_of(const Work& work);
// As the driver API numbers the types of node.
int node_type(const Work& work);

}  // namespace wg::driver
