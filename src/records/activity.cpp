#include "records/activity.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>

#include "records/settings.h"
#include "support/text.h"

namespace wg::records {

// A reader may catch a writer in mid-update. That garbles one frame of a progress line at worst.
struct ActivityPage {
  u64 launch, blocks_done, blocks, offset;
  Dim3 block;
  std::array<char, 512> kernel;
  std::array<char, 128> instruction;
};

namespace {

template <size_t kSize>
void copy_text(const std::string& from, std::array<char, kSize>& to) {
  to[from.copy(to.data(), kSize - 1)] = '\0';
}

template <size_t kSize>
std::string text_of(const std::array<char, kSize>& stored) {
  return {stored.data(), strnlen(stored.data(), kSize)};
}

}  // namespace

ActivityWriter::ActivityWriter() {
  const std::optional<std::string> folder = environment(kSpoolVariable);
  if (!folder) return;
  const Path path = Path(*folder) / text("{}.activity", getpid());
  const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor < 0) return;
  // Written, not truncated to size: a store to a hole on a full disk would kill the program.
  if (write_all(descriptor, std::string(sizeof(ActivityPage), '\0'))) {
    void* page = mmap(nullptr, sizeof(ActivityPage), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (page != MAP_FAILED) page_ = static_cast<ActivityPage*>(page);
  }
  close(descriptor);
}

ActivityWriter::~ActivityWriter() {
  if (page_ != nullptr) munmap(page_, sizeof(ActivityPage));
}

void ActivityWriter::publish(const Activity& activity) {
  if (page_ == nullptr) return;
  const std::scoped_lock lock(mutex_);
  copy_text(activity.kernel, page_->kernel);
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

std::vector<Activity> read_activities(const Path& spool_folder) {
  std::vector<Activity> activities;
  std::error_code error;
  for (const auto& file : std::filesystem::directory_iterator(spool_folder, error)) {
    if (file.path().extension() != ".activity") continue;
    ActivityPage page{};
    read_file(file).value_or("").copy(reinterpret_cast<char*>(&page), sizeof page);
    if (page.blocks == 0) continue;
    activities.push_back({demangled(text_of(page.kernel)), text_of(page.instruction), page.launch, page.blocks_done,
                          page.blocks, page.block, page.offset});
  }
  return activities;
}

}  // namespace wg::records
