#include "code/toolkit/packages.h"

#include <algorithm>

#include "support/text.h"

namespace wg::toolkit {

const Path& installation() {
  static const Path* const root = [] {
    const Path folder = file_holding(reinterpret_cast<const void*>(installation)).parent_path();
    // Libraries lie in lib/warpglass. Programs lie one folder down, a build's tests and tools too.
    return new Path((folder.filename() == "warpglass" ? folder.parent_path() : folder).parent_path());
  }();
  return *root;
}

bool is_wheel() {
  std::error_code ignored;
  return std::filesystem::exists(installation() / "__init__.py", ignored);
}

std::vector<Path> package_folders() {
  std::vector<Path> folders;
  if (!is_wheel()) return folders;
  std::error_code error;
  const auto add = [&](const Path& site_packages) {
    const Path folder = std::filesystem::canonical(site_packages / "nvidia" / "cu13", error);
    if (!error && std::ranges::count(folders, folder) == 0) folders.push_back(folder);
  };
  // Only Python knows its search path, so the wheel's launcher passes on the folders that hold these packages.
  const std::string listed = environment("WARPGLASS_SITE_PACKAGES").value_or("");
  for (const std::string_view folder : split(listed, ':')) add(folder);
  add(installation().parent_path());
  return folders;
}

u64 package_release(const Path& folder, std::string_view package) {
  const std::string prefix = text("{}-", package);
  std::error_code absent;
  for (const Path& entry : std::filesystem::directory_iterator(folder.parent_path().parent_path(), absent)) {
    const std::string name = entry.stem();
    if (entry.extension() != ".dist-info" || !name.starts_with(prefix)) continue;
    const std::vector<std::string_view> parts = split(std::string_view(name).substr(prefix.size()), '.');
    if (parts.size() >= 2)
      return parse_unsigned(parts[0]).value_or(0) * 1000 + parse_unsigned(parts[1]).value_or(0) * 10;
  }
  return 0;
}

}  // namespace wg::toolkit
