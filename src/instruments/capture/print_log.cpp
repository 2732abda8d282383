#include "instruments/capture/print_log.h"

namespace wg::capture {

void PrintLog::add(Dim3 block, u32 thread, std::string_view message, u64 flushes) {
  u64& digest = digests_[{block.z, block.y, block.x, thread}];
  digest = records::digest_of(as_bytes(message), digest);
  printout_.text += message;
  printout_.flushes = flushes;
}

std::optional<records::Printout> PrintLog::take(const records::Request& request, std::string_view kernel) {
  if (printout_.text.empty()) return std::nullopt;
  printout_.request = request;
  printout_.kernel = kernel;
  for (const auto& [thread, digest] : digests_)
    printout_.digest_by_thread = scramble(printout_.digest_by_thread) + digest;
  return std::move(printout_);
}

}  // namespace wg::capture
