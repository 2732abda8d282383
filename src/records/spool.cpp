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

#include "records/alarm.h"
#include "records/settings.h"

namespace wg::records {
namespace {

// It stands beside the folder.
constexpr const char* kSeal = ".seal";

constexpr std::array kKindNames{"notice", "stop",     "stand-in", "fault", "refusal",
                                "no-gpu", "no-image", "escape",   "launch"};

std::atomic<bool> is_launch_noted = false;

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

const char* kind_name(Record::Kind kind) { return kKindNames.at(static_cast<size_t>(kind)); }

nlohmann::json json_of(const std::vector<HostFrame>& frames) {
  nlohmann::json stack = nlohmann::json::array();
  for (const HostFrame& frame : frames)
    stack.push_back({{"file", frame.file}, {"offset", frame.offset}, {"line", frame.line}, {"in", frame.function}});
  return stack;
}

std::vector<HostFrame> stack_in(const nlohmann::json& holder) {
  std::vector<HostFrame> frames;
  const auto stack = holder.find("stack");
  if (stack == holder.end()) return frames;
  for (const nlohmann::json& frame : *stack) {
    frames.push_back({field_of<std::string>(frame, "file"), field_of<u64>(frame, "offset"),
                      field_of<u32>(frame, "line"), field_of<std::string>(frame, "in")});
  }
  return frames;
}

// The line before may have been cut short, so this one starts with a line feed.
std::string line_of(const Record& record) {
  nlohmann::json places = nlohmann::json::array();
  for (const Record::Place& place : record.places)
    places.push_back({{"what", place.what}, {"stack", json_of(place.stack)}});
  const nlohmann::json line{{"kind", kind_name(record.kind)},
                            {"time", std::chrono::steady_clock::now().time_since_epoch().count()},
                            {"command", record.command},
                            {"process", getpid()},
                            {"call", record.call},
                            {"error", record.error},
                            {"stack", json_of(record.stack)},
                            {"places", places},
                            {"quiet", record.is_quiet ? 1 : 0},
                            {"what", record.diagnostic.what},
                            {"cause", record.diagnostic.cause},
                            {"remedy", record.diagnostic.remedy}};
  return "\n" + line.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + "\n";
}

Record record_of(const nlohmann::json& line) {
  const auto words = [&](const char* key) { return field_of<std::string>(line, key); };
  Record record{.kind = kind_named(words("kind")),
                .diagnostic = {words("what"), words("cause"), words("remedy")},
                .command = words("command"),
                .process = field_of<u64>(line, "process"),
                .call = words("call"),
                .error = words("error"),
                .stack = stack_in(line),
                .is_quiet = field_of<int>(line, "quiet") != 0};
  const auto places = line.find("places");
  if (places == line.end()) return record;
  for (const nlohmann::json& place : *places)
    record.places.push_back({field_of<std::string>(place, "what"), stack_in(place)});
  return record;
}

Record unreadable(const Path& file) {
  return {.kind = Record::Kind::kStop,
          .diagnostic = {text("cannot read {}", file.string()), system_error_text(),
                         "run warpglass as the user that the program runs as"}};
}

}  // namespace

Record::Kind kind_named(std::string_view name) {
  const auto* found = std::ranges::find(kKindNames, name);
  return found == kKindNames.end() ? Record::Kind::kNotice : static_cast<Record::Kind>(found - kKindNames.begin());
}

void create_spool(const Path& folder) {
  if (mkdir(folder.c_str(), 0700) != 0)
    throw Stop({text("cannot make {}", folder.string()), system_error_text(), "make room there, or set TMPDIR"});
  write_file(folder.string() + kSeal, "");
}

bool is_sealed(const Path& folder) {
  return access(folder.c_str(), F_OK) == 0 && access((folder.string() + kSeal).c_str(), F_OK) == 0;
}

std::string command_of(const Path& process) {
  std::string command = read_file(process / "cmdline").value_or("");
  std::ranges::replace(command, '\0', ' ');
  return std::string(trim(command).substr(0, kLongestCommand));
}

std::string this_command() { return command_of("/proc/self"); }

void append(Record record) {
  if (record.kind == Record::Kind::kNoImage) is_launch_noted = false;
  record.command = this_command();
  const std::optional<std::string> folder = environment(kSpoolVariable);
  const char* line = folder ? std::getenv(kAlarmVariable) : nullptr;
  if (folder && append_line(*folder, line_of(record))) {
    if (record.kind == Record::Kind::kStop) raise_alarm(line, {});
    return;
  }
  const auto& [what, cause, remedy] = record.diagnostic;
  if (raise_alarm(line, {kind_name(record.kind), what.c_str(), cause.c_str(), remedy.c_str(), record.command.c_str()}))
    return;
  const bool could_hide_trouble = record.kind != Record::Kind::kNotice && record.kind != Record::Kind::kLaunch;
  if (folder && could_hide_trouble) break_seal(folder->c_str());
  if (!record.is_quiet) std::ignore = write_all(STDERR_FILENO, render(record.diagnostic));
}

void append(Record::Kind kind, const Diagnostic& diagnostic) { append({.kind = kind, .diagnostic = diagnostic}); }

void note_launch() {
  if (is_launch_noted) return;
  is_launch_noted = true;
  append({.kind = Record::Kind::kLaunch, .is_quiet = true});
}

// Another thread may hold the stream's lock for good, so it is only tried.
void flush_standard_output() {
  if (ftrylockfile(stdout) != 0) return;
  std::ignore = fflush_unlocked(stdout);
  funlockfile(stdout);
}

void stop_process(const Diagnostic& diagnostic, std::string_view call) {
  // Other threads often meet the same trouble, and one account of it is enough.
  static std::atomic_flag is_stopping;
  while (is_stopping.test_and_set()) pause();
  try {
    append({.kind = Record::Kind::kStop,
            .diagnostic = diagnostic,
            .call = std::string(call),
            .stack = frames_of(this_stack())});
  } catch (const std::bad_alloc&) {
    if (const char* folder = std::getenv(kSpoolVariable)) break_seal(folder);
    std::ignore = write_all(STDERR_FILENO, "warpglass: the host has run out of memory\n");
  }
  flush_standard_output();
  _exit(Stop::kExitStatus);
}

std::vector<Record> read_spool(const Path& folder) {
  Bookmark start;
  return read_spool(folder, start);
}

std::vector<Record> read_spool(const Path& folder, Bookmark& bookmark) {
  std::multimap<i64, Record> by_time;
  std::error_code error;
  for (const auto& file : std::filesystem::directory_iterator(folder, error)) {
    if (file.path().extension() != ".records" || !bookmark.covers(file)) continue;
    const std::optional<std::string> content = read_file(file);
    if (!content) {
      if (errno != ENOENT) by_time.emplace(0, unreadable(file));
      continue;
    }
    u64& offset = bookmark.offset_in(file);
    const std::string_view fresh = std::string_view(*content).substr(std::min<u64>(offset, content->size()));
    const std::string_view whole_lines = fresh.substr(0, fresh.rfind('\n') + 1);
    offset += whole_lines.size();
    for (const std::string_view words : split(whole_lines, '\n')) {
      const nlohmann::json line = nlohmann::json::parse(words, nullptr, false);
      if (!line.is_object()) continue;  // The writer was killed in mid-line.
      by_time.emplace(field_of<i64>(line, "time"), record_of(line));
    }
  }
  std::vector<Record> records;
  records.reserve(by_time.size());
  for (auto& [time, record] : by_time) records.push_back(std::move(record));
  return records;
}

}  // namespace wg::records
