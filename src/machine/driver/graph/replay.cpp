#include "machine/driver/graph/replay.h"

#include "machine/driver/context.h"
#include "machine/driver/host.h"
#include "machine/driver/shared_event.h"
#include "records/launch_counts.h"
#include "records/spool.h"

namespace wg::driver {
namespace {

// More would cost channels, and the card promises no overlap at all.
constexpr size_t kMostLanes = 8;

void queue_nodes(const Graph& graph, Stream& stream);

// Runs the chosen bodies to their end.
void decide(const Conditional& conditional, Stream& stream) {
  for (bool again = true; again;) {
    stream.drain();
    const u32 value = load<u32>(conditional.condition->cell->bytes().data());
    const size_t body = conditional.type == cudaGraphCondTypeSwitch ? value : value != 0 ? 0 : 1;
    if (body < conditional.bodies.size()) queue_nodes(*conditional.bodies[body], stream);
    again = conditional.type == cudaGraphCondTypeWhile && value != 0;
  }
  stream.drain();
}

struct Performer {
  Stream& stream;

  void start(const auto& launch) const {
    stream.enqueue(launch);
    records::note_launch();
  }

  void operator()(const auto& command) const { stream.enqueue(command); }
  void operator()(const KernelLaunch& launch) const {
    start(launch);
    records::count_queued_kernel();
  }
  void operator()(const StandInCall& call) const { start(call); }
  void operator()(const HostFunction& call) const {
    stream.enqueue(HostCall{[call](Status status) {
      if (status == cudaSuccess) call.function(call.data);
    }});
  }
  void operator()(const ChildGraph& child) const { queue_nodes(*child.graph, stream); }
  void operator()(const EventWait& wait) const {
    if (const Marker marker = wait.event->latest()) stream.wait_for(marker);
  }
  void operator()(const EventRecord& record) const {
    if ((record.event->flags & cudaEventDisableTiming) == 0) stream.context().device().time_submissions();
    if (record.event->shared != nullptr) {
      stream.signal(record.event->shared->next());
    } else {
      record.event->marker = stream.record();
    }
    record.event->capture = nullptr;
  }
  // The launch has backed the memory.
  void operator()(const GraphAllocation& /*allocation*/) const {}
  void operator()(const GraphFree& /*release*/) const {}
  void operator()(const Empty& /*nothing*/) const {}

  // The card's firmware tests the condition. Here the thread for host functions does, while the stream waits.
  void operator()(const Conditional& conditional) const {
    if (HostFunctions::is_running_on_this_thread()) return decide(conditional, stream);
    Conditional as_launched = conditional;
    for (std::shared_ptr<Graph>& body : as_launched.bodies) body = body->clone();
    stream.enqueue(HostCall{[as_launched, &context = stream.context()](Status status) {
      const std::scoped_lock lock(driver_mutex());
      try {
        if (status == cudaSuccess) decide(as_launched, *context.create_stream(Stream::Kind::kNonBlocking));
      } catch (const Error&) {  // A fault sticks to the context, which reports it.
      }
    }});
  }
};

void perform_node(const Node& node, Stream& stream) {
  const bool is_early =
      node.dependencies.size() == 1 && node.dependencies.front().data.type == cudaGraphDependencyTypeProgrammatic;
  if (!is_early) return perform(node.work, stream);
  KernelLaunch launch = std::get<KernelLaunch>(node.work);
  launch.starts_early = true;
  perform(launch, stream);
}

// Deals the nodes of one graph to streams. A chain stays on one, and an edge between two becomes a semaphore.
class Lanes {
 public:
  explicit Lanes(Stream& home) : home_(home) {}

  void queue(const Node& node) {
    Lane& lane = lane_for(node);
    for (const Node::Edge& edge : node.dependencies) {
      const Queued& earlier = queued_.at(edge.node);
      if (earlier.lane != &lane) lane.stream->wait_for(earlier.end);
    }
    // A copy reads pageable memory as it is queued, and a host function before it may be what fills that.
    const auto* copy = std::get_if<Copy>(&node.work);
    if (copy != nullptr && copy->from.pageable && follows_host_function(node)) lane.stream->drain();
    if (node.is_enabled) perform_node(node, *lane.stream);
    lane.last = &node;
    queued_[&node] = {&lane, is_link_of_chain(node) ? nullptr : lane.stream->record()};
  }

  // Lanes begin where the home stream stands now.
  void fork() { start_ = home_.record(); }
  void join() {
    for (const Lane& lane : lanes_) {
      if (lane.stream.get() != &home_) home_.wait_for(lane.stream->record());
    }
  }

 private:
  struct Lane {
    std::shared_ptr<Stream> stream;
    const Node* last = nullptr;
  };
  struct Queued {
    Lane* lane;
    Marker end;
  };

  Context& context_for(const Node& node) const {
    Context* own = context_of(node.work);
    return own != nullptr ? *own : home_.context();
  }

  // Whatever follows such a node takes its lane, so it needs no semaphore.
  bool is_link_of_chain(const Node& node) const {
    if (node.dependents.size() != 1) return node.dependents.empty();
    const Node& next = *node.dependents.front().node;
    return next.dependencies.size() == 1 && &context_for(next) == &context_for(node);
  }

  static bool follows_host_function(const Node& node) {
    const Predecessor self{node.handle<cudaGraphNode_t>()};
    return node.graph.search_back({&self, 1}, [](const Node& earlier) {
      return std::holds_alternative<HostFunction>(earlier.work) || std::holds_alternative<ChildGraph>(earlier.work);
    }) != nullptr;
  }

  Lane& lane_for(const Node& node) {
    Context& context = context_for(node);
    for (const Node::Edge& edge : node.dependencies) {
      const auto& [lane, end] = queued_.at(edge.node);
      if (end == nullptr || (lane->last == edge.node && &lane->stream->context() == &context)) return *lane;
    }
    std::vector<Lane*> candidates;
    for (Lane& lane : lanes_) {
      if (&lane.stream->context() == &context) candidates.push_back(&lane);
    }
    if (candidates.size() == kMostLanes) return *candidates[turn_++ % kMostLanes];
    const bool is_home = candidates.empty() && &context == &home_.context();
    Lane& lane =
        lanes_.emplace_back(Lane{is_home                        ? home_.shared_from_this()
                                 : &context == &home_.context() ? home_.branch(candidates.size() - 1)
                                                                : context.create_stream(Stream::Kind::kNonBlocking)});
    if (!is_home && node.dependencies.empty()) lane.stream->wait_for(start_);
    return lane;
  }

  Stream& home_;
  Marker start_;
  std::deque<Lane> lanes_;
  std::unordered_map<const Node*, Queued> queued_;
  size_t turn_ = 0;
};

void queue_nodes(const Graph& graph, Stream& stream) {
  Lanes lanes(stream);
  lanes.fork();
  for (const Node* node : graph.in_order()) lanes.queue(*node);
  lanes.join();
}

}  // namespace

void perform(const Work& work, Stream& stream) { std::visit(Performer{stream}, work); }

void replay(const Graph& graph, Stream& stream) {
  graph.has_node([&](const Node& node) {
    const auto* conditional = std::get_if<Conditional>(&node.work);
    if (const std::optional<u32> initial = conditional != nullptr ? conditional->condition->initial : std::nullopt)
      stream.enqueue(Fill{{conditional->condition->cell->address()}, {sizeof(u32)}, *initial, sizeof(u32)});
    return false;
  });
  queue_nodes(graph, stream);
}

}  // namespace wg::driver
