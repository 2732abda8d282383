#include "command/audit/targets.h"

#include <algorithm>

#include "support/text.h"

namespace wg::audit {
namespace {

using binary::ImageKind;
using binary::Target;

bool reaches(const std::set<Target>& targets, ImageKind kind, u32 sm) {
  return std::ranges::any_of(targets, [&](Target target) { return binary::Image{kind, target}.runs_on(sm); });
}

template <class Spell>
std::string spell_each(const Targets& targets, std::string_view separator, Spell spell) {
  std::set<Target> all = targets.machine_code;
  all.insert(targets.ptx.begin(), targets.ptx.end());
  std::vector<std::string> words;
  for (const Target target : all)
    words.push_back(spell(target.number(), targets.machine_code.contains(target), targets.ptx.contains(target)));
  return joined(words, separator);
}

}  // namespace

std::string Targets::nvcc_flags() const {
  return spell_each(*this, " ", [](const std::string& number, bool has_machine_code, bool has_ptx) {
    std::vector<std::string> flags;
    if (has_machine_code) flags.push_back(text("-gencode arch=compute_{0},code=sm_{0}", number));
    if (has_ptx) flags.push_back(text("-gencode arch=compute_{0},code=compute_{0}", number));
    return joined(flags, " ");
  });
}

std::string Targets::cmake_architectures() const {
  return spell_each(*this, ";", [](const std::string& number, bool has_machine_code, bool has_ptx) {
    return number + (!has_ptx ? "-real" : !has_machine_code ? "-virtual" : "");
  });
}

// PyTorch cannot ask for PTX alone.
std::string Targets::torch_arch_list() const {
  return spell_each(*this, ";", [](std::string number, bool /*has_machine_code*/, bool has_ptx) {
    return number.insert(number.find_last_of("0123456789"), ".") + (has_ptx ? "+PTX" : "");
  });
}

Targets smallest_targets(const std::vector<Environment>& environments, std::set<Target> in_use) {
  Targets targets{.machine_code = std::move(in_use)};
  std::set<u32> architectures;
  for (const Environment& environment : environments) {
    architectures.insert(environment.gpu.sm);
    if (environment.gpu.scope != Target::Scope::kPortable) targets.machine_code.insert(environment.gpu);
  }
  // Machine code runs on the later GPUs of its major version, so the oldest of each serves for all.
  for (const u32 sm : architectures) {
    if (!reaches(targets.machine_code, ImageKind::kCubin, sm)) targets.machine_code.insert({sm});
  }
  // PTX with a suffix would not reach future GPUs.
  if (!targets.machine_code.empty()) targets.ptx.insert({targets.machine_code.rbegin()->sm});
  for (const u32 sm : architectures) {
    const auto needs_ptx = [&](const Environment& other) { return other.gpu.sm == sm && other.jit.forced; };
    if (std::ranges::any_of(environments, needs_ptx) && !reaches(targets.ptx, ImageKind::kPtx, sm))
      targets.ptx.insert({sm});
  }
  return targets;
}

std::vector<std::string> caveats(const Targets& targets, const std::vector<Environment>& environments) {
  constexpr u32 kOldestInCuda13 = 75, kCuda13 = 13000;
  std::vector<std::string> sentences, sharing, too_old;
  const Environment* oldest = nullptr;
  u32 oldest_cuda = kCuda13;
  for (const Environment& environment : environments) {
    if (std::ranges::count(targets.machine_code, environment.gpu.sm, &Target::sm) == 0)
      sharing.push_back(environment.name);
    if (environment.gpu.sm < kOldestInCuda13) too_old.push_back(environment.name);
    if (environment.driver && environment.driver->cuda < oldest_cuda) {
      oldest = &environment;
      oldest_cuda = environment.driver->cuda;
    }
  }
  if (oldest != nullptr) {
    sentences.push_back(text(
        "Build with CUDA {} or older, as the driver of {} takes no newer runtime. Its JIT reads PTX up to CUDA {}.",
        oldest_cuda / 1000, oldest->name, gpus::cuda_version_text(oldest_cuda)));
  }
  const auto is_specific = [](Target target) { return target.scope != Target::Scope::kPortable; };
  if (std::ranges::any_of(targets.machine_code, is_specific))
    sentences.emplace_back(
        "A target with the suffix a or f is there because the fleet asks for it, or these files use it today.");
  if (!too_old.empty()) sentences.push_back(text("CUDA 13 no longer compiles for {}.", joined(too_old, ", ")));
  if (!sharing.empty()) {
    sentences.push_back(
        text("An older GPU's code serves {}. Add their own targets if the source tests __CUDA_ARCH__ for them.",
             joined(sharing, ", ")));
  }
  return sentences;
}

}  // namespace wg::audit
