#include "records/spool_sink.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>

#include "records/alarm.h"
#include "records/spool.h"
#include "support/replace_file.h"
#include "support/text.h"

namespace wg::records {
namespace {

// Above those that programs count on getting, and below the usual limit.
constexpr int kOutOfTheWay = 900;

Diagnostic cannot_write(const Path& file, int error) {
  const char* remedy = "make room there, or set TMPDIR";
  if (error == EACCES) remedy = "start warpglass after the change of user, as that user";
  if (error == ENOENT) remedy = "leave that folder in place, or set TMPDIR to one that every process sees";
  errno = error;
  const std::string cause = system_error_text();
  return {text("cannot write {}", file.string()), cause, remedy};
}

}  // namespace

// A program may close descriptors that it did not open, and reuse their numbers. It may also remove the spool.
bool SpoolSink::is_open() const {
  struct stat status {};
  if (process_ != getpid() || fstat(descriptor_, &status) != 0) return false;
  return std::pair(status.st_dev, status.st_ino) == identity_ && status.st_nlink != 0;
}

bool SpoolSink::open_file() {
  if (process_ != getpid()) {
    process_ = getpid();
    const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
    path_ = folder_.value_or("") / text("{:020}-{}{}", now, process_, kFramesExtension);
  }
  descriptor_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  if (descriptor_ < 0) return false;
  if (const int moved = fcntl(descriptor_, F_DUPFD_CLOEXEC, kOutOfTheWay); moved >= 0) {
    close(descriptor_);
    descriptor_ = moved;
  }
  struct stat status {};
  fstat(descriptor_, &status);
  identity_ = {status.st_dev, status.st_ino};
  return true;
}

void SpoolSink::open_early() {
  const std::scoped_lock lock(mutex_);
  if (folder_ && !is_open()) open_file();
}

void SpoolSink::put_frame(Topic topic, std::string_view bytes) {
  if (!folder_) return;
  const std::string frame = framed(topic, bytes);
  const std::scoped_lock lock(mutex_);
  if ((is_open() || open_file()) && write_all(descriptor_, frame)) return;

  // If no command listens either, the process has outlived it.
  const int error = errno;
  if (error == ENOENT && !raise_alarm(std::getenv(kAlarmVariable), {})) return;
  stop_process(cannot_write(path_, error));
}

void SpoolSink::put_blob(const std::string& name, std::string_view content) {
  if (!folder_ || access(folder_->c_str(), F_OK) != 0) return;
  const Path path = *folder_ / name;
  try {
    if (access(path.c_str(), F_OK) != 0) replace_file(path, content);
  } catch (const Stop& stop) {
    stop_process(stop.diagnostic());
  }
}

}  // namespace wg::records
