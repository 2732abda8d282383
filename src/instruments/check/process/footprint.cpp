#include "instruments/check/process/footprint.h"

#include "support/text.h"

namespace wg::check {

std::string QueuedWork::stream_name(bool with_gpu) const {
  std::string name = stream == 0 ? "the default stream" : text("stream {}", stream);
  if (with_gpu || device != 0) name += text(" of GPU {}", device);
  return is_in_graph ? text("a graph's branch on {}", name) : name;
}

Party QueuedWork::party(const Findings& findings, std::string action, const Site* site) const {
  Party made = site != nullptr ? site->place : Party{};
  made.action = std::move(action);
  made.kernel = demangled(kernel_name);
  made.stream = stream_name();
  made.stack = findings.host_party({}, stack).stack;
  return made;
}

}  // namespace wg::check
