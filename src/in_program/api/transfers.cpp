#include "in_program/api/transfers.h"

#include "in_program/api/array_formats.h"
#include "in_program/api/newer_calls.h"
#include "in_program/api/stream_work.h"

namespace wg::api {
namespace {

using driver::Extent;
using driver::Region;
using driver::Side;

template <class Work>
void submit_transfer(const Work& work, Order order) {
  const std::shared_ptr<driver::Stream> stream =
      order.blocking ? uncaptured_stream(order.stream) : simulator().stream(order.stream);
  if (work.extent.empty()) return;
  issue(work, *stream);
  const driver::Allocation* target = order.blocking ? simulator().memory().find(work.to.address) : nullptr;
  if (target != nullptr && target->has_blocking_copies) return stream->drain();
  if (order.blocking && blocks_host(work)) stream->drain_after(work);
}

// A box at a position in linear memory, whose pitch and height are 0 where the program gives none.
Region region_in(u64 start, u64 pitch, u64 height, const Extent& position, const Extent& box) {
  require(pitch == 0 || u128{position.width} + box.width <= pitch);
  require(height == 0 || u128{position.height} + box.height <= height);
  const u64 row = pitch != 0 ? pitch : box.width;
  const u64 slice = row * (height != 0 ? height : box.height);
  const u64 address = start + position.width + position.height * row + position.depth * slice;
  // A position may not lead from one allocation into another. Mappings and registered memory may be run past.
  using Kind = driver::Allocation::Kind;
  const driver::Allocation* owner = simulator().memory().find(start);
  require(owner == nullptr || owner->kind == Kind::kMapped || owner->kind == Kind::kRegistered ||
          owner->holds(address, 1));
  return {address, row, slice};
}

// One end of a copy that the driver API describes.
struct End {
  CUmemorytype type;
  const void* host;
  CUdeviceptr device;
  CUarray array;
  Extent position;
  u64 pitch, height;

