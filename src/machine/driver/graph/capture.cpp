#include "machine/driver/graph/capture.h"

namespace wg::driver {
namespace {

bool is_blocking_in(const CapturingStream& member, const Context& context) {
  return &member.stream->context() == &context && member.stream->kind() == Stream::Kind::kBlocking;
}

}  // namespace

Graph& CapturingStream::graph() const {
  require(!capture->is_invalid, cudaErrorStreamCaptureInvalidated);
  return *capture->graph;
}

void CapturingStream::advance_to(const Node& node) {
  frontier = {{node.handle<cudaGraphNode_t>()}};
  has_added_work = true;
}

void CapturingStream::also_depend_on(std::span<const Predecessor> nodes) {
  for (const Predecessor& added : nodes) {
    if (std::ranges::count(frontier, added.node, &Predecessor::node) == 0) frontier.push_back(added);
  }
}

void CapturingStream::fail(Status status) const {
  capture->is_invalid = true;
  throw Error(status);
}

CapturingStream* Captures::find(const Stream& stream) {
  const auto found = streams_.find(&stream);
  return found == streams_.end() ? nullptr : &found->second;
}

bool Captures::is_building(const Graph& graph) const {
  return std::ranges::any_of(streams_, [&](const auto& entry) { return entry.second.capture->graph.get() == &graph; });
}

void Captures::begin(Stream& stream, std::shared_ptr<Graph> graph, std::vector<Predecessor> after,
                     cudaStreamCaptureMode mode) {
  require(stream.kind() != Stream::Kind::kLegacy, cudaErrorStreamCaptureUnsupported);
  require(find(stream) == nullptr, cudaErrorIllegalState);
  for (const Predecessor& predecessor : after) graph->own_node(predecessor.node);
  const Capture capture{++last_id_, std::move(graph), mode, std::this_thread::get_id(), &stream};
  streams_[&stream] = {stream.shared_from_this(), std::make_shared<Capture>(capture), std::move(after)};
}

bool Captures::is_joined(const CapturingStream& origin) const {
  std::set<const void*> loose;
  for (const auto& [stream, member] : streams_) {
    if (member.capture != origin.capture || &member == &origin || !member.has_added_work) continue;
    for (const Predecessor& last : member.frontier) loose.insert(last.node);
  }
  const auto was_the_last = [&](const Node& node) { return loose.erase(node.handle()) != 0 && loose.empty(); };
  return loose.empty() || origin.graph().search_back(origin.frontier, was_the_last) != nullptr;
}

void Captures::close(const std::shared_ptr<Capture>& capture) {
  capture->graph = nullptr;
  std::erase_if(streams_, [](const auto& entry) { return entry.second.capture->graph == nullptr; });
}

std::shared_ptr<Graph> Captures::end(const Stream& stream) {
  const CapturingStream* member = find(stream);
  if (member == nullptr) throw Error(cudaErrorIllegalState);
  const std::shared_ptr<Capture> capture = member->capture;
  if (capture->origin != &stream) member->fail(cudaErrorStreamCaptureUnmatched);
  const bool is_own = capture->mode == cudaStreamCaptureModeRelaxed || capture->thread == std::this_thread::get_id();
  const Status status = !is_own               ? cudaErrorStreamCaptureWrongThread
                        : capture->is_invalid ? cudaErrorStreamCaptureInvalidated
                        : !is_joined(*member) ? cudaErrorStreamCaptureUnjoined
                                              : cudaSuccess;
  std::shared_ptr<Graph> graph = capture->graph;
  close(capture);
  require(status == cudaSuccess, status);
  return graph;
}

void Captures::abandon(const Stream& origin) {
  const CapturingStream* member = find(origin);
  if (member != nullptr && member->capture->origin == &origin) close(std::shared_ptr(member->capture));
}

void Captures::abandon(const Context& context) {
  for (const auto& [stream, member] : std::map(streams_)) {
    if (&stream->context() == &context) close(member.capture);
  }
}

void Captures::fail_if(const std::function<bool(const CapturingStream&)>& is_broken, Status status) {
  bool any = false;
  for (const auto& [stream, member] : streams_) {
    if (is_broken(member)) any = member.capture->is_invalid = true;
  }
  require(!any, status);
}

void Captures::join(Stream& stream, const Event& event) {
  CapturingStream* member = find(stream);
  if (event.capture == nullptr) {
    if (event.latest() != nullptr) member->fail(cudaErrorStreamCaptureIsolation);
    return;
  }
  if (event.capture->graph == nullptr || event.capture->is_invalid) {
    if (member != nullptr) member->fail(cudaErrorInvalidValue);
    throw Error(cudaErrorInvalidValue);
  }
  const auto has_event = [&](const CapturingStream& other) { return other.capture == event.capture; };
  if (stream.kind() == Stream::Kind::kLegacy) fail_if(has_event, cudaErrorStreamCaptureImplicit);
  if (member == nullptr) {
    member = &(streams_[&stream] = {stream.shared_from_this(), find(*event.capture->origin)->capture});
  } else if (member->capture != event.capture) {
    member->capture->is_invalid = true;
    fail_if(has_event, cudaErrorStreamCaptureMerge);
  }
  member->also_depend_on(event.captured);
}

bool Captures::blocks_legacy_stream(const Context& context) const {
  return std::ranges::any_of(streams_, [&](const auto& entry) { return is_blocking_in(entry.second, context); });
}

void Captures::check_use(const Stream& stream) {
  if (streams_.empty() || stream.kind() != Stream::Kind::kLegacy) return;
  fail_if([&](const CapturingStream& member) { return is_blocking_in(member, stream.context()); },
          cudaErrorStreamCaptureImplicit);
}

void Captures::check_synchronising(const Context& context) {
  fail_if([&](const CapturingStream& member) { return &member.stream->context() == &context; },
          cudaErrorStreamCaptureUnsupported);
}

void Captures::check_unsafe_call(cudaStreamCaptureMode mode) {
  if (mode == cudaStreamCaptureModeRelaxed) return;
  fail_if(
      [&](const CapturingStream& member) {
        const Capture& capture = *member.capture;
        if (capture.thread == std::this_thread::get_id()) return capture.mode != cudaStreamCaptureModeRelaxed;
        return mode == cudaStreamCaptureModeGlobal && capture.mode == cudaStreamCaptureModeGlobal;
      },
      cudaErrorStreamCaptureUnsupported);
}

void Captures::check_asking(const Event& event) {
  if (event.capture == nullptr) return;
  require(event.capture->graph != nullptr);
  fail_if([&](const CapturingStream& member) { return member.capture == event.capture; }, cudaErrorCapturedEvent);
}

}  // namespace wg::driver
