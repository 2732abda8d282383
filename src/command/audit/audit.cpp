#include "command/audit/audit.h"

#include <algorithm>

#include "code/listing/names.h"

namespace wg::audit {
namespace {

enum class Finding : u8 { kNone, kFailure, kJit, kStub };

Finding gate_finding(const Outcome& outcome, const Fleet& fleet) {
  if (outcome.waiver) return Finding::kNone;
  if (outcome.verdict() == Verdict::kFails) return Finding::kFailure;
  if (outcome.verdict() == Verdict::kJit && fleet.fail_on.contains(Strictness::kJit)) return Finding::kJit;
  const bool is_stub = outcome.body != binary::Body::kWorks;
  return is_stub && fleet.fail_on.contains(Strictness::kStub) ? Finding::kStub : Finding::kNone;
}

using Standings = std::map<std::string, std::vector<Standing>>;

// A kernel that is in several files counts by the worst.
Standings standings_of(const Release& release) {
  Standings standings;
  for (const FileAudit& file : release.files) {
    for (const KernelGroup& group : file.groups) {
      for (const std::string& symbol : group.symbols) {
        std::vector<Standing>& worst = standings[listing::stable_signature(symbol)];
        worst.resize(group.outcomes.size());
        for (size_t i = 0; i < worst.size(); ++i) worst[i] = std::max(worst[i], group.outcomes[i].standing());
      }
    }
  }
  return standings;
}

bool any_runs(const Standings& standings, size_t environment) {
  return std::ranges::any_of(standings, [&](const auto& entry) { return entry.second[environment] < Standing::kStub; });
}

std::vector<std::string> libraries_left(const Release& release, UnjudgedLibrary::Why why) {
  std::vector<std::string> names;
  for (const auto& [name, library] : release.unjudged_libraries) {
    if (library.why == why) names.push_back(name);
  }
  return names;
}

// By the reason. PTX counts once for each environment that would compile it.
std::vector<std::string> untried_ptx(const Release& release) {
  u64 all = 0;
  std::map<std::string, u64> untried;
  for (const FileAudit& file : release.files) {
    for (const Load& load : file.loads) {
      all += load.jit_bytes;
      for (const auto& [why, bytes] : load.untried_bytes) untried[why] += bytes;
    }
  }
  std::vector<std::string> phrases;
  phrases.reserve(untried.size());
  for (const auto& [why, bytes] : untried)
    phrases.push_back(
        text("whether the JIT takes {}% of the PTX, {}", divide_up(100 * bytes, std::max<u64>(all, 1)), why));
  return phrases;
}

}  // namespace

bool Losses::any() const {
  return !removed.empty() || std::ranges::any_of(environments, [](const InEnvironment& losses) {
    return losses.is_lost || !losses.now_fail.empty() || !losses.now_stubs.empty() || !losses.now_jit.empty();
  });
}

Losses compare_releases(const Release& before, const Release& after, size_t environment_count) {
  const Standings earlier = standings_of(before), later = standings_of(after);
  Losses losses{.environments = std::vector<Losses::InEnvironment>(environment_count)};
  for (const auto& [signature, was] : earlier) {
    const auto is = later.find(signature);
    if (is == later.end()) losses.removed.push_back(signature);
    for (size_t i = 0; is != later.end() && i < environment_count; ++i) {
      const Standing now = is->second[i];
      Losses::InEnvironment& lost = losses.environments[i];
      if (now <= was[i]) continue;
      (now == Standing::kFails  ? lost.now_fail
       : now == Standing::kStub ? lost.now_stubs
                                : lost.now_jit)
          .push_back(signature);
    }
  }
  for (size_t i = 0; i < environment_count; ++i)
    losses.environments[i].is_lost = any_runs(earlier, i) && !any_runs(later, i);
  std::ranges::copy_if(before.files, std::back_inserter(losses.unreadable),
                       [](const FileAudit& file) { return file.refusal.has_value(); });
  return losses;
}

std::vector<Waiver> Audit::stale_waivers() const {
  std::set<std::optional<size_t>> used;
  for (const FileAudit& file : release.files) {
    for (const KernelGroup& group : file.groups) {
      for (const Outcome& outcome : group.outcomes) used.insert(outcome.waiver);
    }
  }
  std::vector<Waiver> stale;
  for (size_t index = 0; index < fleet.waivers.size(); ++index) {
    if (!used.contains(index)) stale.push_back(fleet.waivers[index]);
  }
  return stale;
}

Targets Audit::targets() const {
  std::set<binary::Target> in_use;
  for (const FileAudit& file : release.files) {
    for (const Load& load : file.loads) in_use.insert(load.specific_targets.begin(), load.specific_targets.end());
  }
  return smallest_targets(fleet.environments, in_use);
}

bool Audit::fails_gate(const Outcome& outcome) const { return gate_finding(outcome, fleet) != Finding::kNone; }

std::vector<std::string> Audit::objections() const {
  std::vector<std::string> objections;
  for (const Finding finding : {Finding::kFailure, Finding::kJit, Finding::kStub}) {
    std::vector<std::string> places;
    for (size_t i = 0; i < fleet.environments.size(); ++i) {
      const auto has_it = [&](const KernelGroup& group) { return gate_finding(group.outcomes[i], fleet) == finding; };
      if (std::ranges::any_of(release.files,
                              [&](const FileAudit& file) { return std::ranges::any_of(file.groups, has_it); }))
        places.push_back(fleet.environments[i].name);
    }
    const char* complaint = finding == Finding::kFailure ? "fail"
                            : finding == Finding::kJit   ? "need the JIT"
                                                         : "are stubs";
    if (!places.empty()) objections.push_back(text("kernels {} on {}", complaint, joined(places, ", ")));
  }
  const auto object = [&](Strictness strictness, bool found, const char* clause) {
    if (found && fleet.fail_on.contains(strictness)) objections.emplace_back(clause);
  };
  const auto is_bare = [](const FileAudit& file) {
    return !file.refusal && file.groups.empty() && file.libraries.empty();
  };
  object(Strictness::kNoCode, std::ranges::any_of(release.files, is_bare), "a path holds no code that a GPU can load");
  object(Strictness::kStaleWaiver, !stale_waivers().empty(), "a waiver is stale");
  object(Strictness::kLoss, losses && losses->any(), "something was lost since the baseline");
  object(Strictness::kSharedKernel, !shared_kernels.empty(), "files share kernels with unequal coverage");
  object(Strictness::kUnchecked, !unchecked().empty(), "not everything was checked");
  if (!refused().empty()) objections.emplace_back("not every file could be read");
  return objections;
}

std::vector<std::string> Audit::unchecked() const {
  using Why = UnjudgedLibrary::Why;
  std::vector<std::string> phrases = untried_ptx(release);
  const auto add = [&](const std::vector<std::string>& names, std::string_view before, std::string_view after) {
    if (!names.empty()) phrases.push_back(text("{}{}{}", before, joined(names, ", "), after));
  };
  const auto paths_where = [&](auto holds) {
    std::vector<std::string> paths;
    for (const FileAudit& file : release.files) {
      if (holds(file)) paths.push_back(Path(file.path).filename());
    }
    return paths;
  };
  add(missing_libraries(), "", ", not found");
  add(libraries_left(release, Why::kAbsent), "", ", needed but neither here nor installed");
  add(libraries_left(release, Why::kChoosesKernels), "", ", whose kernels are chosen by GPU at run time");
  add(libraries_left(release, Why::kCompiler), "what is compiled at run time with ", "");
  add(paths_where([](const FileAudit& file) { return file.modules_of_lto_ir != 0; }), "the LTO IR in ", "");
  add(paths_where([](const FileAudit& file) { return file.is_closed; }), "traps in NVIDIA's closed ", "");
  if (!losses && fleet.fail_on.contains(Strictness::kLoss)) phrases.emplace_back("losses, as there is no --baseline");
  return phrases;
}

std::vector<std::string> Audit::missing_libraries() const {
  return libraries_left(release, UnjudgedLibrary::Why::kRequired);
}

std::vector<const FileAudit*> Audit::refused() const {
  std::vector<const FileAudit*> files;
  for (const FileAudit& file : release.files) {
    if (file.refusal) files.push_back(&file);
  }
  for (size_t i = 0; losses && i < losses->unreadable.size(); ++i) files.push_back(&losses->unreadable[i]);
  return files;
}

int Audit::exit_status() const {
  if (!refused().empty()) return BadInput::kExitStatus;
  if (!objections().empty()) return 1;
  return missing_libraries().empty() ? 0 : Stop::kExitStatus;
}

}  // namespace wg::audit
