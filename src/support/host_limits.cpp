#include "support/host_limits.h"

#include <sched.h>

#include <algorithm>
#include <atomic>

#include "support/diagnostic.h"

namespace wg {
namespace {

// Beyond any real limit, and small enough to add to. Version 1 writes "none" as a number near 2^63.
constexpr u64 kUnlimited = u64{1} << 60;

std::string content_of(const Path& file) { return read_file(file).value_or(""); }

std::optional<u64> number_in(const Path& file) { return parse_unsigned(trim(content_of(file))); }

// In lines such as "inactive_file 4096" and "SwapFree:   12 kB".
std::optional<u64> value_of(std::string_view table, std::string_view key) {
  for (const std::string_view line : split(table, '\n')) {
    if (!line.starts_with(key)) continue;
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() >= 2 && words[0] == key) return parse_unsigned(words[1]);
  }
  return std::nullopt;
}

bool lists(std::string_view list, std::string_view item) { return std::ranges::count(split(list, ','), item) != 0; }

u64 less(u64 value, u64 taken) { return value - std::min(value, taken); }

// A line of /proc/self/cgroup is "4:cpu,cpuacct:/path", or "0::/path" for version 2, whose controller is "".
std::optional<Path> group_of(std::string_view groups, std::string_view controller) {
  for (const std::string_view line : split(groups, '\n')) {
    const size_t first = line.find(':'), second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string_view controllers = line.substr(first + 1, second - first - 1);
    if (controllers == controller || lists(controllers, controller)) return line.substr(second + 1);
  }
  return std::nullopt;
}

// A line of mountinfo is "ID PARENT DEVICE ROOT PLACE OPTIONS... - TYPE SOURCE CONTROLLERS". A container mounts its
// own group as the root, and cannot see those above.
std::vector<Path> folders_of(std::string_view groups, std::string_view mounts, std::string_view controller) {
  const bool is_version_1 = group_of(groups, controller).has_value();
  const std::optional<Path> group = group_of(groups, is_version_1 ? controller : "");
  for (const std::string_view line : group ? split(mounts, '\n') : std::vector<std::string_view>{}) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() < 9) continue;
    const std::string_view type = words[words.size() - 3];
    if (is_version_1 ? type != "cgroup" || !lists(words.back(), controller) : type != "cgroup2") continue;
    const Path within = group->lexically_relative(words[3]);
    if (within.empty() || *within.begin() == "..") continue;
    std::vector<Path> folders{words[4]};
    for (const Path& part : within) {
      if (part != "." && !part.empty()) folders.insert(folders.begin(), folders.front() / part);
    }
    return folders;
  }
  return {};
}

std::optional<u64> cores_of(const Path& group) {
  const std::string both = content_of(group / "cpu.max");
  const std::vector<std::string_view> words = split(trim(both), ' ');
  const bool is_version_2 = words.size() == 2;
  const std::optional<u64> quota = is_version_2 ? parse_unsigned(words[0]) : number_in(group / "cpu.cfs_quota_us"),
                           period = is_version_2 ? parse_unsigned(words[1]) : number_in(group / "cpu.cfs_period_us");
  if (!quota || period.value_or(0) == 0) return std::nullopt;
  return divide_up(*quota, *period);
}

std::optional<ControlGroups::Room> room_in(const Path& group, u64 free_swap) {
  const auto read = [&](const char* file, u64 otherwise) {
    return std::min(number_in(group / file).value_or(otherwise), kUnlimited);
  };
  const bool is_version_2 = number_in(group / "memory.max").has_value();
  const u64 limit = read(is_version_2 ? "memory.max" : "memory.limit_in_bytes", kUnlimited);
  if (limit == kUnlimited) return std::nullopt;
  const std::string figures = content_of(group / "memory.stat");
  const u64 used = read(is_version_2 ? "memory.current" : "memory.usage_in_bytes", 0);
  u64 droppable = 0;
  for (const char* key : {"active_file", "inactive_file", "slab_reclaimable"})
    droppable += std::min(value_of(figures, text("{}{}", is_version_2 ? "" : "total_", key)).value_or(0), kUnlimited);
  const u64 in_memory = less(limit, less(used, droppable));
  // Version 2 limits swap alone, and version 1 memory and swap together.
  const u64 with_swap = is_version_2
                            ? in_memory + less(read("memory.swap.max", kUnlimited), read("memory.swap.current", 0))
                            : less(read("memory.memsw.limit_in_bytes", kUnlimited),
                                   less(read("memory.memsw.usage_in_bytes", 0), droppable));
  return ControlGroups::Room{std::min(with_swap, in_memory + free_swap), limit};
}

}  // namespace

ControlGroups::ControlGroups(Path proc) : proc_(std::move(proc)) {
  const std::string groups = content_of(proc_ / "self/cgroup"), mounts = content_of(proc_ / "self/mountinfo");
  cpu_ = folders_of(groups, mounts, "cpu");
  memory_ = folders_of(groups, mounts, "memory");
}

std::optional<u32> ControlGroups::cores() const {
  constexpr u64 kMost = 1 << 20;
  std::optional<u32> least;
  for (const Path& group : cpu_) {
    if (const std::optional<u64> own = cores_of(group))
      least = low_word(std::clamp<u64>(*own, 1, least.value_or(kMost)));
  }
  return least;
}

ControlGroups::Room ControlGroups::room() const {
  const std::string host = content_of(proc_ / "meminfo");
  const auto bytes = [&](std::string_view key, u64 otherwise) {
    return std::min(value_of(host, key).value_or(otherwise), kUnlimited / kKiB) * kKiB;
  };
  const u64 free_swap = bytes("SwapFree:", 0);
  Room least{bytes("MemAvailable:", kUnlimited) + free_swap};
  for (const Path& group : memory_) {
    if (const std::optional<Room> own = room_in(group, free_swap); own && own->bytes < least.bytes) least = *own;
  }
  return least;
}

u64 ControlGroups::out_of_memory_kills() const {
  if (memory_.empty()) return 0;
  const Path& group = memory_.front();
  return value_of(content_of(group / "memory.events") + content_of(group / "memory.oom_control"), "oom_kill")
      .value_or(0);
}

u32 usable_cores() {
  cpu_set_t allowed;
  const u32 cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? static_cast<u32>(CPU_COUNT(&allowed)) : 1;
  return std::min(cores, ControlGroups().cores().value_or(cores));
}

// Other processes take from the same room, so only a part of it is spent before the next look.
void claim_host_memory(u64 bytes) {
  constexpr u64 kReserve = 16 * kMiB, kLongestStride = 256 * kMiB;
  static std::atomic<i64> unwatched = kReserve;
  if (unwatched.fetch_sub(static_cast<i64>(bytes), std::memory_order_relaxed) >= static_cast<i64>(bytes)) return;
  static const auto* const groups = environment("WARPGLASS_MEMORY_CHECK") == "0" ? nullptr : new ControlGroups;
  const ControlGroups::Room room = groups != nullptr ? groups->room() : ControlGroups::Room{kUnlimited};
  if (room.bytes >= bytes + kReserve) {
    unwatched = static_cast<i64>(std::min((room.bytes - bytes) / 8, kLongestStride));
    return;
  }
  throw Stop({"the host has run out of memory",
              text("the simulated GPU needs {} MiB more, and {} MiB are left{}", divide_up(bytes + kReserve, kMiB),
                   room.bytes / kMiB, room.limit ? text(" of this container's {} MiB", *room.limit / kMiB) : ""),
              "use less device memory, run fewer programs at once, or allow more memory"});
}

}  // namespace wg
