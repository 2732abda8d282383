// A whole release judged against a fleet, and against the release before it.
#pragma once

#include "command/audit/release.h"
#include "command/audit/shared_kernels.h"
#include "command/audit/targets.h"

namespace wg::audit {

// Kernels are named by their signatures, since files are renamed and symbols change from build to build.
struct Losses {
  struct InEnvironment {
    bool is_lost = false;  // Some kernel ran there, and none does now.
    std::vector<std::string> now_fail, now_stubs, now_jit;
  };

  std::vector<InEnvironment> environments;
  std::vector<std::string> removed;
  std::vector<FileAudit> unreadable;  // Files of the earlier release.

  bool any() const;
};

Losses compare_releases(const Release& before, const Release& after, size_t environment_count);

struct Audit {
  Fleet fleet;
  Release release;
  std::optional<Losses> losses;
  std::vector<SharedKernels> shared_kernels;

  // Those that excuse nothing.
  std::vector<Waiver> stale_waivers() const;
  Targets targets() const;
  bool fails_gate(const Outcome& outcome) const;
  // Why the gate is shut, each as a clause; none if it is open.
  std::vector<std::string> objections() const;
  // What the verdicts do not cover, each as a phrase.
  std::vector<std::string> unchecked() const;
  // The libraries that a named file needs, and that were not found. Without them there is no verdict on that file.
  std::vector<std::string> missing_libraries() const;
  // Of this release and of the earlier one.
  std::vector<const FileAudit*> refused() const;
  int exit_status() const;
};

}  // namespace wg::audit
