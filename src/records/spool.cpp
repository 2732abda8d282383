#include "records/spool.h"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <climits>
#include <cstdio>
#include <map>

#include "records/settings.h"

namespace wg::records {
namespace {

// It stands beside the folder, whose files may be moved from one spool to another.
constexpr const char* kSeal = ".seal";

// Anything else in a field's place counts as absent.
template <class T>
T field_of(const nlohmann::json& record, const char* key) {
  const auto found = record.find(key);
  if (found == record.end()) return {};
  return (std::is_integral_v<T> ? found->is_number_integer() : found->is_string()) ? found->get<T>() : T{};
}

// It may be memory that has run out.
void break_seal(const char* folder) {
  std::array<char, PATH_MAX> path{};
  std::ignore = std::snprintf(path.data(), path.size(), "%s%s", folder, kSeal);
  unlink(path.data());
}

bool append_line(const Path& folder, const std::string& line) {
  const Path path = folder / text("{}.records", getpid());
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  if (descriptor < 0) return false;
  const bool written = write_all(descriptor, line);
  close(descriptor);
  return written;
}

}  // namespace

void create_spool(const Path& folder) {
  if (mkdir(folder.c_str(), 0700) != 0)
    throw Stop({text("cannot make {}", folder.string()), system_error_text(), "make room there, or set TMPDIR"});
  write_file(folder.string() + kSeal, "");
}

bool is_sealed(const Path& folder) {
  return access(folder.c_str(), F_OK) == 0 && access((folder.string() + kSeal).c_str(), F_OK) == 0;
}

std::string this_command() {
  std::string command = read_file("/proc/self/cmdline").value_or("");
  std::ranges::replace(command, '\0', ' ');
  constexpr size_t kLongest = 200;
  return std::string(trim(command).substr(0, kLongest));
}

void append(Record::Kind kind, const Diagnostic& diagnostic) {
  const nlohmann::json record{{"kind", kind == Record::Kind::kStop ? "stop" : "notice"},
                              {"time", std::chrono::steady_clock::now().time_since_epoch().count()},
                              {"command", this_command()},
                              {"what", diagnostic.what},
                              {"cause", diagnostic.cause},
                              {"remedy", diagnostic.remedy}};
  // The line before may have been cut short.
  const std::string line = "\n" + record.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + "\n";
  const std::optional<std::string> folder = environment(kSpoolVariable);
  if (folder && append_line(*folder, line)) return;
  if (folder && kind == Record::Kind::kStop) break_seal(folder->c_str());
  std::ignore = write_all(STDERR_FILENO, render(diagnostic));
}

// Another thread may hold the stream's lock for good, so it is only tried.
void flush_standard_output() {
  if (ftrylockfile(stdout) != 0) return;
  std::ignore = fflush_unlocked(stdout);
  funlockfile(stdout);
}

void stop_process(const Diagnostic& diagnostic) {
  // Other threads often meet the same trouble, and one account of it is enough.
  static std::atomic_flag is_stopping;
  while (is_stopping.test_and_set()) pause();
  try {
    append(Record::Kind::kStop, diagnostic);
  } catch (const std::bad_alloc&) {
    if (const char* folder = std::getenv(kSpoolVariable)) break_seal(folder);
    std::ignore = write_all(STDERR_FILENO, "warpglass: the host has run out of memory\n");
  }
  flush_standard_output();
  _exit(Stop::kExitStatus);
}

std::vector<Record> read_spool(const Path& folder) {
  std::multimap<i64, Record> by_time;
  std::error_code error;
  for (const auto& file : std::filesystem::directory_iterator(folder, error)) {
    if (file.path().extension() != ".records") continue;
    const std::string content = read_file(file).value_or("");
    for (const std::string_view line : split(content, '\n')) {
      const nlohmann::json record = nlohmann::json::parse(line, nullptr, false);
      if (!record.is_object()) continue;  // The writer was killed in mid-line.
      const auto words = [&](const char* key) { return field_of<std::string>(record, key); };
      by_time.emplace(field_of<i64>(record, "time"),
                      Record{.kind = words("kind") == "stop" ? Record::Kind::kStop : Record::Kind::kNotice,
                             .diagnostic = {words("what"), words("cause"), words("remedy")},
                             .command = words("command")});
    }
  }
  std::vector<Record> records;
  records.reserve(by_time.size());
  for (auto& [time, record] : by_time) records.push_back(std::move(record));
  return records;
}

}  // namespace wg::records
