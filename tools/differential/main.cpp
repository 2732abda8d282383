// Generates kernels from the instruction table, records a card's answers to them, and replays those under warpglass.
#include <CLI/CLI.hpp>

#include <iostream>

#include "differential/commands.h"
#include "support/diagnostic.h"

namespace wg::differential {
namespace {

void set_share(Options& options, const std::string& value) {
  const std::vector<std::string_view> parts = split(value, '/');
  const u64 share = parts.size() == 2 ? parse_unsigned(parts[0]).value_or(0) : 0;
  const u64 shares = parts.size() == 2 ? parse_unsigned(parts[1]).value_or(0) : 0;
  if (share == 0 || share > shares || high_word(shares) != 0)
    throw CLI::ValidationError("--share", "give K/N, with K from 1 to N");
  options.share = low_word(share - 1);
  options.shares = low_word(shares);
}

int run(int argc, char** argv) {
  Options options;
  CLI::App app("Tests the simulator's instructions against a card's.", "differential");
  app.require_subcommand(1);
  CLI::App* recording = app.add_subcommand("record", "Run the kernels on an H100 and write its answers");
  CLI::App* replaying = app.add_subcommand("replay", "Run the kernels and compare with the records");
  CLI::App* counting = app.add_subcommand("census", "List the instructions refused and the opcodes not reached");
  CLI::App* showing = app.add_subcommand("show", "Print the kernels' PTX and SASS");
  for (CLI::App* command : {recording, replaying, counting, showing}) {
    command->add_option("opcodes", options.opcodes, "Only these rows of the table");
  }
  for (CLI::App* command : {recording, replaying}) {
    command->add_option("--records", options.records, "The folder of digests")->required();
    command->add_option("--dump", options.dump, "A folder of the card's whole answers");
  }
  for (CLI::App* command : {replaying, counting, showing}) {
    command->add_option("--match", options.match, "Only kernels with this in their name or snippet");
    command->add_option_function<std::string>(
        "--share", [&](const std::string& value) { set_share(options, value); }, "K/N: only the Kth of N parts");
    command->add_option("-O", options.compiler.optimisation, "ptxas's optimisation level")->check(CLI::Range(0, 3));
  }
  for (CLI::App* command : {counting, showing}) command->add_option("--sm", options.compiler.sm, "The architecture");
  replaying->add_option("--threads", options.threads_shown, "With --dump, the differing threads shown for a kernel");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : BadInput::kExitStatus;
  }
  return *recording ? record(options) : *replaying ? replay(options) : *counting ? census(options) : show(options);
}

}  // namespace
}  // namespace wg::differential

int main(int argc, char** argv) {
  try {
    return wg::differential::run(argc, argv);
  } catch (const wg::BadInput& error) {
    std::cerr << wg::render(error.diagnostic());
    return wg::BadInput::kExitStatus;
  } catch (const wg::Stop& error) {
    std::cerr << wg::render(error.diagnostic());
    return wg::Stop::kExitStatus;
  }
}
