#include "support/cache.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "support/text.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace wg {
namespace {

constexpr size_t kKeyLength = 32;

// The folder may be the user's own (CUDA_CACHE_PATH), so only files named as ours are ever removed.
bool is_our_entry(const std::string& name) {
  return name.size() >= kKeyLength && name.find_first_not_of("0123456789abcdef") >= kKeyLength;
}

// A write past `ulimit -f` would kill the user's program.
u64 largest_file() {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

// To list the folder after every entry would make filling it quadratic. So an entry's key decides, with a chance in
// proportion to its size, and the folder outgrows its limit by about a 64th in between.
bool is_turn_to_evict(const std::string& key, u64 bytes, u64 byte_limit) {
  const u64 stride = std::max<u64>(byte_limit / 64, 1);
  return XXH3_64bits(key.data(), key.size()) % stride < bytes;
}

}  // namespace

std::string content_key(std::initializer_list<std::string_view> parts) {
  std::vector<XXH128_hash_t> hashes;
  for (const std::string_view part : parts) hashes.push_back(XXH3_128bits(part.data(), part.size()));
  const XXH128_hash_t hash = XXH3_128bits(hashes.data(), hashes.size() * sizeof(XXH128_hash_t));
  return text("{:016x}{:016x}", hash.high64, hash.low64);
}

Path DiskCache::default_root() {
  if (const auto folder = environment("WARPGLASS_CACHE")) return *folder;
  if (const auto folder = environment("XDG_CACHE_HOME")) return Path(*folder) / "warpglass";
  if (const auto home = environment("HOME")) return Path(*home) / ".cache" / "warpglass";
  const passwd* user = getpwuid(getuid());
  return Path(user != nullptr ? user->pw_dir : "/nonexistent") / ".cache" / "warpglass";
}

std::optional<std::string> DiskCache::get(const std::string& key) const {
  if (byte_limit_ == 0) return std::nullopt;
  const Path path = folder_ / key;
  // A pipe in an entry's place would never end.
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || static_cast<u64>(status.st_size) > byte_limit_)
    return std::nullopt;
  std::optional<std::string> entry = read_file(path);
  if (!entry || entry->size() < kKeyLength) return std::nullopt;
  const std::string checksum = entry->substr(entry->size() - kKeyLength);
  entry->resize(entry->size() - kKeyLength);
  if (checksum != content_key({key, *entry})) return std::nullopt;
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return entry;
}

void DiskCache::put(const std::string& key, std::string_view value) const {
  if (value.size() + kKeyLength > std::min(byte_limit_, largest_file())) return;
  std::error_code ignored;
  std::filesystem::create_directories(folder_, ignored);
  std::string partial = folder_ / (key + ".XXXXXX");
  const int descriptor = mkostemp(partial.data(), O_CLOEXEC);
  if (descriptor < 0) return;
  const bool written = write_all(descriptor, value) && write_all(descriptor, content_key({key, value}));
  close(descriptor);
  if (!written || rename(partial.c_str(), (folder_ / key).c_str()) != 0) unlink(partial.c_str());
  if (is_turn_to_evict(key, value.size() + kKeyLength, byte_limit_)) evict_least_recently_used();
}

// What a killed writer left behind counts towards the limit and ages out like any entry.
void DiskCache::evict_least_recently_used() const {
  struct Entry {
    std::pair<i64, i64> used;
    u64 size;
    Path path;
  };
  std::vector<Entry> entries;
  u64 total = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator file(folder_, error), end; !error && file != end; file.increment(error)) {
    struct stat status {};
    if (!is_our_entry(file->path().filename()) || stat(file->path().c_str(), &status) != 0) continue;
    entries.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, static_cast<u64>(status.st_size), *file});
    total += entries.back().size;
  }
  std::ranges::sort(entries, {}, &Entry::used);
  for (const Entry& entry : entries) {
    if (total <= byte_limit_) break;
    unlink(entry.path.c_str());
    total -= entry.size;
  }
}

}  // namespace wg
