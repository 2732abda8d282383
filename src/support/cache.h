// A bounded disk cache keyed by content, shared by any number of processes without locks.
//
// An entry appears by rename and carries a checksum, so a writer that is killed, a full disk or a damaged file can
// only cause a miss. A cache that cannot be written is no error: the work is done again.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>

#include "support/files.h"

namespace wg {

// 128 bits in hexadecimal. Moving bytes from one part to the next changes the key.
std::string content_key(std::initializer_list<std::string_view> parts);

class DiskCache {
 public:
  DiskCache(Path folder, u64 byte_limit) : folder_(std::move(folder)), byte_limit_(byte_limit) {}

  // WARPGLASS_CACHE, else `warpglass` in the user's cache folder.
  static Path default_root();
  static constexpr u64 kDefaultLimit = kGiB;

  std::optional<std::string> get(const std::string& key) const;
  void put(const std::string& key, std::string_view value) const;

 private:
  void evict_least_recently_used() const;

  Path folder_;
  u64 byte_limit_;
};

}  // namespace wg
