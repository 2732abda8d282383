#include "in_program/inject/auditor/static_runtime.h"

#include <algorithm>

#include "code/binary/archive.h"
#include "in_program/inject/runtime_layout.h"
#include "support/diagnostic.h"

namespace wg::inject {
namespace {

using namespace std::string_view_literals;

// Without a number, a release shows in the functions that it has: 12 added the first of these, and 13 dropped both.
u32 major_of(const RuntimeLayout& layout) {
  const auto has = [&](std::string_view symbol) {
    return std::ranges::count(layout.functions, symbol, &RuntimeFunction::symbol) != 0;
  };
  if (has("cudaGetDeviceProperties_v2")) return 12;
  return has("cudaSetDoubleForHost") ? 11 : 13;
}

// CUDA 11's runtime stays as it is, so that it is refused only if it is used.
std::vector<EntryPoint> entry_points_of(const RuntimeLayout& layout) {
  const u32 major = major_of(layout);
  if (major == 11) return {};
  const std::string release =
      layout.release != 0 ? text("{}.{}", major, layout.release % 1000 / 10) : text("{}", major);
  std::vector<EntryPoint> entry_points;
  entry_points.reserve(layout.functions.size());
  for (const RuntimeFunction& function : layout.functions)
    entry_points.push_back({text("{}/{}", function.symbol, release), function.address, function.room});
  return entry_points;
}

std::vector<EntryPoint> from_archives(std::span<const u64> starts, std::string_view archives) {
  for (const std::string_view path : split(archives, ':')) {
    const MappedFile archive(std::string(path).c_str());
    for (const Bytes object : binary::objects_in_archive(archive.bytes())) {
      const RuntimeLayout layout = layout_from_symbols(binary::Elf(object));
      if (const std::optional<RuntimeLayout> placed = place({&layout, 1}, starts)) return entry_points_of(*placed);
    }
  }
  return {};
}

}  // namespace

std::vector<EntryPoint> find_entry_points(const LoadedFile& file, std::string_view archives) {
  // Every release imports both, and hardly any other file does.
  if (!file.mentions("shm_open\0"sv) || !file.mentions("mkfifo\0"sv)) return {};
  const std::vector<u64> starts = function_starts(file.elf());
  if (const std::optional<RuntimeLayout> released = place(released_layouts(), starts))
    return entry_points_of(*released);
  if (const RuntimeLayout named = layout_from_symbols(file.elf()); !named.functions.empty())
    return entry_points_of(named);
  return from_archives(starts, archives);
}

}  // namespace wg::inject
