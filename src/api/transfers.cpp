#include "api/transfers.h"

namespace wg::api {
namespace {

using driver::Side;

template <class Work>
void submit(const Work& work, Order order) {
  const std::shared_ptr<driver::Stream> stream = simulator().stream(order.stream);
  stream->enqueue(work);
  if (order.blocking && blocks_host(simulator().memory(), work)) stream->drain();
}

}  // namespace

Direction Direction::of(cudaMemcpyKind kind) {
  switch (kind) {
    case cudaMemcpyHostToHost: return {Side::kHost, Side::kHost};
    case cudaMemcpyHostToDevice: return {Side::kDevice, Side::kHost};
    case cudaMemcpyDeviceToHost: return {Side::kHost, Side::kDevice};
    case cudaMemcpyDeviceToDevice: return {Side::kDevice, Side::kDevice};
    case cudaMemcpyDefault: return {};
  }
  throw driver::Error(cudaErrorInvalidMemcpyDirection);
}

void copy(const driver::Region& to, const driver::Region& from, const driver::Extent& extent, Direction direction,
          Order order) {
  const driver::Memory& memory = context().memory();
  if (extent.empty()) return;
  const bool one_line = extent.height == 1 && extent.depth == 1;
  require(one_line || (to.pitch >= extent.width && from.pitch >= extent.width), cudaErrorInvalidPitchValue);
  submit(driver::Copy{checked_region(memory, to, extent, direction.to),
                      checked_region(memory, from, extent, direction.from), extent},
         order);
}

void fill(const driver::Region& to, const driver::Extent& extent, u32 pattern, u32 pattern_bytes, Order order) {
  const driver::Memory& memory = context().memory();
  if (extent.empty()) return;
  require((extent.height == 1 || to.pitch >= extent.width) && (to.address | to.pitch) % pattern_bytes == 0);
  submit(driver::Fill{checked_region(memory, to, extent, Side::kDevice), extent, pattern, pattern_bytes}, order);
}

}  // namespace wg::api
