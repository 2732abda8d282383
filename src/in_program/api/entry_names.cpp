#include "in_program/api/entry_names.h"

#include <map>
#include <mutex>
#include <string>

namespace wg::api {
namespace {

struct EntryPoints {
  std::mutex mutex;
  std::map<const void*, std::string> names;
};

EntryPoints& entry_points() {
  static EntryPoints& instance = *new EntryPoints;
  return instance;
}

}  // namespace

void* named(std::string_view symbol, void* entry_point) {
  const std::scoped_lock lock(entry_points().mutex);
  entry_points().names.try_emplace(entry_point, symbol);
  return entry_point;
}

// The entry point is the last that starts at or before the address.
std::string_view entry_point_name(const void* inside) {
  const std::scoped_lock lock(entry_points().mutex);
  const auto after = entry_points().names.upper_bound(inside);
  if (after == entry_points().names.begin()) return {};
  return std::prev(after)->second;
}

}  // namespace wg::api
