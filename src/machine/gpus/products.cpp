#include "machine/gpus/products.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace wg::gpus {
namespace {

// From NVIDIA's table of compute capabilities, and the names in its open kernel modules.
constexpr auto kModels = std::to_array<std::pair<u32, std::string_view>>({
    {37, "k80"},
    {52, "m40 m60"},
    {60, "p100"},
    {61, "p4 p40 gtx1050 gtx1060 gtx1070 gtx1080 titanxp"},
    {70, "v100 v100s titanv"},
    {72, "xavier"},
    {75, "t4 t4g t400 t400e t500 t550 t600 t1000 t1200 t2000 gtx1630 gtx1650 gtx1660 2060 2070 2080 titanrtx"},
    {75, "rtx3000 rtx4000 rtx5000 rtx6000 rtx8000"},  // Quadro's, whose "rtx" is not the first word.
    {80, "a30 a100 a800 ax800"},
    {86, "a2 a10 a10g a10m a16 a40 a400 a500 a1000 a2000 a3000 a4000 a4000h a4500 a5000 a5500 a6000"},
    {86, "2050 3050 3060 3070 3080 3090"},
    {87, "orin"},
    {89, "l2 l4 l20 l40 l40s 3050a 4050 4060 4070 4080 4090 4090d"},
    {89, "500ada 1000ada 2000ada 2000eada 3000ada 3500ada 4000ada 4000sffada 4500ada 5000ada 5880ada 6000ada"},
    {90, "h20 h203e h100 h200 h800 gh200"},
    {100, "b100 b200 gb200"},
    {103, "b300 gb300"},
    {110, "thor"},
    {120, "5050 5060 5070 5080 5090 5090d 6000d pro500 pro1000 pro2000 pro3000 pro4000 pro4500 pro5000 pro6000"},
    {121, "gb10"},
});

// What may follow a model without changing its architecture, besides a size of memory.
constexpr std::string_view kVariants =
    "ti super sxm sxm2 sxm3 sxm4 sxm5 sxm6 pcie nvl hbm2e hbm3 hbm3e ac lc active oem v2 laptop embedded gpu with maxq "
    "design generation blackwell workstation server sff edition nano nx nvgpu";

bool is_variant(std::string_view rest) {
  if (rest.empty()) return true;
  const size_t digits = std::min(rest.find_first_not_of("0123456789"), rest.size());
  for (const std::string_view unit : {"gb", "g"}) {
    const bool is_size = digits != 0 && rest[0] != '0' && rest.substr(digits).starts_with(unit);
    if (is_size && is_variant(rest.substr(digits + unit.size()))) return true;
  }
  return std::ranges::any_of(split(kVariants, ' '), [&](std::string_view word) {
    return rest.starts_with(word) && is_variant(rest.substr(word.size()));
  });
}

}  // namespace

std::string simplified_name(std::string_view spelling) {
  std::string result = lower_case(spelling);
  std::erase_if(result, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); });
  for (const std::string_view word : {"nvidia", "geforce", "tesla", "rtx"}) {
    if (result.starts_with(word)) result.erase(0, word.size());
  }
  return result;
}

// "a10080gb" is an A100, so the longest model wins.
u32 architecture_of_product(std::string_view name) {
  constexpr size_t kLongestName = 64;
  if (name.size() > kLongestName) return 0;
  for (const std::string_view line : {"quadro", "jetson", "agx"}) {
    if (name.starts_with(line)) name.remove_prefix(line.size());
  }
  std::pair<size_t, u32> best;
  for (const auto& [sm, models] : kModels) {
    for (const std::string_view model : split(models, ' ')) {
      if (name.starts_with(model) && is_variant(name.substr(model.size()))) best = std::max(best, {model.size(), sm});
    }
  }
  return best.second;
}

}  // namespace wg::gpus
