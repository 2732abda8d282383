#include "records/launch_counts.h"

#include <atomic>

#include "records/live_page.h"
#include "records/settings.h"
#include "support/text.h"

namespace wg::records {
namespace {

constexpr std::string_view kLaunchesExtension = ".launches";

struct Counts {
  u64 queued, ended;
};

void count(u64 Counts::*member) {
  static auto* const page = static_cast<Counts*>(
      environment(kInstrumentVariable) ? map_live_page(kLaunchesExtension, sizeof(Counts)) : nullptr);
  if (page != nullptr) ++std::atomic_ref(page->*member);
}

}  // namespace

void count_queued_kernel() { count(&Counts::queued); }
void count_ended_kernel() { count(&Counts::ended); }

u64 read_unfinished_kernels(const Path& spool) {
  u64 unfinished = 0;
  for (const std::string& bytes : read_live_pages(spool, kLaunchesExtension, sizeof(Counts))) {
    const auto counts = load<Counts>(bytes.data());
    if (counts.queued > counts.ended) unfinished += counts.queued - counts.ended;
  }
  return unfinished;
}

}  // namespace wg::records
