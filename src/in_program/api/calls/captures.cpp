// Beginning, asking about and ending the capture of a stream.
#include "in_program/api/graph_nodes.h"

namespace wg::api {

WG_BOTH(cudaStreamBeginCaptureToGraph, cuStreamBeginCaptureToGraph, cudaStream_t stream, cudaGraph_t graph,
        const cudaGraphNode_t* after, const cudaGraphEdgeData* data, size_t count, cudaStreamCaptureMode mode) {
  require(mode <= cudaStreamCaptureModeRelaxed);
  simulator().captures.begin(*simulator().stream(stream), driver::Graph::at(graph).shared_from_this(),
                             predecessors(after, data, count), mode);
}
WG_BOTH(cudaStreamBeginCapture, cuStreamBeginCapture, cudaStream_t stream, cudaStreamCaptureMode mode) {
  const auto graph = std::make_shared<driver::Graph>();
  cudaStreamBeginCaptureToGraph_body(stream, graph->handle<cudaGraph_t>(), nullptr, nullptr, 0, mode);
}
WG_BOTH(cudaStreamEndCapture, cuStreamEndCapture, cudaStream_t stream, cudaGraph_t* handle) {
  give(handle, nullptr);
  const std::shared_ptr<driver::Graph> graph = simulator().captures.end(*simulator().stream(stream));
  if (handle == nullptr) return;
  if (graph->parent == nullptr) simulator().graphs.add_at(graph->handle(), graph);
  *handle = graph->handle<cudaGraph_t>();
}
WG_BOTH(cudaThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode, cudaStreamCaptureMode* mode) {
  std::swap(out(mode), this_thread().capture_mode);
}

WG_BOTH(cudaStreamGetCaptureInfo, cuStreamGetCaptureInfo, cudaStream_t handle, cudaStreamCaptureStatus* status,
        unsigned long long* id, cudaGraph_t* graph, const cudaGraphNode_t** nodes, const cudaGraphEdgeData** data,
        size_t* count) {
  const std::shared_ptr<driver::Stream> stream = simulator().stream(handle);
  require(
      stream->kind() != driver::Stream::Kind::kLegacy || !simulator().captures.blocks_legacy_stream(stream->context()),
      cudaErrorStreamCaptureImplicit);
  driver::CapturingStream* captured = simulator().captures.find(*stream);
  out(status) = captured == nullptr             ? cudaStreamCaptureStatusNone
                : captured->capture->is_invalid ? cudaStreamCaptureStatusInvalidated
                                                : cudaStreamCaptureStatusActive;
  if (*status != cudaStreamCaptureStatusActive) return;
  give(id, captured->capture->id);
  give(graph, captured->graph().handle<cudaGraph_t>());
  give(count, captured->frontier.size());
  if (nodes == nullptr) return;
  captured->listed_nodes.clear();
  captured->listed_data.clear();
  for (const driver::Predecessor& last : captured->frontier) {
    require(data != nullptr || is_ordinary(last.data), cudaErrorLossyQuery);
    captured->listed_nodes.push_back(last.node);
    captured->listed_data.push_back(last.data);
  }
  *nodes = captured->listed_nodes.data();
  give(data, captured->listed_data.data());
}
WG_BOTH(cudaStreamIsCapturing, cuStreamIsCapturing, cudaStream_t stream, cudaStreamCaptureStatus* status) {
  cudaStreamGetCaptureInfo_body(stream, status, nullptr, nullptr, nullptr, nullptr, nullptr);
}
WG_BOTH(cudaStreamUpdateCaptureDependencies, cuStreamUpdateCaptureDependencies, cudaStream_t stream,
        cudaGraphNode_t* nodes, const cudaGraphEdgeData* data, size_t count, unsigned flags) {
  driver::CapturingStream* captured = simulator().captures.find(*simulator().stream(stream));
  require(flags <= cudaStreamSetCaptureDependencies);
  if (captured == nullptr) throw driver::Error(cudaErrorIllegalState);
  const std::vector<driver::Predecessor> given = predecessors(nodes, data, count);
  for (const driver::Predecessor& predecessor : given) captured->graph().own_node(predecessor.node);
  if (flags == cudaStreamSetCaptureDependencies) captured->frontier.clear();
  captured->also_depend_on(given);
}

}  // namespace wg::api
