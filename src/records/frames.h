// A frame is one packed record. In the spool, each process appends its frames to a file of its own.
#pragma once

#include <functional>

#include "records/bookmark.h"
#include "records/packing.h"
#include "records/topic.h"
#include "support/files.h"

namespace wg::records {

struct Frame {
  template <class Record>
  bool holds() const {
    return topic == Record::kTopic;
  }

  template <class Record>
  Record as() const {
    return Unpacker(bytes).next<Record>();
  }

  u32 process = 0;  // From 0, in the order in which the processes began to use the GPU.
  Topic topic{};
  std::string_view bytes;
};

constexpr std::string_view kFramesExtension = ".frames";

// As a file holds it: with its size, its topic and a checksum.
std::string framed(Topic topic, std::string_view bytes);

// Visits every whole frame, a process at a time. Returns false if some process's file ends in a frame that is damaged
// or cut short.
bool read_frames(const Path& spool, const std::function<void(const Frame&)>& visit);
// The same for those after the bookmark, which moves past them.
bool read_frames(const Path& spool, Bookmark& bookmark, const std::function<void(const Frame&)>& visit);

// What Sink::keep gave this name to. Empty for an empty name, or if it has gone.
std::string read_blob(const Path& spool, const std::string& name);

}  // namespace wg::records
