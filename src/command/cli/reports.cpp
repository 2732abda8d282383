#include "command/cli/reports.h"

#include <unistd.h>

#include <algorithm>

#include "command/cli/output_file.h"
#include "support/diagnostic.h"
#include "support/files.h"

namespace wg::cli {

void Reports::add(const std::optional<std::string>& path, Render render) {
  if (!path) return;
  if (std::ranges::any_of(files_, [&](const auto& file) { return file.first == *path; }))
    throw BadInput({"bad usage", text("two reports would go to {}", *path), "give each a file of its own"});
  if (*path != "-") check_writable(path);
  files_.emplace_back(*path, std::move(render));
}

// Files come first: a reader that closes the pipe early must not cost them.
void Reports::write(const Render& text) const {
  const Render* shown = &text;
  for (const auto& [path, render] : files_) {
    if (path == "-") {
      shown = &render;
    } else {
      write_file(path, render());
    }
  }
  print((*shown)());
}

}  // namespace wg::cli
