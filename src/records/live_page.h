// A small file in the spool that a process updates in place, so that it outlasts the process however that ends.
#pragma once

#include <string_view>
#include <vector>

#include "support/files.h"

namespace wg::records {

// This process's file with that extension, which starts as zeros. Null if there is no spool, or no room in it.
void* map_live_page(std::string_view extension, size_t bytes);

// The files of every process. One that was cut short ends in zeros.
std::vector<std::string> read_live_pages(const Path& spool_folder, std::string_view extension, size_t bytes);

}  // namespace wg::records
