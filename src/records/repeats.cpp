#include "records/repeats.h"

#include <atomic>

#include "records/live_page.h"

namespace wg::records {
namespace {

constexpr std::string_view kRepeatsExtension = ".repeats";

}  // namespace

void count_launch(Repeat outcome) {
  static auto* const counts = static_cast<RepeatCounts*>(map_live_page(kRepeatsExtension, sizeof(RepeatCounts)));
  if (counts != nullptr) ++std::atomic_ref((*counts)[static_cast<size_t>(outcome)]);
}

RepeatCounts read_repeat_counts(const Path& spool_folder) {
  RepeatCounts total{};
  for (const std::string& page : read_live_pages(spool_folder, kRepeatsExtension, sizeof total)) {
    const auto counts = load<RepeatCounts>(page.data());
    for (size_t i = 0; i < total.size(); ++i) total[i] += counts[i];
  }
  return total;
}

}  // namespace wg::records
