#include "in_program/api/loaded_files.h"

#include <link.h>

namespace wg::api {

std::optional<Path> loaded_file_with(std::string_view part) {
  struct Search {
    std::string_view part;
    std::optional<Path> found;
  } search{part, std::nullopt};
  const auto visit = [](dl_phdr_info* file, size_t /*size*/, void* state) {
    Search& sought = *static_cast<Search*>(state);
    if (std::string_view(file->dlpi_name).find(sought.part) == std::string_view::npos) return 0;
    sought.found = file->dlpi_name;
    return 1;
  };
  dl_iterate_phdr(visit, &search);
  return search.found;
}

}  // namespace wg::api
