#include "machine/gpus/catalog.h"

#include <algorithm>
#include <array>

#include "machine/gpus/products.h"
#include "support/diagnostic.h"
#include "support/files.h"

namespace wg::gpus {
namespace {

struct EmbeddedProfile {
  std::string_view id, toml;
};

constexpr std::array kEmbedded{
#include "gpus/profiles.inc"
};

bool is_named(const Gpu& gpu, const std::string& wanted) {
  const auto matches = [&](const std::string& name) { return simplified_name(name) == wanted; };
  return matches(gpu.id) || matches(gpu.name) || std::ranges::any_of(gpu.aliases, matches);
}

constexpr auto kRepresentatives = std::to_array<std::string_view>(
    {"t4", "a100", "rtx3090", "orin", "rtx4090", "h100", "b200", "b300", "rtx5090", "dgx-spark"});

// Reads "sm90a" or "89". The result has no architecture if `wanted` is neither.
Architecture compute_capability(std::string wanted) {
  for (const std::string_view prefix : {"sm", "compute", "cc"}) {
    if (wanted.starts_with(prefix)) wanted.erase(0, prefix.size());
  }
  const char suffix = wanted.ends_with('a') || wanted.ends_with('f') ? wanted.back() : '\0';
  if (suffix != 0) wanted.pop_back();
  const u64 sm = parse_unsigned(wanted).value_or(0);
  return sm >= 30 && sm < 300 ? Architecture{text("sm_{}", sm), low_word(sm), suffix} : Architecture{};
}

const Gpu* representative_of(u32 sm) {
  const auto found = std::ranges::find_if(
      built_in(), [&](const Gpu& gpu) { return gpu.sm == sm && std::ranges::count(kRepresentatives, gpu.id) != 0; });
  return found == built_in().end() ? nullptr : &*found;
}

const Gpu* find_named(const std::string& wanted) {
  const auto found = std::ranges::find_if(built_in(), [&](const Gpu& gpu) { return is_named(gpu, wanted); });
  return found == built_in().end() ? nullptr : &*found;
}

BadInput unknown_gpu(std::string_view spelling) {
  const std::string wanted = simplified_name(spelling);
  if (const Gpu* alike = representative_of(architecture_of_product(wanted))) {
    return BadInput(
        {text("unknown GPU '{}'", spelling), "no built-in profile has its figures",
         text("choose {0}, which runs the same code, or write a profile file with base = \"{0}\"", alike->id)});
  }
  std::vector<std::string> ids;
  for (const Gpu& gpu : built_in()) ids.push_back(gpu.id);
  return BadInput({.what = text("unknown GPU '{}'", spelling),
                   .cause = wanted == "native" ? "only compare, profile and trace take a real GPU"
                                               : "it is not the name or architecture of a built-in profile",
                   .remedy = text("choose one of {}, or give the path of a profile file", joined(ids, ", "))});
}

}  // namespace

const std::vector<Gpu>& built_in() {
  // Never destroyed: programs call CUDA from their own static destructors.
  static const auto* const catalog = [] {
    auto* gpus = new std::vector<Gpu>;
    // A built-in profile's base is one that has none, by its id.
    const FindBase find_base = [](std::string_view id) {
      return parse_profile(std::ranges::find(kEmbedded, id, &EmbeddedProfile::id)->toml, id);
    };
    for (const EmbeddedProfile& profile : kEmbedded)
      gpus->push_back(parse_profile(profile.toml, profile.id, find_base));
    return gpus;
  }();
  return *catalog;
}

std::vector<Gpu> representatives() {
  std::vector<Gpu> gpus;
  std::ranges::transform(kRepresentatives, std::back_inserter(gpus), find);
  return gpus;
}

bool names_a_file(std::string_view spelling) {
  return spelling.find('/') != std::string_view::npos || lower_case(spelling).ends_with(".toml");
}

Gpu find(std::string_view spelling) {
  if (names_a_file(spelling)) {
    const MappedFile file(std::string(spelling).c_str());
    return parse_profile(as_text(file.bytes()), spelling);
  }
  const std::string wanted = simplified_name(spelling);
  if (const Gpu* gpu = find_named(wanted)) return *gpu;
  if (const Gpu* gpu = representative_of(compute_capability(wanted).sm)) return *gpu;
  throw unknown_gpu(spelling);
}

Architecture find_architecture(std::string_view spelling) {
  const std::string wanted = simplified_name(spelling);
  if (names_a_file(spelling) || find_named(wanted) != nullptr) {
    const Gpu gpu = find(spelling);
    return {gpu.id, gpu.sm};
  }
  if (const u32 sm = architecture_of_product(wanted); sm != 0) {
    const bool lost_prefix = wanted[0] <= '9' || wanted.starts_with("pro");
    return {text("{}{}", lost_prefix ? "rtx" : "", wanted), sm};
  }
  if (Architecture plain = compute_capability(wanted); plain.sm != 0) {
    const Gpu* gpu = representative_of(plain.sm);
    if (gpu != nullptr && std::ranges::count(kUsualFleet, gpu->id) != 0) plain.name = gpu->id;
    return plain;
  }
  throw BadInput({text("unknown GPU '{}'", spelling), "it is neither a known GPU nor a compute capability",
                  "give a name that 'warpglass gpus' lists, or a compute capability, as 8.6 or sm_86"});
}

}  // namespace wg::gpus