  Side side() const {
    require(type >= CU_MEMORYTYPE_HOST && type <= CU_MEMORYTYPE_UNIFIED);
    return type == CU_MEMORYTYPE_HOST ? Side::kHost : type == CU_MEMORYTYPE_UNIFIED ? Side::kUnknown : Side::kDevice;
  }
  Region region(const Extent& box) const {
    if (type != CU_MEMORYTYPE_ARRAY)
      return region_in(type == CU_MEMORYTYPE_HOST ? address_of(host) : device, pitch, height, position, box);
    require(array != nullptr);
    return array_at(array).region(position, box);
  }
};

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

driver::Copy copy_of(const Region& to, const Region& from, const Extent& extent, Direction direction) {
  driver::Memory& memory = simulator().memory();
  if (extent.empty()) return {};
  const bool one_line = extent.height == 1 && extent.depth == 1;
  require(one_line || (to.pitch >= extent.width && from.pitch >= extent.width), cudaErrorInvalidPitchValue);
  return {checked_region(memory, to, extent, direction.to, memory::kAnyWriting),
          checked_region(memory, from, extent, direction.from, memory::kAnyReading), extent};
}

// With an array at either end, widths count its texels.
driver::Copy copy_of(const cudaMemcpy3DParms& given) {
  if (Extent{given.extent.width, given.extent.height, given.extent.depth}.empty()) return {};
  cudaArray_t either = given.srcArray != nullptr ? given.srcArray : given.dstArray;
  const u64 unit = either != nullptr ? array_at(either).texels.texel_bytes() : 1;
  const Extent box{given.extent.width * unit, given.extent.height, given.extent.depth};
  const auto region = [&](cudaArray_t array, const cudaPitchedPtr& linear, const cudaPos& at) -> Region {
    require((array == nullptr) != (linear.ptr == nullptr));
    if (array != nullptr) return array_at(array).region({at.x * unit, at.y, at.z}, box);
    require(box.width <= linear.pitch || (box.height <= 1 && box.depth <= 1), cudaErrorInvalidPitchValue);
    require(box.depth <= 1 || box.height <= linear.ysize, cudaErrorInvalidPitchValue);
    return region_in(address_of(linear.ptr), linear.pitch, linear.ysize, {at.x, at.y, at.z}, box);
  };
  const Region to = region(given.dstArray, given.dstPtr, given.dstPos),
               from = region(given.srcArray, given.srcPtr, given.srcPos);
  return copy_of(to, from, box, Direction::of(given.kind));
}

driver::Copy copy_of(const CUDA_MEMCPY3D& given) {
  const Extent box{given.WidthInBytes, given.Height, given.Depth};
  if (box.empty()) return {};
  const End to{
      given.dstMemoryType, given.dstHost,  given.dstDevice, given.dstArray, {given.dstXInBytes, given.dstY, given.dstZ},
      given.dstPitch,      given.dstHeight};
  const End from{
      given.srcMemoryType, given.srcHost,  given.srcDevice, given.srcArray, {given.srcXInBytes, given.srcY, given.srcZ},
      given.srcPitch,      given.srcHeight};
  return copy_of(to.region(box), from.region(box), box, {to.side(), from.side()});
}

driver::Copy copy_of(const void* symbol, bool to_symbol, const void* other, size_t bytes, size_t offset,
                     cudaMemcpyKind kind) {
  if (bytes == 0) return {};
  const driver::Variable variable = variable_at(symbol);
  if (offset > variable.size || bytes > variable.size - offset) {
    instruments().tell(&hooks::DriverWatcher::overran_variable, variable.size, offset, bytes);
    throw driver::Error(cudaErrorInvalidValue);
  }
  const Direction direction = Direction::of(kind);
  require((to_symbol ? direction.to : direction.from) != Side::kHost, cudaErrorInvalidMemcpyDirection);
  const Region inside{variable.address + offset}, outside = region_at(other);
  return copy_of(to_symbol ? inside : outside, to_symbol ? outside : inside, {bytes}, direction);
}

driver::Fill fill_of(const Region& to, const Extent& extent, u32 pattern, u32 pattern_bytes) {
  driver::Memory& memory = simulator().memory();
  if (extent.empty()) return {};
  const bool is_one_line = extent.height == 1 && extent.depth == 1;
  require(to.address % pattern_bytes == 0 &&
          (is_one_line || (to.pitch >= extent.width && to.pitch % pattern_bytes == 0)));
  return {checked_region(memory, to, extent, Side::kDevice, memory::kAnyWriting), extent, pattern, pattern_bytes};
}

driver::SemaphoreBatch batch_of(std::span<const CUstreamBatchMemOpParams> operations) {
  using namespace device::host;
  constexpr std::array kTests{kAcquireCircular, kAcquireEqual, kAcquireAnd, kAcquireNor};  // In the order of the flags.
  driver::SemaphoreBatch batch;
  for (const CUstreamBatchMemOpParams& given : operations) {
    const CUstreamBatchMemOpType type = given.operation;
    constexpr u32 kAtomicReduction = 8;
    if (type == kAtomicReduction && driver_knows(13010)) throw not_modelled("a stream's atomic reduction");
    require(type >= CU_STREAM_MEM_OP_WAIT_VALUE_32 && type <= CU_STREAM_MEM_OP_BARRIER);
    if (type == CU_STREAM_MEM_OP_BARRIER) continue;  // Every write is seen at once.
    const bool waits = type == CU_STREAM_MEM_OP_WAIT_VALUE_32 || type == CU_STREAM_MEM_OP_WAIT_VALUE_64;
    const auto& step = given.waitValue;  // A write has the same layout.
    require(type != CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES && (step.flags & CU_STREAM_WAIT_VALUE_FLUSH) == 0,
            cudaErrorNotSupported);
    const u64 bytes = type >= CU_STREAM_MEM_OP_WAIT_VALUE_64 ? 8 : 4;
    require(step.flags < (waits ? kTests.size() : 1) && step.address % bytes == 0);
    checked_region(simulator().memory(), {step.address}, {bytes}, Side::kDevice, memory::kAllRights);
    batch.steps.push_back({step.address, step.value64 & low_mask(8 * static_cast<unsigned>(bytes)),
                           (waits ? kTests[step.flags] : kRelease | kIdleFirst) | (bytes == 8 ? kWidePayload : 0)});
  }
  return batch;
}

void submit(const driver::Copy& copy, Order order) { submit_transfer(copy, order); }
void submit(const driver::Fill& fill, Order order) { submit_transfer(fill, order); }

driver::Variable variable_at(const void* symbol) {
  driver::Context& current = context();
  std::shared_ptr<CodeSymbol> found = simulator().variables.find(symbol);
  for (auto unit = simulator().units.begin(); found == nullptr && unit != simulator().units.end(); ++unit) {
    if (const std::string* name = unit->second->managed_at(symbol))
      found = std::make_shared<CodeSymbol>(CodeSymbol{unit->second, *name});
  }
  require(found != nullptr, cudaErrorInvalidSymbol);
  const std::optional<driver::Variable> variable = found->unit->module_in(current).variable(found->name);
  if (!variable) throw driver::Error(cudaErrorInvalidSymbol);
  return *variable;
}

}  // namespace wg::api
