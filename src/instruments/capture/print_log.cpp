#include "instruments/capture/print_log.h"

#include "records/packing.h"

namespace wg::capture {
namespace {

thread_local PrintLog* calling = nullptr;

}  // namespace

void PrintLog::before_call(const hooks::Dispatch& dispatch) {
  calling = this;
  block_ = dispatch.block();
  warps_ = 0;
  for (const unsigned warp : SetBits(dispatch.warps())) {
    lanes_[warp] = dispatch.executing_lanes(warp);
    if (lanes_[warp] != 0) warps_ |= 1U << warp;
  }
}

void PrintLog::take(std::string_view message, u64 flushes) {
  if (calling == nullptr) return;
  PrintLog& log = *calling;
  u32 thread = 0;
  if (log.warps_ != 0) {
    const unsigned warp = lowest_bit(log.warps_);
    u32& lanes = log.lanes_[warp];
    thread = 32 * warp + lowest_bit(lanes);
    lanes &= lanes - 1;
    if (lanes == 0) log.warps_ &= log.warps_ - 1;
  }
  u64& digest = log.digests_[{log.block_.z, log.block_.y, log.block_.x, thread}];
  digest = records::digest_of({reinterpret_cast<const u8*>(message.data()), message.size()}, digest);
  log.printout_.text += message;
  log.printout_.flushes = flushes;
}

void PrintLog::finish(const records::Request& request, std::string_view kernel) {
  if (calling == this) calling = nullptr;
  if (printout_.text.empty()) return;
  printout_.request = request;
  printout_.kernel = kernel;
  for (const u64 digest : digests_ | std::views::values)
    printout_.digest_by_thread = scramble(printout_.digest_by_thread) + digest;
  records::append_packed(records::Topic::kPrintout, printout_);
}

}  // namespace wg::capture
