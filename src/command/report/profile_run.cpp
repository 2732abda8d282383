#include "command/report/profile_run.h"

#include <utility>

#include "code/binary/elf.h"
#include "code/toolkit/disassembler.h"
#include "records/frames.h"
#include "records/span.h"
#include "support/names.h"
#include "support/text.h"

namespace wg::report {

void KernelTotals::add(const KernelTotals& other) {
  launches += other.launches;
  nanoseconds += other.nanoseconds;
  instructions += other.instructions;
  sectors += other.sectors;
  wavefronts += other.wavefronts;
}

KernelTotals ProfileRun::total() const {
  KernelTotals sum;
  for (const auto& [name, totals] : kernels) sum.add(totals);
  return sum;
}

std::vector<std::string> ProfileRun::by_time() const {
  std::vector<std::string> names;
  for (const auto& [name, totals] : kernels) names.push_back(name);
  std::ranges::stable_sort(names, std::greater<>(),
                           [&](const std::string& name) { return kernels.at(name).nanoseconds; });
  return names;
}

// A kernel may be launched in many shapes, and nvdisasm is slow to start.
const std::vector<SourcePlace>& SourceLines::of(const std::string& blob, const std::string& function) {
  const auto [entry, is_new] = known_.try_emplace({blob, function});
  std::vector<SourcePlace>& places = entry->second;
  if (!is_new || without_lines_.contains(blob)) return places;
  const std::string content = records::read_blob(spool_, blob);
  if (content.find(".debug_line") == std::string::npos) {
    without_lines_.insert(blob);
    return places;
  }
  const binary::Elf cubin(as_bytes(content));
  const std::vector<binary::Symbol> symbols = cubin.symbols();
  const auto symbol = std::ranges::find(symbols, function, &binary::Symbol::name);
  if (symbol == symbols.end()) return places;
  const binary::Section& section = cubin.section(symbol->section);
  for (const toolkit::ListedInstruction& listed :
       toolkit::list_function(content, static_cast<u32>(symbol - symbols.begin()), section.name, section.bytes.size()))
    places.push_back({listed.file, listed.line});
  return places;
}

ProfiledLaunch SourceLines::add_to(records::LaunchProfile profile) {
  ProfiledLaunch launch{std::move(profile)};
  for (const records::InstructionProfile& instruction : launch.instructions) {
    const std::vector<SourcePlace>& places = of(launch.cubin, launch.functions[instruction.function]);
    const size_t index = instruction.offset / toolkit::kInstructionBytes;
    launch.places.push_back(index < places.size() ? places[index] : SourcePlace{});
  }
  return launch;
}

// Each process keeps to the limits, and so does their sum.
ProfileRun read_profile(const Path& spool) {
  ProfileRun run;
  SourceLines lines(spool);
  std::vector<KernelTotals*> kernels;
  std::map<std::string, u64> shown;
  u32 current = 0;
  u64 instructions = 0;
  records::read_frames(spool, [&](const records::Frame& frame) {
    if (frame.process != current) kernels.clear();
    current = frame.process;
    if (frame.holds<records::KernelName>()) {
      kernels.push_back(&run.kernels[frame.as<records::KernelName>().mangled]);
    } else if (frame.holds<records::LaunchCost>()) {
      const auto cost = frame.as<records::LaunchCost>();
      if (cost.kernel < kernels.size())
        kernels[cost.kernel]->add({1, cost.nanoseconds, cost.instructions, cost.sectors, cost.wavefronts});
    } else if (frame.holds<records::Span>()) {
      const auto span = frame.as<records::Span>();
      if (span.kind == records::Span::Kind::kStandIn)
        run.stand_ins[span.name].add({1, static_cast<double>(span.alone)});
    } else if (frame.holds<records::LaunchProfile>()) {
      auto profile = frame.as<records::LaunchProfile>();
      profile.process = frame.process;
      if (std::ranges::count(run.gpus, profile.gpu) == 0) run.gpus.push_back(profile.gpu);
      const bool is_first = shown[profile.kernel]++ == 0 && shown.size() <= records::kMostLaunchesShown;
      if (run.launches.size() >= records::kMostLaunchesShown && !is_first) return;
      if (instructions >= records::kMostInstructionsShown) {
        profile.instructions.clear();
        profile.schedule.clear();
      }
      instructions += profile.instructions.size() + profile.schedule.size();
      run.launches.push_back(lines.add_to(std::move(profile)));
    }
  });
  std::erase_if(run.kernels, [](const auto& kernel) { return kernel.second.launches == 0; });
  return run;
}

std::string kernel_name(const std::string& mangled) {
  const std::string name = demangled(mangled);
  return name == mangled ? name : without_signature(name);
}

std::string duration_text(double nanoseconds) {
  const auto [unit, name] = nanoseconds < 1e6   ? std::pair(1e3, "us")
                            : nanoseconds < 1e9 ? std::pair(1e6, "ms")
                                                : std::pair(1e9, "s");
  const double value = nanoseconds / unit;
  return text("{:.{}f} {}", value, value < 10 ? 2 : value < 100 ? 1 : 0, name);
}

std::string place_text(const ProfiledLaunch& launch, size_t instruction) {
  const SourcePlace& place = launch.places[instruction];
  return place.line == 0 ? text("{:#06x}", launch.instructions[instruction].offset)
                         : text("{}:{}", Path(place.file).filename().string(), place.line);
}

std::string provenance(const records::GpuNote& gpu) {
  if (gpu.id == "native") return text("Times on the {} were measured, through CUPTI.", gpu.name);
  return text("Times on the {} are predicted, from figures that {} ({}).", gpu.name,
              gpu.calibrated ? "were calibrated on that card" : "were not calibrated on that card", gpu.timing_source);
}

}  // namespace wg::report
