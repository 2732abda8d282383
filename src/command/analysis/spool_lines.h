// The source lines of the cubins that a run's processes kept in its spool.
#pragma once

#include "code/debug_info/line_table.h"
#include "records/frames.h"

namespace wg::analysis {

inline debug_info::LineTables lines_in(const Path& spool) {
  return debug_info::LineTables([spool](const std::string& blob) { return records::read_blob(spool, blob); });
}

}  // namespace wg::analysis
