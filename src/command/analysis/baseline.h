// A saved profile, and the gate that holds a later run to it.
#pragma once

#include "command/analysis/profile_run.h"
#include "command/analysis/run_outcome.h"

namespace wg::analysis {

struct Baseline {
  static constexpr int kVersion = 1;
  // Counts the changes to the timing model that move its times. A file that has none is from the first.
  static constexpr int kModel = 6;

  std::string release;  // Of the warpglass that wrote it.
  bool cold = false;
  std::vector<std::string> gpus;
  std::map<std::string, KernelTotals> kernels;
  int model = kModel;
  // These two are of a run that has just been made, and are not saved.
  bool takes_range = false;  // --launch-skip or --launch-count chose among its launches.
  u64 stand_in_calls = 0;
};

Baseline baseline_of(const ProfileRun& run, std::string_view release);

struct KernelChange {
  // A kernel is never called faster in a run that went wrong. Two models' times are never compared.
  enum class Verdict : u8 { kSame, kFaster, kSlower, kNew, kGone, kUnsound, kNotCompared };

  std::string kernel;  // Mangled; empty for the sum of all.
  KernelTotals before, after;
  Verdict verdict = Verdict::kSame;

  std::string_view verdict_name() const;
};

struct Gate {
  double tolerance_percent = 0;
  std::vector<KernelChange> changes;  // The sum comes last.
  bool passed = true;
  std::string conclusion;
};

// It fails if a kernel's time, or the sum, has grown by more than the tolerance, if the runs cannot be compared, or if
// the later one is not sound.
Gate judge(const Baseline& before, const Baseline& after, double tolerance_percent, const RunOutcome& outcome = {});

}  // namespace wg::analysis
