// The built-in profiles, users' profile files, and the names that people type for them.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "machine/gpus/gpu.h"

namespace wg::gpus {

constexpr std::string_view kDefaultGpu = "h100";

// Oldest architecture first.
const std::vector<Gpu>& built_in();

// One for each architecture, which stands for it.
std::vector<Gpu> representatives();

// The profiles that `audit` judges for unless it is given others.
constexpr std::array<std::string_view, 11> kUsualFleet{
    "t4", "a100", "rtx3090", "l4", "rtx4060ti", "rtx4070tisuper", "rtx4090", "h100", "h200", "b200", "rtx5090"};

// Takes an id, a product name, an architecture ("sm_89", "8.9") or the path of a profile. Throws BadInput.
Gpu find(std::string_view spelling);

// All that decides which code a GPU loads.
struct Architecture {
  std::string name;  // A profile's id, a product ("v100"), or else "sm_61".
  u32 sm = 0;
  char suffix = 0;  // The `a` or `f` of a spelling such as "sm_90a".
};

// Takes what `find` does, common GPUs that have no profile, and any compute capability. Throws BadInput.
Architecture find_architecture(std::string_view spelling);

// Whether `find` takes a spelling for a path.
bool names_a_file(std::string_view spelling);

using FindBase = std::function<Gpu(std::string_view)>;

// `origin` names the text in errors. Throws BadInput.
Gpu parse_profile(std::string_view toml, std::string_view origin, const FindBase& find_base = find);

}  // namespace wg::gpus
