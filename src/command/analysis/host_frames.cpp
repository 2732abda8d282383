#include "command/analysis/host_frames.h"

#include <algorithm>

#include "code/debug_info/host_lines.h"
#include "support/frameworks.h"

namespace wg::analysis {
namespace {

bool is_python_or_framework(const std::string& binary) {
  const std::string name = Path(binary).filename();
  return is_in_framework(binary) || name.starts_with("python3") || name.starts_with("libpython") ||
         name.starts_with("libffi") || name.starts_with("__triton_launcher") || name.starts_with("cuda_utils.");
}

bool is_plumbing_frame(const StackFrame& frame) {
  if (frame.raw.is_python()) return is_in_framework(frame.raw.file);
  return is_plumbing(frame.raw.file) || frame.source.function == "_start" || is_in_framework(frame.source.file) ||
         mentions(frame.source.file,
                  {".cudafe1.stub.c", "cuda_runtime.h", "crt/device_functions.h", "crt/host_runtime.h"}) ||
         mentions(frame.source.function, {"__device_stub_", "__cudaLaunchKernel", "cudaLaunchKernel<"});
}

// "scale", of "void ns::scale<4>(float*)".
std::string_view plain_name(std::string_view function) {
  constexpr std::string_view kUnnamed = "(anonymous namespace)";
  if (const size_t at = function.substr(0, function.find('<')).find(kUnnamed); at != std::string_view::npos)
    function.remove_prefix(at + kUnnamed.size());
  function = function.substr(0, function.find_first_of("<("));
  return function.substr(function.find_last_of(": ") + 1);
}

}  // namespace

bool is_plumbing(const std::string& binary) {
  const std::string name = Path(binary).filename();
  return name.starts_with("libc.so") || name.starts_with("libcuda") || name.starts_with("libstdc++") ||
         is_python_or_framework(binary);
}

void drop_plumbing(std::vector<StackFrame>& stack) {
  // nvcc's stub is called by a host function that has the kernel's name and line, unless that ended in a jump.
  const auto stub = std::ranges::find_if(stack.rbegin(), stack.rend(), [](const StackFrame& frame) {
    return mentions(frame.source.function, {"__device_stub_"});
  });
  if (stub != stack.rend() && stack.end() - stub.base() > 1) {
    const bool has_caller = mentions(stub->source.function, {plain_name(stub.base()->source.function)});
    stack.erase(stack.begin(), stub.base() + (has_caller ? 1 : 0));
  }
  std::erase_if(stack, is_plumbing_frame);
}

std::vector<StackFrame> placed_stack(const std::vector<records::HostFrame>& frames, HostLines& lines) {
  std::vector<StackFrame> stack;
  for (const records::HostFrame& frame : frames) {
    const debug_info::InlineChain& chain = lines[frame.file][frame.offset];
    if (chain.empty()) stack.push_back({{frame.is_python() ? frame.file : "", frame.line, frame.function}, frame});
    for (const debug_info::SourceLine& line : chain) stack.push_back({line, frame});
  }
  drop_plumbing(stack);
  return stack;
}

std::optional<debug_info::SourceLine> own_line_of(const std::vector<records::HostFrame>& stack) {
  std::map<std::string, std::set<u64>> offsets;
  for (const records::HostFrame& frame : stack) {
    if (!frame.is_python() && !is_plumbing(frame.file)) offsets[frame.file].insert(frame.offset);
  }
  HostLines lines;
  for (const auto& [file, in_file] : offsets) lines[file] = debug_info::host_lines(file, in_file);
  const std::vector<StackFrame> placed = placed_stack(stack, lines);
  const auto own = std::ranges::find_if(placed, debug_info::is_own, &StackFrame::source);
  return own == placed.end() ? std::nullopt : std::optional(own->source);
}

bool is_made_by_framework(const std::vector<records::HostFrame>& stack) {
  return !stack.empty() && is_python_or_framework(stack.front().file);
}

}  // namespace wg::analysis
