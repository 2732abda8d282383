// The sink that carries records out of a process, to the command that started it.
#pragma once

#include <sys/types.h>

#include "records/sink.h"

namespace wg::records {

// Each frame is one write, so a crash loses nothing that was put. It stops the process if the disk is full.
class SpoolSink final : public Sink {
 public:
  // With no folder, records are dropped.
  explicit SpoolSink(std::optional<Path> folder) : folder_(std::move(folder)) {}

  // Call it on a thread of the program's. A device's thread that opened the file would, for a moment, take the
  // descriptor that the program's next `open` is due.
  void open_early();

 private:
  void put_frame(Topic topic, std::string_view bytes) override;
  void put_blob(const std::string& name, std::string_view content) override;
  bool is_open() const;
  bool open_file();

  const std::optional<Path> folder_;
  std::mutex mutex_;  // Guards the rest.
  pid_t process_ = 0;
  Path path_;
  int descriptor_ = -1;
  std::pair<dev_t, ino_t> identity_;
};

}  // namespace wg::records
