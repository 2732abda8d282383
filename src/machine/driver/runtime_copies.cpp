// The device runtime's copies and fills.
#include "machine/driver/context.h"
#include "machine/driver/operations.h"
#include "machine/driver/runtime_of_grid.h"
#include "machine/sm/fault.h"

namespace wg::driver {
namespace {

constexpr u32 kToolkitThatFillsWithZeros = 13000;

Region region_of(const cudaPitchedPtr& pitched, const cudaPos& from = {}) {
  const u64 slice_pitch = pitched.pitch * pitched.ysize;
  return {address_of(pitched.ptr) + from.x + from.y * pitched.pitch + from.z * slice_pitch, pitched.pitch, slice_pitch};
}

Extent extent_of(const cudaExtent& extent) { return {extent.width, extent.height, extent.depth}; }

bool has_room_for_lines(const Region& region, const Extent& extent) {
  return extent.width <= region.pitch || (extent.height == 1 && extent.depth == 1);
}

// One for each slice, the last first.
std::vector<device::Transfer> transfers_of(const Region& to, const Region& from, const Extent& extent,
                                           std::optional<u32> pattern) {
  std::vector<device::Transfer> slices;
  for (u64 z = extent.depth; z-- > 0;) {
    slices.push_back({.to = {to.address + z * to.slice_pitch, to.pitch},
                      .from = {from.address + z * from.slice_pitch, from.pitch},
                      .line_bytes = extent.width,
                      .lines = extent.height,
                      .fill_bytes = pattern ? 1U : 0U,
                      .pattern = pattern.value_or(0)});
  }
  return slices;
}

}  // namespace

// The card refuses a pointer that is null, local or shared. Any other that is bad faults.
void RuntimeOfGrid::require_reachable(const Region& region, const Extent& extent) const {
  require(region.address != 0 && caller_->space_of(region.address) == hooks::Space::kGlobal);
  const u128 bytes =
      u128{extent.depth - 1} * region.slice_pitch + u128{extent.height - 1} * region.pitch + extent.width;
  const memory::AddressSpace& space = context_.memory().space();
  if (bytes <= low_mask(48) && space.translate(region.address, static_cast<u64>(bytes)) != nullptr) return;
  throw sm::Fault(sm::Fault::Kind::kIllegalAddress,
                  text("it queues a copy or fill at {:#x}, which does not lie within an allocation", region.address),
                  caller_->thread());
}

u64 RuntimeOfGrid::queue_copy(const Copy& work, u32 kind, u64 stream) {
  require(kind == cudaMemcpyDeviceToDevice || kind == cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
  if (work.extent.empty()) return cudaSuccess;
  for (const Region& region : {work.to, work.from}) {
    require(has_room_for_lines(region, work.extent), cudaErrorInvalidPitchValue);
    require_reachable(region, work.extent);
  }
  queue(operation_of(work), nullptr, {.transfers = transfers_of(work.to, work.from, work.extent, std::nullopt)},
        stream);
  return cudaSuccess;
}

u64 RuntimeOfGrid::queue_fill(const Fill& work, u64 stream) {
  if (work.extent.empty()) return cudaSuccess;
  require(has_room_for_lines(work.to, work.extent));
  require_reachable(work.to, work.extent);
  const bool loses_value =
      module_.cubin().toolkit_version() == kToolkitThatFillsWithZeros && low_word(field(work.pattern, 7, 0)) != 0;
  if (loses_value) {
    state_.record_notice({"a fill that a kernel queues writes zeros, and not its value",
                          "the device runtime of CUDA 13.0 does so on an H200",
                          "fill the memory with a kernel of your own"});
  }
  const u32 pattern = loses_value ? 0 : work.pattern;
  queue(operation_of(work), nullptr, {.transfers = transfers_of(work.to, {}, work.extent, pattern)}, stream);
  return cudaSuccess;
}

u64 RuntimeOfGrid::copy() {
  const u64 to = next<u64>(), from = next<u64>(), bytes = next<u64>();
  const u32 kind = next<u32>();
  return queue_copy({{to, bytes}, {from, bytes}, {bytes}}, kind, next<u64>());
}

u64 RuntimeOfGrid::copy_2d() {
  const Copy work{{next<u64>(), next<u64>()}, {next<u64>(), next<u64>()}, {next<u64>(), next<u64>()}};
  const u32 kind = next<u32>();
  return queue_copy(work, kind, next<u64>());
}

u64 RuntimeOfGrid::copy_3d() {
  const u64 address = next<u64>();
  require(address != 0);
  std::array<u32, sizeof(cudaMemcpy3DParms) / sizeof(u32)> words{};
  caller_->read(address, words);
  const auto box = std::bit_cast<cudaMemcpy3DParms>(words);
  require(box.srcArray == nullptr && box.dstArray == nullptr);
  return queue_copy({region_of(box.dstPtr, box.dstPos), region_of(box.srcPtr, box.srcPos), extent_of(box.extent)},
                    box.kind, next<u64>());
}

u64 RuntimeOfGrid::fill() {
  const u64 to = next<u64>();
  const u32 value = next<u32>();
  const u64 bytes = next<u64>();
  return queue_fill({{to, bytes}, {bytes}, value}, next<u64>());
}

u64 RuntimeOfGrid::fill_2d() {
  const Region to{next<u64>(), next<u64>()};
  const u32 value = next<u32>();
  const Extent extent{next<u64>(), next<u64>()};
  return queue_fill({to, extent, value}, next<u64>());
}

u64 RuntimeOfGrid::fill_3d() {
  const Region to = region_of(next<cudaPitchedPtr>());
  const u32 value = next<u32>();
  const Extent extent = extent_of(next<cudaExtent>());
  return queue_fill({to, extent, value}, next<u64>());
}

}  // namespace wg::driver
