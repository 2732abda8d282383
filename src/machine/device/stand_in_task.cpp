#include "machine/device/stand_in_task.h"

namespace wg::device {
namespace {

using Kind = sm::Fault::Kind;

// Unwinds a part once the task is aborted.
struct Abandoned : std::exception {};

}  // namespace

// A task that is aborted between two turns needs one more, in which it ends.
bool StandInTask::claim() {
  const bool must_run_alone = is_dealt_out() || exchange_ != nullptr;
  if ((must_run_alone && running_ != 0) || is_parked()) return false;
  ++claimed_;
  ++running_;
  return true;
}

bool StandInTask::is_parked() const {
  return exchange_ != nullptr && claimed_ == 1 && running_ == 0 && !aborted_ && !exchange_->has_arrived();
}

void StandInTask::run_part(u64 part) {
  if (exchange_ == nullptr) {
    stand_in_->run(part, *this);
  } else if (part == 0) {
    exchange_->post(*this, ready_);
  } else {
    ready_ = std::max(ready_, exchange_->complete(*this));
  }
}

Task::Turn StandInTask::run() {
  try {
    if (const u64 part = started_++; part < parts_ && !aborted_) run_part(part);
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
  const hooks::Booking booking = timing.finish_stand_in(std::max(ready, ready_), *stand_in_);
  for (const auto& watcher : watchers_.of_transfer) watcher->stand_in_booked(!aborted_, booking);
  return booking.end;
}

}  // namespace wg::device
