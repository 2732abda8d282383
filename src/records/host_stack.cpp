#include "records/host_stack.h"

#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <span>

#include "records/python_stack.h"
#include "support/files.h"

namespace wg::records {
namespace {

constexpr size_t kDeepestStack = 40;

// A return address less one, so that it lies in the call.
std::vector<u64> calls_on_stack() {
  std::vector<u64> calls;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* state) {
        auto& found = *static_cast<std::vector<u64>*>(state);
        int is_interrupted = 0;
        const u64 address = _Unwind_GetIPInfo(frame, &is_interrupted);
        found.push_back(address - (is_interrupted != 0 ? 0 : 1));
        return found.size() < kDeepestStack ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &calls);
  return calls;
}

// dladdr would take a lock that a library's constructor holds while it waits for the device.
HostFrame frame_at(u64 address) {
  HostFrame frame{.offset = address};
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* state) {
        auto& found = *static_cast<HostFrame*>(state);
        for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
          if (segment.p_type != PT_LOAD || found.offset - object->dlpi_addr - segment.p_vaddr >= segment.p_memsz)
            continue;
          std::error_code ignored;
          found = {
              std::filesystem::canonical(*object->dlpi_name != '\0' ? object->dlpi_name : "/proc/self/exe", ignored),
              found.offset - object->dlpi_addr};
          return 1;
        }
        return 0;
      },
      &frame);
  return frame;
}

}  // namespace

RawStack this_stack(u64 from) {
  std::vector<u64> calls = calls_on_stack();
  if (from != 0) calls.erase(calls.begin(), std::ranges::find(calls, from));
  return {std::move(calls), python_traceback()};
}

std::vector<HostFrame> frames_of(const RawStack& stack) {
  static const std::string& own = *new std::string(frame_at(address_of(&kDeepestStack)).file);
  std::vector<HostFrame> frames;
  for (const u64 call : stack.calls) {
    HostFrame frame = frame_at(call);
    if (!frame.file.empty() && frame.file != own) frames.push_back(std::move(frame));
  }
  std::ranges::move(parse_traceback(stack.python_traceback), std::back_inserter(frames));
  return frames;
}

}  // namespace wg::records
