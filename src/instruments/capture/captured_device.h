// Watches all the work of one device for `compare`.
#pragma once

#include <set>

#include "instruments/capture/journal.h"
#include "instruments/capture/read_backs.h"
#include "instruments/perf/cycle_model.h"
#include "machine/hooks/instrument.h"
#include "records/instrument_settings.h"

namespace wg::capture {

// What the devices of a process share. All but the journal need the driver's lock.
struct Process {
  records::InstrumentSettings settings;
  Journal journal;
  records::Selector selector{settings.selection};
  std::set<std::string, std::less<>> launched_kernels;
};

class CapturedDevice final : public hooks::DeviceWatcher {
 public:
  CapturedDevice(Process& process, const gpus::Gpu& gpu)
      : process_(process), model_(gpu, process.settings.cold), read_backs_(process.journal.sink()) {}

  hooks::Timing* timing() override { return &model_; }
  std::unique_ptr<hooks::LaunchWatcher> watch_launch(const hooks::Operation& operation,
                                                     const hooks::LaunchFacts& facts) override;
  std::unique_ptr<hooks::TransferWatcher> watch_transfer(const hooks::Operation& operation) override;

 private:
  class Launch;
  class FocusedLaunch;
  class Transfer;

  bool is_focused() const;

  Process& process_;
  perf::CycleModel model_;
  ReadBacks read_backs_;
};

}  // namespace wg::capture
