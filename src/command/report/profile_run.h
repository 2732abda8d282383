// The launches of a whole run, gathered from its spool.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "records/profile.h"
#include "support/files.h"

namespace wg::report {

struct SourcePlace {
  std::string file;
  u32 line = 0;  // 0 if the code has no line information.

  auto operator<=>(const SourcePlace&) const = default;
};

struct ProfiledLaunch : records::LaunchProfile {
  std::vector<SourcePlace> places;  // One for each of `instructions`.
};

struct KernelTotals {
  u64 launches = 0;
  double nanoseconds = 0;
  u64 instructions = 0, sectors = 0, wavefronts = 0;

  void add(const KernelTotals& other);
};

struct ProfileRun {
  bool cold = false;
  bool filtered = false;
  std::vector<ProfiledLaunch> launches;
  std::map<std::string, KernelTotals> kernels;  // By mangled name. They cover the launches that are left out too.
  std::map<std::string, KernelTotals>
      stand_ins;  // By routine. They have no counters, and no part in a total or a baseline.
  std::vector<records::GpuNote> gpus;

  KernelTotals total() const;
  // The names in `kernels`, the longest-running first.
  std::vector<std::string> by_time() const;
};

ProfileRun read_profile(const Path& spool);

// Finds the source lines of instructions, from the cubins in a spool.
class SourceLines {
 public:
  explicit SourceLines(Path spool) : spool_(std::move(spool)) {}

  ProfiledLaunch add_to(records::LaunchProfile profile);

 private:
  const std::vector<SourcePlace>& of(const std::string& blob, const std::string& function);

  Path spool_;
  std::map<std::pair<std::string, std::string>, std::vector<SourcePlace>> known_;
  std::set<std::string> without_lines_;
};

// "saxpy<float>", without the return type and parameters.
std::string kernel_name(const std::string& mangled);
// "6.08 us".
std::string duration_text(double nanoseconds);
// "vadd.cu:7", or the instruction's offset if there are no lines.
std::string place_text(const ProfiledLaunch& launch, size_t instruction);
// Which figures the times rest on.
std::string provenance(const records::GpuNote& gpu);

}  // namespace wg::report
