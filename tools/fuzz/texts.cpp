// What users write, and what tools print.
#include "code/listing/names.h"
#include "code/sass/flow.h"
#include "code/toolkit/disassembler.h"
#include "command/analysis/baseline.h"
#include "command/analysis/suppressions.h"
#include "command/audit/targets.h"
#include "command/compare/buffers.h"
#include "command/report/gpu_report.h"
#include "command/report/occupancy_report.h"
#include "command/report/profile_report.h"
#include "fuzz/sass_mutator.h"
#include "fuzz/target.h"
#include "instruments/perf/timed_gpu.h"
#include "machine/gpus/catalog.h"
#include "machine/gpus/machine.h"
#include "machine/sm/decoder.h"

namespace wg::fuzz {
namespace {

void gpu_profile(Bytes input) {
  const gpus::Gpu gpu = gpus::parse_profile(as_text(input), "input.toml");
  const gpus::BlockNeeds needs{.threads = 256, .registers_per_thread = 64, .shared_bytes = 4096, .barriers = 1};
  expect(gpus::occupancy(gpu, needs).blocks_per_sm() * needs.threads <= gpu.threads_per_sm, "resident threads fit");
  perf::note_on(perf::TimedGpu{gpu});
  report::render_gpus({gpu});
  report::render_occupancy({{.gpu = gpu, .needs = needs}});
}

void fleet(Bytes input) {
  const audit::Fleet parsed = audit::parse_fleet(as_text(input), "input.toml");
  const audit::Targets targets = audit::smallest_targets(parsed.environments);
  targets.nvcc_flags();
  targets.cmake_architectures();
  targets.torch_arch_list();
  audit::caveats(targets, parsed.environments);
}

void suppressions(Bytes input) {
  const analysis::PlacedFinding finding{
      .parties = {{.party = {.kernel = "void scan<4>(int*)"}, .device = {{"/src/lib/scan.cu", 40}}}}};
  for (const analysis::Suppression& rule : analysis::parse_suppressions(as_text(input), "input")) {
    expect(!rule.pattern.empty(), "a rule has a pattern");
    rule.covers(finding);
  }
}

void baseline(Bytes input) {
  const analysis::Baseline parsed = report::parse_baseline(as_text(input), "input");
  const analysis::Baseline again = report::parse_baseline(report::baseline_json(parsed), "output");
  expect(analysis::judge(parsed, again, 1).passed, "a baseline passes the gate against its own copy");
}

// A symbol, and a pattern on the next line.
void names(Bytes input) {
  const std::string_view both = as_text(input);
  const std::string symbol(both.substr(0, both.find('\n')));
  const std::string_view pattern = both.substr(std::min(symbol.size() + 1, both.size()));
  listing::parameter_types(symbol);
  listing::stable_signature(symbol);
  listing::matches_kernel(pattern, symbol);
  listing::matches_path(pattern, symbol);
  expect(listing::matches(symbol, symbol) && listing::matches("*", symbol), "a name matches itself and *");
  analysis::kernel_name(symbol);
  expect(printable(printable(symbol)) == printable(symbol), "escaped text needs no more escaping");
}

// The first letter says which option or variable has the rest as its value.
void settings(Bytes input) {
  if (input.empty()) return;
  const std::string value(as_text(input.subspan(1)));
  if (gpus::names_a_file(value) || value.find('/') != std::string::npos) return;
  switch (input[0]) {
    case 'g': gpus::find(value); break;
    case 'a': audit::Environment::of(value); break;
    case 'r': gpus::DriverRelease::parse(value); break;
    case 'd': gpus::Machine::from({.devices = value}); break;
    case 't': compare::TypeChoice::parse(value); break;
    default:
      static const gpus::Machine machine = gpus::Machine::from({.devices = "4"});
      machine.visible(value.c_str());
      machine.cards.front().is_at(value);
  }
}

void sass_text(Bytes input) {
  for (const std::string_view line : split(as_text(input), '\n')) {
    for (const u32 sm : {75, 90, 120}) {
      sm::OpDetail detail{.instruction = sass::parse(line)};
      expect(sm::decode(detail, {.sm = sm, .end = 64}).run != nullptr, "every instruction gets a handler");
    }
  }
}

// What nvdisasm prints.
void listing(Bytes input) {
  constexpr std::string_view kCubin = "cubin", kSection = ".text.k";
  set_tool_output(as_text(input));

  const u64 count = std::ranges::count(input, ';'), size = count * toolkit::kInstructionBytes;
  std::vector<sass::FlowNode> nodes;
  for (const toolkit::ListedInstruction& listed : toolkit::list_function(kCubin, {1, kSection, size})) {
    sass::FlowNode& node = nodes.emplace_back(sass::FlowNode{
        sass::parse(listed.text, {0, scramble(nodes.size() + input.size())}), {}, !listed.function.empty()});
    for (const u64 target : listed.targets) node.targets.push_back(low_word(target / toolkit::kInstructionBytes));
  }
  expect(sass::analyse_flow(nodes).waits.size() == count, "every instruction is analysed");
  const std::string lines = toolkit::disassemble(as_bytes(std::string(size, '\0')), {90});
  expect(split(lines, '\n').size() == count, "every instruction has a line");
}

const bool kAdded = add_targets({{"gpu_profile", gpu_profile},
                                 {"fleet", fleet},
                                 {"suppressions", suppressions},
                                 {"baseline", baseline},
                                 {"names", names},
                                 {"settings", settings},
                                 {"sass", sass_text, mutate_sass},
                                 {"listing", listing}});

}  // namespace
}  // namespace wg::fuzz
