#include "in_program/api/submissions.h"

#include <elf.h>

#include <map>

#include "instruments/capture/host_reads.h"
#include "instruments/capture/instrument.h"
#include "instruments/capture/result_capture.h"
#include "machine/driver/context.h"
#include "machine/driver/module.h"
#include "machine/driver/watcher.h"

namespace wg::api {
namespace {

std::vector<capture::Variable> variables_of(const driver::Module& module) {
  std::vector<capture::Variable> variables;
  for (const binary::Symbol& symbol : module.cubin().symbols()) {
    if (symbol.type == STT_FUNC || symbol.type == STT_SECTION || symbol.size == 0) continue;
    if (const auto variable = module.variable(symbol.name))
      variables.push_back({variable->address, std::string(symbol.name)});
  }
  return variables;
}

capture::Extent::Kind kind_of(const driver::Allocation& allocation) {
  using enum capture::Extent::Kind;
  if (allocation.kind == driver::Allocation::Kind::kManaged) return kManaged;
  if (allocation.kind == driver::Allocation::Kind::kPinned) return kPinned;
  return allocation.is_on_host() ? kOtherHost : kDevice;
}

class Announcer final : public driver::Watcher {
 public:
  u64 room_on_host(u64 size) const override { return std::max(size, round_up(size, capture::kFaultAroundBytes)); }
  void allocated(const driver::Allocation& allocation) override {
    journal_.allocated({allocation.address, allocation.size, allocation.id, kind_of(allocation)});
  }
  void freed(u64 address) override { journal_.freed(address); }

  void queuing(driver::Memory& memory, u32 channel, u64 progress, u64 first_submission) override {
    journal_.queue(memory.space(), channel, progress, first_submission);
  }
  void waiting() override { records::Request::count_wait(); }
  void returned(driver::Memory& memory, std::string_view routine, std::string_view type, u64 address,
                u64 bytes) override {
    capture::note_returned(journal_.now(memory.space()), routine, type, address, bytes);
  }

  void printed(std::string_view message) override { capture::PrintLog::take(message, journal_.flushes()); }
  void flushed() override { journal_.flushed(); }
  void faulted() override { journal_.faulted(); }

  void submitting(driver::Context& context, const driver::KernelLaunch& launch, u64 data) override {
    const driver::Kernel& kernel = *launch.kernel;
    const auto [variables, is_new] = variables_.try_emplace(kernel.module.id());
    if (is_new) variables->second = variables_of(kernel.module);
    capture::Submission submission{.memory = &context.memory().space(),
                                   .allocations = journal_.allocations(),
                                   .variables = variables->second,
                                   .parameter_base = kernel.info.parameter_base,
                                   .arguments = launch.parameters};
    for (const auto& [address, bytes] : kernel.banks) submission.banks.push_back({address, bytes});
    for (const auto& [offset, size] : kernel.info.parameters) submission.parameters.push_back({offset, size});
    journal_.announce(context.memory().space().translate(data, 1), std::move(submission));
  }

 private:
  capture::Journal& journal_ = capture::Journal::of_process();
  std::map<u64, std::vector<capture::Variable>> variables_;  // By module.
};

}  // namespace

device::MakeInstrument capture_submissions() {
  driver::watcher = new Announcer;
  return capture::make_instrument;
}

}  // namespace wg::api
