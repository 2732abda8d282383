// How far a spool has been read, while its processes go on writing.
#pragma once

#include <map>
#include <optional>

#include "support/files.h"
#include "support/text.h"

namespace wg::records {

struct Bookmark {
  // A process's files are named "ID.extension" or "TIME-ID.extension".
  bool covers(const Path& file) const {
    return !process || ("-" + file.stem().string()).ends_with(text("-{}", *process));
  }
  u64& offset_in(const Path& file) { return offsets[file.filename()]; }

  std::optional<u64> process;  // The id of the only one that is read, if any.
  std::map<std::string, u64> offsets;
};

}  // namespace wg::records
