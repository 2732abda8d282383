#include "gpus/catalog.h"

#include <algorithm>
#include <array>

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

// Keeps letters and digits, less the words that people add or leave out at will.
std::string simplified(std::string_view spelling) {
  std::string result = lower_case(spelling);
  std::erase_if(result, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); });
  for (const std::string_view word : {"nvidia", "geforce", "tesla", "rtx"}) {
    if (result.starts_with(word)) result.erase(0, word.size());
  }
  return result;
}

bool is_named(const Gpu& gpu, const std::string& wanted) {
  const auto matches = [&](const std::string& name) { return simplified(name) == wanted; };
  return matches(gpu.id) || matches(gpu.name) || std::ranges::any_of(gpu.aliases, matches);
}

// Of the GPUs with one architecture, the one that its name stands for: the default, else the largest.
const Gpu* find_architecture(std::string wanted) {
  for (const std::string_view prefix : {"sm", "compute", "cc"}) {
    if (wanted.starts_with(prefix)) wanted.erase(0, prefix.size());
  }
  if (wanted.ends_with('a') || wanted.ends_with('f')) wanted.pop_back();
  const Gpu* best = nullptr;
  for (const Gpu& gpu : built_in()) {
    if (parse_unsigned(wanted) != gpu.sm) continue;
    if (gpu.id == kDefaultGpu) return &gpu;
    if (best == nullptr || gpu.sm_count > best->sm_count) best = &gpu;
  }
  return best;
}

}  // namespace

const std::vector<Gpu>& built_in() {
  // Never destroyed: programs call CUDA from their own static destructors.
  static const auto* const catalog = [] {
    auto* gpus = new std::vector<Gpu>;
    for (const EmbeddedProfile& profile : kEmbedded) gpus->push_back(parse_profile(profile.toml, profile.id));
    return gpus;
  }();
  return *catalog;
}

bool names_a_file(std::string_view spelling) {
  return spelling.find('/') != std::string_view::npos || lower_case(spelling).ends_with(".toml");
}

Gpu find(std::string_view spelling) {
  if (names_a_file(spelling)) {
    const MappedFile file(std::string(spelling).c_str());
    return parse_profile(as_text(file.bytes()), spelling);
  }
  const std::string wanted = simplified(spelling);
  std::vector<std::string> ids;
  for (const Gpu& gpu : built_in()) {
    if (is_named(gpu, wanted)) return gpu;
    ids.push_back(gpu.id);
  }
  if (const Gpu* gpu = find_architecture(wanted)) return *gpu;
  throw BadInput({.what = text("unknown GPU '{}'", spelling),
                  .cause = wanted == "native" ? "taking records from a real GPU is not supported"
                                              : "it is not the name or architecture of a built-in profile",
                  .remedy = text("choose one of {}, or give the path of a profile file", joined(ids, ", "))});
}

}  // namespace wg::gpus
