#include "check/findings.h"

#include <link.h>
#include <unwind.h>

#include "check/python_stack.h"
#include "records/packing.h"
#include "records/spool.h"

namespace wg::check {
namespace {

constexpr size_t kDeepestStack = 40;
constexpr u32 kMostFindings = 1000;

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
records::HostFrame frame_at(u64 address) {
  records::HostFrame frame{.offset = address};
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* state) {
        auto& found = *static_cast<records::HostFrame*>(state);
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

StackId Findings::capture_stack(u64 from) {
  std::vector<u64> calls = calls_on_stack();
  if (from != 0) calls.erase(calls.begin(), std::ranges::find(calls, from));
  const std::string traceback = python_traceback();
  const auto [entry, is_first] = stack_ids_.try_emplace({calls, traceback}, low_word(stacks_.size()));
  if (!is_first) return entry->second;
  static const std::string& own = *new std::string(frame_at(address_of(&kMostFindings)).file);
  std::vector<records::HostFrame>& frames = stacks_.emplace_back();
  for (const u64 call : calls) {
    records::HostFrame frame = frame_at(call);
    if (!frame.file.empty() && frame.file != own) frames.push_back(std::move(frame));
  }
  std::ranges::move(parse_traceback(traceback), std::back_inserter(frames));
  return entry->second;
}

Party Findings::host_party(std::string action, StackId stack) const {
  return {.action = std::move(action), .stack = stacks_[stack]};
}

bool Findings::is_new(FindingKind kind, u64 place, u64 other) {
  return known_.emplace(kind, std::min(place, other), std::max(place, other)).second;
}

void Findings::report(records::Finding finding) {
  if (finding.kind != FindingKind::kIncomplete && ++reported_ > kMostFindings)
    return note_incomplete(text("a process has more than {} findings", kMostFindings),
                           "correct these, and check again");
  finding.command = records::this_command();
  try {
    records::append_packed(records::Topic::kFinding, finding);
  } catch (const Failure& failure) {
    records::stop_process(failure.diagnostic());
  }
}

void Findings::note_incomplete(std::string why, std::string remedy) {
  if (limits_.insert(why).second) report({FindingKind::kIncomplete, std::move(why), std::move(remedy)});
}

void Findings::forget() {
  known_.clear();
  limits_.clear();
  reported_ = 0;
}

}  // namespace wg::check
