#include "machine/device/stand_in_task.h"

namespace wg::device {
namespace {

using Kind = sm::Fault::Kind;

// Unwinds a part once the task is aborted.
struct Abandoned : std::exception {};

}  // namespace

// A task that is aborted between two turns needs one more, in which it ends.
bool StandInTask::claim() {
  if (is_dealt_out() && running_ != 0) return false;
  ++claimed_;
  ++running_;
  return true;
}

Task::Turn StandInTask::run() {
  try {
    if (const u64 part = started_++; part < stand_in_->parts && !aborted_) stand_in_->run(part, *this);
  } catch (const sm::Fault& fault) {
    const std::scoped_lock lock(error_mutex_);
    if (!error_) error_ = {fault.kind, text("the stand-in for {}", stand_in_->name), fault.cause};
    aborted_ = true;
  } catch (const Abandoned&) {  // Whoever aborted it has the reason.
  }
  return Turn::kProgressed;
}

u8* StandInTask::reach(const hooks::Lines& lines) {
  if (aborted_) throw Abandoned();
  if (tells_lines_) {
    for (const auto& watcher : watchers_.of_transfer) watcher->stand_in_reached(lines);
  }
  const std::string_view verb = lines.written ? "writes" : "reads";
  if (lines.address % lines.alignment != 0) {
    throw sm::Fault(Kind::kMisalignedAddress, text("it {} {} at {:#x}, which is not a multiple of {}", verb,
                                                   lines.operand, lines.address, lines.alignment));
  }
  const memory::Rights needed = lines.written ? memory::writing_by(ordinal_) : memory::reading_by(ordinal_);
  u8* const first = memory_.translate(lines.address, lines.bytes, needed);
  for (u64 line = 0; line < (lines.pitch == 0 ? 1 : lines.count); ++line) {
    const u64 offset = line * lines.pitch;
    const u8* data = line == 0 ? first : memory_.translate(lines.address + offset, lines.bytes, needed);
    if (data != nullptr && address_of(data) == address_of(first) + offset) continue;
    throw sm::Fault(Kind::kIllegalAddress, text("it {} {} bytes of {} at {:#x}, which this GPU cannot reach", verb,
                                                lines.bytes, lines.operand, lines.address + offset));
  }
  return first;
}

hooks::Nanoseconds StandInTask::finish(hooks::Timing& timing, hooks::Nanoseconds ready) {
  const hooks::Booking booking = timing.finish_stand_in(ready, *stand_in_);
  for (const auto& watcher : watchers_.of_transfer) watcher->stand_in_booked(!aborted_, booking);
  return booking.end;
}

}  // namespace wg::device
