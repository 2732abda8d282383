#include "records/live_page.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "records/settings.h"
#include "support/text.h"

namespace wg::records {

void* map_live_page(std::string_view extension, size_t bytes) {
  const std::optional<std::string> folder = environment(kSpoolVariable);
  if (!folder) return nullptr;
  const Path path = Path(*folder) / text("{}{}", getpid(), extension);
  const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor < 0) return nullptr;
  // Allocated, not truncated to size: a store to a hole on a full disk would kill the program.
  void* page = posix_fallocate(descriptor, 0, static_cast<off_t>(bytes)) == 0
                   ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
                   : MAP_FAILED;
  close(descriptor);
  return page == MAP_FAILED ? nullptr : page;
}

std::vector<std::string> read_live_pages(const Path& spool_folder, std::string_view extension, size_t bytes) {
  std::vector<std::string> pages;
  std::error_code error;
  for (const auto& file : std::filesystem::directory_iterator(spool_folder, error)) {
    if (file.path().extension() == extension) pages.emplace_back(read_file(file).value_or("")).resize(bytes);
  }
  return pages;
}

}  // namespace wg::records
