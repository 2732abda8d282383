#include "instruments/check/process/captured_buffers.h"

#include <malloc.h>
#include <unwind.h>

#include <atomic>
#include <cstdlib>

#include "instruments/check/host/imports.h"
#include "support/text.h"

namespace wg::check {
namespace {

constexpr size_t kMostBuffers = 256;

// `free` clears the addresses that it ends. It runs on any thread, so it takes no lock.
struct Watched {
  std::array<std::atomic<u64>, kMostBuffers> addresses{};
  std::atomic<size_t> count = 0;
};
constinit Watched watched;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

void free_and_note(void* block) {
  const u64 size = block != nullptr ? malloc_usable_size(block) : 0;
  for (std::atomic<u64>& address : std::span(watched.addresses).first(watched.count)) {
    if (address - address_of(block) < size) address = 0;
  }
  free(block);  // NOLINT(cppcoreguidelines-no-malloc)
}

// Of this thread's stack. The unwinder gives each function with the bottom of its locals.
std::optional<CapturedBuffers::Frame> frame_holding(u64 address) {
  struct Search {
    u64 address, function = 0;
    std::optional<CapturedBuffers::Frame> found;
  } search{address};
  const auto visit = [](_Unwind_Context* context, void* state) {
    auto& [wanted, function, found] = *static_cast<Search*>(state);
    const u64 bottom = _Unwind_GetCFA(context);
    if (bottom <= wanted) {
      function = _Unwind_GetRegionStart(context);
      return _URC_NO_REASON;
    }
    if (function != 0) found = {function, bottom};
    return _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(visit, &search);
  return search.found;
}

}  // namespace

void CapturedBuffers::add(u64 address) {
  if (buffers_.size() == kMostBuffers && !buffers_.contains(address)) return;
  if (buffers_.empty()) redirect_imports({{{"free", reinterpret_cast<u64>(&free_and_note)}}}, Pointers::kKept);
  Buffer& buffer = buffers_.try_emplace(address, Buffer{.watch = buffers_.size()}).first->second;
  buffer = {findings_.capture_stack(), buffer.watch, pthread_self(), frame_holding(address)};
  watched.addresses[buffer.watch] = address;
  watched.count = buffers_.size();
}

void CapturedBuffers::check_launch(const QueuedWork& copy) {
  const auto found = buffers_.find(copy.pageable);
  if (found == buffers_.end()) return;
  const Buffer& buffer = found->second;
  const bool is_freed = watched.addresses[buffer.watch] == 0;
  const bool has_returned =
      buffer.frame && pthread_equal(buffer.thread, pthread_self()) != 0 && frame_holding(copy.pageable) != buffer.frame;
  if (!(is_freed || has_returned) || !findings_.is_new(FindingKind::kUseAfterFree, copy.stack, buffer.captured)) return;
  findings_.report(
      {FindingKind::kUseAfterFree,
       text("a graph copies {} bytes of the host's memory at {:#x}, which {}", copy.width, copy.pageable,
            is_freed ? "has been freed" : "belonged to a function that has returned"),
       "a graph keeps the address and not the bytes, so keep the buffer for as long as the graph is launched",
       {findings_.host_party("the graph is launched", copy.stack),
        findings_.host_party("the copy was put into the graph", buffer.captured)}});
}

}  // namespace wg::check
