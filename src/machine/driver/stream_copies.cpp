// How a stream turns copies and fills into methods of the copy engine.
#include "machine/driver/context.h"
#include "machine/driver/host.h"
#include "machine/driver/operations.h"

namespace wg::driver {
namespace {

namespace copy = device::copy;

constexpr u64 kLongestLine = kGiB;  // The engine's lengths and pitches have 32 bits.

Region moved(Region region, u64 x, u64 y, u64 z) {
  region.address += x + y * region.pitch + z * region.slice_pitch;
  return region;
}

Methods transfer_methods(const Region& to, const Region& from, u64 width, u64 lines, const Fill* fill) {
  Methods methods;
  u32 flags = copy::kNotPipelined | copy::kFlush | copy::kPitchLinear | copy::kMultiLine;
  flags |= (from.pageable ? copy::kSourceIsPhysical : 0) | (to.pageable ? copy::kDestinationIsPhysical : 0);
  if (fill != nullptr) {
    methods.add(device::kCopy, copy::kRemapConstant, {fill->pattern});
    methods.add(device::kCopy, copy::kRemapComponents, {copy::kFromConstant | ((fill->pattern_bytes - 1) << 16)});
    flags |= copy::kRemap;
    width /= fill->pattern_bytes;
  }
  methods.add(device::kCopy, copy::kSourceHigh,
              {high_word(from.address), low_word(from.address), high_word(to.address), low_word(to.address),
               low_word(from.pitch), low_word(to.pitch), low_word(width), low_word(lines)});
  methods.add(device::kCopy, copy::kLaunch, {flags});
  return methods;
}

}  // namespace

void Stream::submit_lines(const Region& to, const Region& from, const Extent& extent, const Fill* fill,
                          const hooks::Operation& operation) {
  if (extent.empty()) return;
  make_room();
  const device::SharedWatchers watchers = watch(operation);
  const u64 lines_at_once = std::max(to.pitch, from.pitch) > kLongestLine ? 1 : kLongestLine;
  for (u64 z = 0; z < extent.depth; ++z) {
    for (u64 y = 0; y < extent.height; y += lines_at_once) {
      for (u64 x = 0; x < extent.width; x += kLongestLine) {
        const u64 width = std::min(extent.width - x, kLongestLine), lines = std::min(extent.height - y, lines_at_once);
        const bool is_last = x + width == extent.width && y + lines == extent.height && z + 1 == extent.depth;
        make_room();
        channel_.submit(transfer_methods(moved(to, x, y, z), moved(from, x, y, z), width, lines, fill), nullptr,
                        {watchers, is_last});
      }
    }
  }
}

void Stream::submit(const Fill& fill) { submit_lines(fill.to, {}, fill.extent, &fill, operation_of(fill)); }

// The bytes travel in the ring, so the call can return before the stream gets to them.
void Stream::stage(const Copy& work) {
  const Extent& extent = work.extent;
  make_room(extent.width * extent.height);
  const Region staged{channel_.attach(extent.width * extent.height), extent.width};
  for (u64 y = 0; y < extent.height; ++y) {
    std::memcpy(pointer_to(moved(staged, 0, y, 0).address), pointer_to(moved(work.from, 0, y, 0).address),
                extent.width);
  }
  channel_.submit(transfer_methods(work.to, staged, extent.width, extent.height, nullptr), nullptr,
                  {watch(operation_of(work))});
}

void Stream::submit(const Copy& work) {
  const Extent& extent = work.extent;
  if (!work.from.pageable && !work.to.pageable)
    return submit_lines(work.to, work.from, extent, nullptr, operation_of(work));
  const u64 bytes = extent.width * extent.height * extent.depth;
  if (!work.to.pageable && extent.depth == 1 && bytes <= Pushbuffer::kLargestAttachment &&
      work.to.pitch <= kLongestLine) {
    stage(work);
  } else {
    // The card would stage this too, a piece at a time, and block for as long. Skipping that saves the host a copy.
    submit_lines(work.to, work.from, extent, nullptr, operation_of(work));
    drain_after(work);
  }
  spend_on(instruments(), hooks::HostCost::kStaging, "staging", bytes / host_clock::kStagedBytesPerNanosecond);
}

}  // namespace wg::driver
