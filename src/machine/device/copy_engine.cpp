#include "machine/device/copy_engine.h"

namespace wg::device {

u8* CopyTask::line(const Transfer::End& end, u64 index, bool written) {
  const u64 address = end.address + index * end.pitch, bytes = transfer_.line_bytes;
  if (end.physical) return pointer_to<u8>(address);
  u8* data = written ? memory_.translate_for_overwrite(address, bytes) : memory_.translate(address, bytes);
  if (data == nullptr) {
    error_ = {sm::Fault::Kind::kIllegalAddress, "a copy",
              text("its {} bytes at {:#x} were freed before it ran", bytes, address)};
  }
  return data;
}

Task::Turn CopyTask::run() {
  const u64 bytes = transfer_.line_bytes, step = transfer_.fill_bytes;
  const bool tells_lines = watchers_.sight() != hooks::Sight::kEnds;
  for (u64 index = 0; index < transfer_.lines && bytes != 0 && !aborted_; ++index) {
    const u8* from = step == 0 ? line(transfer_.from, index, false) : nullptr;
    u8* to = line(transfer_.to, index, true);
    if (to == nullptr || (step == 0 && from == nullptr)) break;
    if (step == 0) {
      std::memmove(to, from, bytes);
    } else if (step == 1) {
      std::memset(to, static_cast<u8>(transfer_.pattern), bytes);
    } else {
      std::memcpy(to, &transfer_.pattern, step);
      for (u64 filled = step; filled < bytes; filled *= 2)
        std::memcpy(to + filled, to, std::min(filled, bytes - filled));
    }
    if (!tells_lines) continue;
    const u64 source = step == 0 ? transfer_.from.address + index * transfer_.from.pitch : 0;
    for (const auto& watcher : watchers_.of_transfer)
      watcher->copied(transfer_.to.address + index * transfer_.to.pitch, source, bytes);
  }
  return Turn::kProgressed;
}

hooks::Nanoseconds CopyTask::finish(hooks::Timing& timing, hooks::Nanoseconds ready) {
  const hooks::Link link = memory_.is_on_host(transfer_.to.address) ? hooks::Link::kDeviceToHost
                           : transfer_.fill_bytes == 0 && memory_.is_on_host(transfer_.from.address)
                               ? hooks::Link::kHostToDevice
                               : hooks::Link::kWithinDevice;
  const hooks::CopyRun copy{.link = link,
                            .bytes = transfer_.line_bytes * transfer_.lines,
                            .to = transfer_.to.address,
                            .from = transfer_.fill_bytes == 0 ? transfer_.from.address : 0,

                            .pageable = transfer_.to.physical || transfer_.from.physical};
  const hooks::Booking booking = timing.finish_copy(ready, copy);
  for (const auto& watcher : watchers_.of_transfer) watcher->copy_booked(copy, booking);
  return booking.end;
}

}  // namespace wg::device
