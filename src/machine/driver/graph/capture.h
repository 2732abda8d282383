// Stream capture: work that is given to some streams becomes nodes of a graph. The rules are those of an H100.
#pragma once

#include <thread>

#include "machine/driver/graph/graph.h"

namespace wg::driver {

struct Capture {
  u64 id = 0;
  std::shared_ptr<Graph> graph;  // Null once it has ended.
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  std::thread::id thread;
  const Stream* origin = nullptr;
  bool is_invalid = false;
};

// A stream's part in a capture.
struct CapturingStream {
  std::shared_ptr<Stream> stream;
  std::shared_ptr<Capture> capture;
  std::vector<Predecessor> frontier;  // What its next node will depend on.
  bool has_added_work = false;
  // The frontier as the program last asked for it.
  std::vector<cudaGraphNode_t> listed_nodes;
  std::vector<cudaGraphEdgeData> listed_data;

  // Throws Error if the capture is invalid.
  Graph& graph() const;
  void add(Work work) { advance_to(graph().add(std::move(work), frontier)); }
  void advance_to(const Node& node);
  void also_depend_on(std::span<const Predecessor> nodes);
  // Invalidates the capture, and throws Error.
  [[noreturn]] void fail(Status status) const;
};

// All that are under way in the process. A call that breaks a rule invalidates the captures concerned and throws Error.
class Captures {
 public:
  // Null if the stream is not being captured.
  CapturingStream* find(const Stream& stream);
  bool is_building(const Graph& graph) const;

  void begin(Stream& stream, std::shared_ptr<Graph> graph, std::vector<Predecessor> after, cudaStreamCaptureMode mode);
  std::shared_ptr<Graph> end(const Stream& stream);
  // Ends, with no result, the captures that began in a stream or that use a context.
  void abandon(const Stream& origin);
  void abandon(const Context& context);

  // For a stream that waits for an event, where either is part of a capture.
  void join(Stream& stream, const Event& event);

  // The legacy stream would wait for a blocking stream that is being captured.
  bool blocks_legacy_stream(const Context& context) const;
  void check_use(const Stream& stream);
  void check_synchronising(const Context& context);
  // For calls that may wait for the device. `mode` is the calling thread's.
  void check_unsafe_call(cudaStreamCaptureMode mode);
  // For calls that ask whether an event has happened.
  void check_asking(const Event& event);

 private:
  void fail_if(const std::function<bool(const CapturingStream&)>& is_broken, Status status);
  bool is_joined(const CapturingStream& origin) const;
  void close(const std::shared_ptr<Capture>& capture);

  std::map<const Stream*, CapturingStream> streams_;
  u64 last_id_ = 0;
};

}  // namespace wg::driver
