#include "records/packing.h"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <map>
#include <mutex>
#include <set>

#include "records/alarm.h"
#include "records/settings.h"
#include "records/spool.h"
#include "support/replace_file.h"

namespace wg::records {
namespace {

// The size, the topic, and a checksum. Reports trust what a frame holds, and one thread's frame may follow part of
// another's when the disk fills.
constexpr size_t kHeaderBytes = sizeof(u32) + sizeof(Topic) + sizeof(u64);

u64 checksum(Topic topic, std::string_view bytes) {
  return scramble(std::hash<std::string_view>{}(bytes) + static_cast<u64>(topic));
}

Diagnostic cannot_write(const Path& file, int error) {
  const char* remedy = error == EACCES   ? "start warpglass after the change of user, as that user"
                       : error == ENOENT ? "leave that folder in place, or set TMPDIR to one that every process sees"
                                         : "make room there, or set TMPDIR";
  errno = error;
  const std::string cause = system_error_text();
  return {text("cannot write {}", file.string()), cause, remedy};
}

struct KeptCubins {
  std::mutex mutex;
  std::map<const char*, std::string> names;
  std::map<const char*, bool> has_lines;
};

KeptCubins& kept_cubins() {
  static auto* const instance = new KeptCubins;
  return *instance;
}

}  // namespace

// The file is opened for each frame, as a program may close descriptors that it did not open.
void append_frame(Topic topic, std::string_view bytes) {
  static const auto* const path = []() -> const Path* {
    const std::optional<std::string> folder = environment(kSpoolVariable);
    const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
    return folder ? new Path(Path(*folder) / text("{:020}-{}.frames", now, getpid())) : nullptr;
  }();
  if (path == nullptr) return;
  Packer header;
  header(static_cast<u32>(bytes.size()), topic, checksum(topic, bytes));
  const int descriptor = open(path->c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  const bool written = descriptor >= 0 && write_all(descriptor, header.bytes() + std::string(bytes));
  const int error = errno;
  if (descriptor >= 0) close(descriptor);
  if (written) return;
  // If no command listens either, the process has outlived it.
  if (error == ENOENT && !raise_alarm(std::getenv(kAlarmVariable), {})) return;
  stop_process(cannot_write(*path, error));
}

bool read_frames(const Path& folder, const std::function<void(u32, Topic, Unpacker&)>& visit) {
  std::set<Path> files;
  std::error_code error;
  for (const auto& file : std::filesystem::directory_iterator(folder, error)) {
    if (file.path().extension() == ".frames" && file.file_size(error) != 0) files.insert(file);
  }
  u32 process = 0;
  bool all_whole = true;
  for (const Path& path : files) {
    const MappedFile file(path.c_str());
    std::string_view rest = as_text(file.bytes());
    while (rest.size() >= kHeaderBytes) {
      Unpacker header(rest);
      const size_t size = header.next<u32>();
      const auto topic = header.next<Topic>();
      const std::string_view bytes = rest.substr(kHeaderBytes, size);
      if (bytes.size() != size || header.next<u64>() != checksum(topic, bytes)) break;
      Unpacker frame(bytes);
      visit(process, topic, frame);
      rest.remove_prefix(kHeaderBytes + size);
    }
    all_whole = all_whole && rest.empty();
    ++process;
  }
  return all_whole;
}

std::string keep_blob(std::string_view content) {
  const std::optional<std::string> folder = environment(kSpoolVariable);
  if (!folder || content.empty()) return {};
  std::string name = text("{:016x}-{}.blob", std::hash<std::string_view>{}(content), content.size());
  const Path path = Path(*folder) / name;
  try {
    if (access(folder->c_str(), F_OK) == 0 && access(path.c_str(), F_OK) != 0) replace_file(path, content);
  } catch (const Stop& stop) {
    stop_process(stop.diagnostic());
  }
  return name;
}

std::string keep_cubin(std::string_view cubin) {
  const std::scoped_lock lock(kept_cubins().mutex);
  std::string& name = kept_cubins().names[cubin.data()];
  if (name.empty()) name = keep_blob(cubin);
  return name;
}

std::string keep_cubin_with_lines(std::string_view cubin) {
  {
    const std::scoped_lock lock(kept_cubins().mutex);
    const auto [has_lines, is_new] = kept_cubins().has_lines.try_emplace(cubin.data());
    if (is_new) has_lines->second = cubin.find(".debug_line") != std::string_view::npos;
    if (!has_lines->second) return {};
  }
  return keep_cubin(cubin);
}

void forget_cubin(std::string_view cubin) {
  const std::scoped_lock lock(kept_cubins().mutex);
  kept_cubins().has_lines.erase(cubin.data());
  kept_cubins().names.erase(cubin.data());
}

std::string read_blob(const Path& folder, const std::string& name) {
  return name.empty() ? "" : read_file(folder / Path(name).filename()).value_or("");
}

}  // namespace wg::records
