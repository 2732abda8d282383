#include "machine/gpus/timing.h"

#include <algorithm>
#include <cstdlib>

#include "machine/gpus/catalog.h"
#include "support/text.h"

namespace wg::gpus {

TimingFigures timing_of(const Gpu& gpu) {
  const auto distance = [&](const Gpu& other) {
    return std::pair(other.name != gpu.name, std::abs(static_cast<int>(other.sm) - static_cast<int>(gpu.sm)));
  };
  const Gpu nearest = std::ranges::min(built_in(), {}, distance), reference = find("h100");
  TimingFigures figures = gpu.timing;
  if (figures.source.empty()) figures.source = text("taken from the {} profile", nearest.id);
  for (const TimingKey& key : kTimingKeys) {
    for (const Gpu* lender : {&nearest, &reference}) {
      if (figures.*key.member == TimingFigures::kNotGiven) figures.*key.member = lender->timing.*key.member;
    }
  }
  return figures;
}

}  // namespace wg::gpus
