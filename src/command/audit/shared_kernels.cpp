#include "command/audit/shared_kernels.h"

#include <algorithm>

namespace wg::audit {
namespace {

struct Copy {
  const FileAudit* file;
  const KernelGroup* group;
};

// Objects and cubins are not loaded by name, and a closed library keeps its names to itself.
std::map<std::string_view, std::vector<Copy>> copies_by_symbol(const Release& release) {
  std::map<std::string_view, std::vector<Copy>> copies;
  for (const FileAudit& file : release.files) {
    if (!file.is_linked || file.is_closed) continue;
    for (const KernelGroup& group : file.groups) {
      for (const std::string& symbol : group.symbols) copies[symbol].push_back({&file, &group});
    }
  }
  copies.erase(kNoKernels);
  return copies;
}

std::vector<size_t> where_they_differ(const std::vector<Copy>& copies) {
  std::vector<size_t> environments;
  for (size_t index = 0; index < copies.front().group->outcomes.size(); ++index) {
    const auto standing = [&](const Copy& copy) { return copy.group->outcomes[index].standing(); };
    const auto differs = [&](const Copy& copy) { return standing(copy) != standing(copies.front()); };
    if (std::ranges::any_of(copies, differs)) environments.push_back(index);
  }
  return environments;
}

}  // namespace

std::vector<SharedKernels> find_shared_kernels(const Release& release) {
  if (release.files.size() < 2) return {};
  std::map<std::pair<std::vector<std::string>, std::vector<size_t>>, std::vector<std::string>> found;
  for (const auto& [symbol, copies] : copies_by_symbol(release)) {
    // Two programs never meet in one process.
    if (std::ranges::none_of(copies, [](const Copy& copy) { return copy.file->is_library; })) continue;
    const std::vector<size_t> environments = where_they_differ(copies);
    if (environments.empty()) continue;
    std::vector<std::string> files;
    for (const Copy& copy : copies) files.push_back(copy.file->path);
    found[{files, environments}].emplace_back(symbol);
  }
  std::vector<SharedKernels> shared;
  shared.reserve(found.size());
  for (auto& [key, symbols] : found) shared.push_back({key.first, key.second, std::move(symbols)});
  return shared;
}

}  // namespace wg::audit
