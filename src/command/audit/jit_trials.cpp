#include "command/audit/jit_trials.h"

#include <chrono>

#include "code/toolkit/assembler.h"
#include "code/toolkit/tools.h"
#include "support/cache.h"
#include "support/diagnostic.h"

namespace wg::audit {
namespace {

constexpr std::string_view kAccepted = "+", kRefused = "-";

// A line is "ptxas input.ptx, line 25; error   : Feature 'redux' requires .target sm_80 or higher".
std::string first_complaint(std::string_view log) {
  constexpr size_t kLongest = 300;
  for (const std::string_view line : split(log, '\n')) {
    const size_t colon = line.find(" : ");
    const std::string_view kind = trim(line.substr(0, colon));
    if (colon != std::string_view::npos && (kind.ends_with("error") || kind.ends_with("fatal")))
      return std::string(trim(line.substr(colon + 3, kLongest)));
  }
  return std::string(log.substr(0, kLongest));
}

}  // namespace

JitTrials::JitTrials(double seconds) : ptxas_(toolkit::find_tool("ptxas")), seconds_left_(seconds) {}

JitTrial JitTrials::attempt(std::string_view ptx, binary::Target target, bool is_relocatable) {
  // ptxas cannot be stopped half way, so PTX that it would hardly finish at this rate is not begun.
  constexpr double kBytesPerSecond = 200e3;
  if (!ptxas_) return {.why_untried = "for want of ptxas (install the toolkit, or set WARPGLASS_PTXAS)"};
  if (ptx.find("_optix_") != std::string_view::npos) return {.why_untried = "as only OptiX compiles it"};
  const DiskCache cache(DiskCache::default_root() / "jit-trials", 16 * kMiB);
  const std::string key =
      content_key({toolkit::tool_identity(*ptxas_), target.number(), is_relocatable ? "c" : "", ptx});
  if (const std::optional<std::string> known = cache.get(key)) return {.refusal = known->substr(kRefused.size())};
  if (static_cast<double>(ptx.size()) / kBytesPerSecond > seconds_left_)
    return {.why_untried = "for want of time (audit again, or raise --jit-seconds)"};

  const auto start = std::chrono::steady_clock::now();
  JitTrial trial = compile(ptx, target, is_relocatable);
  seconds_left_ -= std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  if (trial.why_untried.empty())
    cache.put(key, text("{}{}", trial.refusal.empty() ? kAccepted : kRefused, trial.refusal));
  return trial;
}

JitTrial JitTrials::compile(std::string_view ptx, binary::Target target, bool is_relocatable) {
  constexpr u32 kAnyVersion = ~0U;  // The driver's limit is judged apart.
  try {
    const auto assemble = [&](const std::vector<std::string>& options) {
      return toolkit::assemble_as_driver(ptx, target, kAnyVersion, options);
    };
    toolkit::Assembled result = is_relocatable ? assemble({"--compile-only"}) : assemble({});
    // The program may link it with what it lacks.
    if (result.log.find("Unresolved extern") != std::string::npos) result = assemble({"--compile-only"});
    if (!result.cubin.empty()) return {};
    if (result.is_too_new()) return {.why_untried = "for want of a newer ptxas (set WARPGLASS_PTXAS)"};
    if (result.lacks_target())
      return {.why_untried = text("for want of a ptxas that knows sm_{} (set WARPGLASS_PTXAS)", target.sm)};
    return {.refusal = first_complaint(result.log)};
  } catch (const Stop& stop) {
    return {.why_untried = text("as {}", stop.diagnostic().what)};
  }
}

}  // namespace wg::audit
