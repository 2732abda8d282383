#include "api/submissions.h"

#include <elf.h>

#include <map>

#include "capture/instrument.h"
#include "capture/submission.h"
#include "driver/context.h"
#include "driver/module.h"
#include "driver/watcher.h"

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

class Announcer final : public driver::Watcher {
 public:
  void allocated(u64 address, u64 size, u64 id) override { allocations_.add({address, size, id}); }
  void freed(u64 address) override { allocations_.remove(address); }

  void submitting(driver::Context& context, const driver::KernelLaunch& launch, u64 data) override {
    const driver::Kernel& kernel = *launch.kernel;
    const auto [variables, is_new] = variables_.try_emplace(kernel.module.id());
    if (is_new) variables->second = variables_of(kernel.module);
    capture::Submission submission{.memory = &context.memory().space(),
                                   .allocations = allocations_.now(),
                                   .variables = variables->second,
                                   .parameter_base = kernel.info.parameter_base,
                                   .arguments = launch.parameters};
    for (const auto& [address, bytes] : kernel.banks) submission.banks.push_back({address, bytes});
    for (const auto& [offset, size] : kernel.info.parameters) submission.parameters.push_back({offset, size});
    capture::announce(context.memory().space().translate(data, 1), std::move(submission));
  }

 private:
  capture::AllocationHistory allocations_;
  std::map<u64, std::vector<capture::Variable>> variables_;  // By module.
};

}  // namespace

device::MakeInstrument capture_submissions() {
  driver::watcher = new Announcer;
  return capture::make_instrument;
}

}  // namespace wg::api
