#include "instruments/debug/transfers.h"

namespace wg::debug {
namespace {

using StepKind = wire::Step::Kind;

StepKind kind_of(const hooks::Operation& operation) {
  switch (operation.kind) {
    case hooks::Operation::Kind::kCopy:
      return operation.from.address == 0 ? StepKind::kHostCopy : StepKind::kDeviceCopy;
    case hooks::Operation::Kind::kStandIn: return StepKind::kStandIn;
    default: return StepKind::kFill;
  }
}

// Whether one more line goes on from a transfer's at the same pitch. If so, it joins them.
bool extend(Transfer& transfer, u64 to, u64 from, u64 bytes) {
  if (transfer.lines == 1 && to == transfer.to + transfer.bytes &&
      (from == 0 || from == transfer.from + transfer.bytes)) {
    transfer.bytes += bytes;
    return true;
  }
  if (bytes != transfer.bytes || to < transfer.to + bytes) return false;
  if (transfer.lines == 1) {
    transfer.pitch = to - transfer.to;
    transfer.from_pitch = from - transfer.from;
  }
  if (to != transfer.to + transfer.lines * transfer.pitch ||
      from != transfer.from + transfer.lines * transfer.from_pitch)
    return false;
  ++transfer.lines;
  return true;
}

class TransferNote final : public hooks::TransferWatcher {
 public:
  TransferNote(Debuggee& debuggee, Transfer blank, bool writes_semaphores)
      : debuggee_(debuggee), blank_(std::move(blank)), writes_semaphores_(writes_semaphores) {}

  hooks::Sight sight() const override { return hooks::Sight::kParallel; }

  void copied(u64 to, u64 from, u64 bytes) override {
    if (debuggee_.history.memory().translate_for_reading(to, 1) != nullptr) add_line(to, from, bytes);
  }

  void stand_in_reached(const hooks::Lines& lines) override {
    for (u64 line = 0; lines.written && line < lines.count; ++line)
      add_line(lines.address + line * lines.pitch, 0, lines.bytes);
  }

  void released(u64 semaphore, u64 /*value*/) override {
    if (writes_semaphores_) add_line(semaphore, 0, sizeof(u64));
  }

  // A kernel in another stream may look before the whole operation has ended.
  void copy_booked(const hooks::CopyRun& /*copy*/, const hooks::Booking& /*booking*/) override { ended(); }

  void ended() override {
    if (made_.empty()) return;
    const std::scoped_lock lock(debuggee_.mutex);
    for (Transfer& transfer : std::exchange(made_, {})) debuggee_.history.add(std::move(transfer));
  }

 private:
  void add_line(u64 to, u64 from, u64 bytes) {
    const std::scoped_lock lock(mutex_);
    if (bytes == 0 || (!made_.empty() && extend(made_.back(), to, from, bytes))) return;
    Transfer& transfer = made_.emplace_back(blank_);
    transfer.to = to;
    transfer.from = from;
    transfer.bytes = bytes;
  }

  Debuggee& debuggee_;
  Transfer blank_;
  bool writes_semaphores_;
  std::mutex mutex_;  // The parts of a stand-in may run side by side.
  std::vector<Transfer> made_;
};

}  // namespace

std::unique_ptr<hooks::TransferWatcher> note_transfer(Debuggee& debuggee, const hooks::Operation& operation,
                                                      std::shared_ptr<const records::RawStack> stack) {
  return std::make_unique<TransferNote>(
      debuggee, Transfer{.kind = kind_of(operation), .name = operation.stand_in, .stack = std::move(stack)},
      operation.kind == hooks::Operation::Kind::kSemaphores);
}

}  // namespace wg::debug
