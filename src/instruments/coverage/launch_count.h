// Counts the threads that come to each instruction of one launch.
#pragma once

#include <map>

#include "machine/hooks/operation_watcher.h"
#include "records/sink.h"

namespace wg::coverage {

struct MappedCubin {
  std::string blob;
  std::map<std::string, u32, std::less<>> functions;  // Their places in its CodeMap.
};

// Both must outlive the watcher.
std::unique_ptr<hooks::LaunchWatcher> count_launch(const MappedCubin& cubin, records::Sink& sink);

}  // namespace wg::coverage
