#include "command/cli/native_session.h"

#include <algorithm>

#include "records/settings.h"

namespace wg::cli {
namespace {

ProgramOptions built_for(ProgramOptions options, const native::Card& card) {
  options.settings.machine.gpu = "h100";  // Any profile will do, as the flags name the architecture.
  const auto names_target = [](const std::string& flag) {
    return flag.starts_with('-') && flag.find("arch") != std::string::npos;
  };
  if (!options.command.empty() && options.command.front().ends_with(".cu") &&
      std::ranges::none_of(options.nvcc_flags, names_target))
    options.nvcc_flags.push_back(
        text("-gencode=arch=compute_{0}{1},code=sm_{0}{1}", card.sm(), card.sm() >= 90 ? "a" : ""));
  return options;
}

}  // namespace

bool wants_native(const inject::Settings& settings) {
  if (lower_case(settings.machine.gpu.value_or("")) != "native") return false;
  if (settings.machine.devices || settings.machine.driver || settings.seed)
    throw BadInput({"bad usage", "--devices, --driver and --seed describe a simulated machine",
                    "leave them out with --gpu native"});
  return true;
}

NativeSession::NativeSession(std::string_view name, const ProgramOptions& options, const native::Card& card)
    : built_(name, built_for(options, card)) {}

void NativeSession::run(const records::InstrumentSettings& settings) {
  std::map<std::string, std::string> variables = native::reporting_environment(inject::library_folder());
  variables[records::kNativeVariable] = settings.encode();
  variables[records::kSpoolVariable] = spool();
  RunRequest request = built_.request();
  request.variables = std::move(variables);
  request.allowed.insert(analysis::Flaw::Kind::kNoLaunch);  // Only the simulator records that a process has launched.
  outcome_ = run_watched(std::move(request));
}

}  // namespace wg::cli
