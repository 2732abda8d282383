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

Fault wait_for_all_work() {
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
  return fault;
}

void checkpoint() {
  returned_codes().clear();
  forget_failures();
  instruments().tell(&hooks::DriverWatcher::checkpoint);
}

}  // namespace wg::api
