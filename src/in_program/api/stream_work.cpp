#include "in_program/api/stream_work.h"

#include "in_program/api/launch_attributes.h"
#include "machine/driver/graph/replay.h"

namespace wg::api {

cudaStream_t create_stream(driver::Context& owner, unsigned flags, int priority) {
  using Kind = driver::Stream::Kind;
  require(flags <= cudaStreamNonBlocking);
  const auto stream = owner.create_stream(flags == cudaStreamNonBlocking ? Kind::kNonBlocking : Kind::kBlocking);
  set_stream_attribute(*stream, cudaLaunchAttributePriority, {.priority = priority});
  return simulator().streams.add<cudaStream_t>(stream);
}

void note_kept_by_graph(const driver::Work& work) {
  const auto* copy = std::get_if<driver::Copy>(&work);
  if (copy == nullptr) return;
  for (const driver::Region& end : {copy->from, copy->to}) {
    if (end.pageable) instruments().tell(&hooks::DriverWatcher::captured_pageable, end.address);
  }
}

void issue(driver::Work work, driver::Stream& stream) {
  simulator().captures.check_use(stream);
  driver::CapturingStream* captured = simulator().captures.find(stream);
  if (captured == nullptr) return perform(work, stream);
  note_kept_by_graph(work);
  auto* fill = std::get_if<driver::Fill>(&work);
  if (fill == nullptr) return captured->add(std::move(work));
  // A fill's node has two dimensions.
  for (u64 slices = std::exchange(fill->extent.depth, 1); slices > 0;
       --slices, fill->to.address += fill->to.slice_pitch)
    captured->add(*fill);
}

std::shared_ptr<driver::Stream> uncaptured_stream(cudaStream_t handle) {
  std::shared_ptr<driver::Stream> stream = simulator().stream(handle);
  simulator().captures.check_use(*stream);
  if (const auto* captured = simulator().captures.find(*stream)) captured->fail(cudaErrorStreamCaptureUnsupported);
  return stream;
}

}  // namespace wg::api
