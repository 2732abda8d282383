#include "in_program/api/checkpoint.h"

#include <set>

#include "in_program/api/failed_calls.h"
#include "in_program/api/simulator.h"

namespace wg::api {
namespace {

std::set<driver::Status>& returned_codes() {
  static auto* const codes = new std::set<driver::Status>;
  return *codes;
}

}  // namespace

void note_failure(driver::Status status) { returned_codes().insert(status); }

Fault checkpoint() {
  if (Call::refusal() != cudaSuccess) return {};
  const Call call(Api::kDriver, false, nullptr);
  // A copy, as other threads may change the table while this one waits.
  std::vector<std::shared_ptr<driver::Context>> contexts;
  for (const auto& [handle, context] : simulator().contexts) contexts.push_back(context);

  Fault fault;
  for (const std::shared_ptr<driver::Context>& context : contexts) {
    try {
      context->synchronize();
    } catch (const driver::Error&) {
      if (context->status() != cudaSuccess) fault = {context->status(), returned_codes().contains(context->status())};
    }
  }
  returned_codes().clear();
  forget_failures();
  instruments().tell(&hooks::DriverWatcher::checkpoint);
  return fault;
}

}  // namespace wg::api

// For the pytest plugin.
extern "C" __attribute__((visibility("default"))) int warpglass_checkpoint(bool* was_returned) {
  try {
    const wg::api::Fault fault = wg::api::checkpoint();
    *was_returned = fault.was_returned;
    return fault.status;
  } catch (...) {
    return wg::api::Call::handle_exception();
  }
}
