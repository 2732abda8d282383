#include "instruments/capture/capturer.h"

#include "instruments/capture/captured_device.h"
#include "instruments/capture/host_reads.h"
#include "instruments/capture/result_capture.h"
#include "machine/hooks/schedule.h"

namespace wg::capture {
namespace {

// Warps run alone and in short turns, and blocks start in another order.
class SecondSchedule final : public hooks::Schedule {
 public:
  u32 group_size(u32 /*registers_per_thread*/) const override { return 1; }
  u32 quantum() const override { return 251; }

  // Each wave goes backwards. A block may wait for an earlier one, so none starts before the waves ahead of its own.
  u64 cluster_at(u64 turn, u64 clusters, u64 resident) const override {
    const u64 first = round_down(turn, resident);
    return std::min(first + resident, clusters) - 1 - (turn - first);
  }
};

Extent::Kind kind_of(const hooks::AllocationInfo& allocation) {
  if (allocation.kind == hooks::AllocationInfo::Kind::kManaged) return Extent::Kind::kManaged;
  if (allocation.kind == hooks::AllocationInfo::Kind::kPinned) return Extent::Kind::kPinned;
  return allocation.is_on_host ? Extent::Kind::kOtherHost : Extent::Kind::kDevice;
}

class Capturer final : public hooks::Instrument {
 public:
  Capturer(const records::InstrumentSettings& settings, records::Sink& sink)
      : process_{.settings = settings, .journal = {sink, settings.store_of_pass()}} {}

  hooks::Needs needs() const override {
    const bool is_reordered = process_.settings.pass == records::Pass::kSchedule;
    return {.host_spacing = kFaultAroundBytes, .schedule = is_reordered ? &second_schedule_ : nullptr};
  }

  std::unique_ptr<hooks::DeviceWatcher> watch_device(const gpus::Gpu& gpu, u32 /*ordinal*/) override {
    return std::make_unique<CapturedDevice>(process_, gpu);
  }

  void started(const memory::AddressSpace& memory) override { journal().start(memory); }
  void forking() override { journal().forking(); }
  void exiting() override { journal().exiting(); }

  void allocated(const hooks::AllocationInfo& allocation) override {
    if (allocation.kind == hooks::AllocationInfo::Kind::kDriver) return;
    journal().allocated({allocation.address, allocation.size, allocation.id, kind_of(allocation)});
  }

  void freed(u64 address, hooks::FreedBy by) override {
    if (by != hooks::FreedBy::kDriver) journal().freed(address);
  }

  void waiting() override { records::Request::count_wait(); }
  void returned(std::string_view routine, std::string_view type, u64 address, u64 bytes) override {
    note_returned(journal(), routine, type, address, bytes);
  }
  void flushed() override { journal().flushed(); }
  void faulted() override { journal().faulted(); }

 private:
  Journal& journal() { return process_.journal; }

  Process process_;
  SecondSchedule second_schedule_;
};

}  // namespace

std::unique_ptr<hooks::Instrument> make_capturer(const records::InstrumentSettings& settings, records::Sink& sink) {
  return std::make_unique<Capturer>(settings, sink);
}

}  // namespace wg::capture
