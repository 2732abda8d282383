#include "records/activity.h"

#include <sys/mman.h>

#include <array>

#include "records/live_page.h"
#include "support/names.h"
#include "support/text.h"

namespace wg::records {

// A reader may catch a writer in mid-update. That garbles one frame of a progress line at worst.
struct ActivityPage {
  u64 launch, blocks_done, blocks, offset;
  Dim3 block;
  std::array<char, 512> kernel;
  std::array<char, 128> instruction;
  u64 operations;
  std::array<char, 2048> latest;
};

namespace {

constexpr std::string_view kExtension = ".activity";

template <size_t kSize>
void copy_text(std::string_view from, std::array<char, kSize>& to) {
  to[from.copy(to.data(), kSize - 1)] = '\0';
}

template <size_t kSize>
std::string text_of(const std::array<char, kSize>& stored) {
  return {stored.data(), strnlen(stored.data(), kSize)};
}

}  // namespace

ActivityWriter::ActivityWriter() : page_(static_cast<ActivityPage*>(map_live_page(kExtension, sizeof(ActivityPage)))) {}

ActivityWriter::~ActivityWriter() {
  if (page_ != nullptr) munmap(page_, sizeof(ActivityPage));
}

void ActivityWriter::publish(const Activity& activity) {
  if (page_ == nullptr) return;
  const std::scoped_lock lock(mutex_);
  // A symbol that is cut short cannot be demangled.
  const bool fits = activity.kernel.size() < page_->kernel.size();
  copy_text(fits ? activity.kernel : name_in_message(activity.kernel), page_->kernel);
  copy_text(activity.instruction, page_->instruction);
  page_->block = activity.block;
  page_->offset = activity.offset;
  page_->launch = activity.launch;
  page_->blocks_done = activity.blocks_done;
  page_->blocks = activity.blocks;
}

void ActivityWriter::finish(u64 launch) {
  if (page_ == nullptr) return;
  const std::scoped_lock lock(mutex_);
  if (page_->launch == launch) page_->blocks = 0;
}

void ActivityWriter::begin(std::string_view what) {
  if (page_ != nullptr) copy_text(what, page_->latest);
}

void ActivityWriter::count_operation() {
  if (page_ != nullptr) ++page_->operations;
}

Pace read_pace(const Path& spool_folder) {
  Pace pace;
  for (const std::string& bytes : read_live_pages(spool_folder, kExtension, sizeof(ActivityPage))) {
    const auto page = load<ActivityPage>(bytes.data());
    pace.operations += page.operations;
    if (page.latest.front() != '\0') pace.latest = demangled(text_of(page.latest));
  }
  return pace;
}

std::vector<Activity> read_activities(const Path& spool_folder) {
  std::vector<Activity> activities;
  for (const std::string& bytes : read_live_pages(spool_folder, kExtension, sizeof(ActivityPage))) {
    const auto page = load<ActivityPage>(bytes.data());
    if (page.blocks == 0) continue;
    activities.push_back({demangled(text_of(page.kernel)), text_of(page.instruction), page.launch, page.blocks_done,
                          page.blocks, page.block, page.offset});
  }
  return activities;
}

}  // namespace wg::records
