// Work as both APIs ask for it: checked, and then given to a stream or kept in a graph's node.
#pragma once

#include "in_program/api/simulator.h"
#include "machine/driver/copies.h"

namespace wg::api {

// Which stream the work goes to, and whether the call has the blocking form.
struct Order {
  cudaStream_t stream = nullptr;
  bool blocking = false;
};
constexpr Order kBlocking{nullptr, true};

cudaStream_t create_stream(driver::Context& owner, unsigned flags, int priority);

// Gives work to the stream, or to the capture that the stream is part of.
void issue(driver::Work work, driver::Stream& stream);
// For a call that cannot be captured.
std::shared_ptr<driver::Stream> uncaptured_stream(cudaStream_t handle);

struct Direction {
  driver::Side to = driver::Side::kUnknown, from = driver::Side::kUnknown;

  // Throws Error for a value that is no kind.
  static Direction of(cudaMemcpyKind kind);
};

inline driver::Region region_at(const void* pointer, u64 pitch = 0) { return {address_of(pointer), pitch}; }

// These check their arguments, unless the extent is empty.
driver::Copy copy_of(const driver::Region& to, const driver::Region& from, const driver::Extent& extent,
                     Direction direction);
driver::Copy copy_of(const cudaMemcpy3DParms& given);
driver::Copy copy_of(const CUDA_MEMCPY3D& given);
// `other` is the source if the symbol is the destination, and the other way round.
driver::Copy copy_of(const void* symbol, bool to_symbol, const void* other, size_t bytes, size_t offset,
                     cudaMemcpyKind kind);
driver::Fill fill_of(const driver::Region& to, const driver::Extent& extent, u32 pattern, u32 pattern_bytes);
driver::SemaphoreBatch batch_of(std::span<const CUstreamBatchMemOpParams> operations);

// An empty extent is a success that does nothing.
void submit(const driver::Copy& copy, Order order);
void submit(const driver::Fill& fill, Order order);

// The parameters come as a pointer to each, or packed, in the driver API's list of tags and values.
struct Arguments {
  void** each = nullptr;
  void** extra = nullptr;
  bool are_for_node = false;
};
driver::KernelLaunch launch_of(const void* function, driver::Context& context, dim3 grid, dim3 block,
                               size_t shared_bytes, Arguments arguments);
// The two APIs lay attributes out alike.
inline cudaLaunchConfig_t configuration_of(const CUlaunchConfig& given) {
  static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute));
  return {{given.gridDimX, given.gridDimY, given.gridDimZ},
          {given.blockDimX, given.blockDimY, given.blockDimZ},
          given.sharedMemBytes,
          given.hStream,
          reinterpret_cast<cudaLaunchAttribute*>(given.attrs),
          given.numAttrs};
}

// These throw Error. The driver API gives a format as a type and a number of channels.
sm::TexelLayout layout_of(const cudaChannelFormatDesc& format);
cudaChannelFormatDesc format_of(CUarray_format type, unsigned channels);
CUarray_format type_of(const sm::TexelLayout& texels);
const driver::Array& array_at(const void* handle);
driver::Variable variable_at(const void* symbol);

// The device or host that a location names, and the rights that some descriptions give and take.
driver::Location location_of(cudaMemLocation location);
struct RightsChange {
  memory::Rights which = 0, given = 0;

  memory::Rights applied_to(memory::Rights rights) const { return (rights & ~which) | given; }
};
RightsChange change_of(std::span<const cudaMemAccessDesc> descriptions, driver::Location memory);
cudaMemAccessFlags access_of(memory::Rights rights, driver::Location memory, driver::Location by);

}  // namespace wg::api
