#include "command/report/host_frames.h"

#include <algorithm>

namespace wg::report {
namespace {

bool mentions(std::string_view words, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return words.find(part) != std::string_view::npos; });
}

bool is_in_framework(std::string_view path) {
  constexpr std::string_view kPackages = "-packages/";
  constexpr auto kFrameworks = std::to_array<std::string_view>({"torch", "triton", "numba", "numba_cuda", "cupy",
                                                                "cupyx", "cupy_backends", "cuda", "pybind11", "pytest",
                                                                "_pytest", "pluggy", "xdist", "execnet", "warpglass"});
  const size_t at = path.rfind(kPackages);
  if (at == std::string_view::npos) return mentions(path, {"/lib/python3", "/warpglass_hooks/", "<frozen "});
  path.remove_prefix(at + kPackages.size());
  return std::ranges::count(kFrameworks, path.substr(0, path.find('/'))) != 0;
}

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

}  // namespace

bool is_own(const toolkit::SourceLine& line) {
  return !line.file.empty() && !line.file.starts_with("/usr/include/") && !is_in_framework(line.file) &&
         !mentions(line.file, {"/targets/x86_64-linux/", "/cuda/include/", "/cuda/bin/../include/", "/nvidia/cu"});
}

bool is_plumbing(const std::string& binary) {
  const std::string name = Path(binary).filename();
  return name.starts_with("libc.so") || name.starts_with("libcuda") || name.starts_with("libstdc++") ||
         is_python_or_framework(binary);
}

void drop_plumbing(std::vector<StackFrame>& stack) {
  // nvcc's stub is called by a host function that has the kernel's name and line.
  const auto stub = std::ranges::find_if(stack.rbegin(), stack.rend(), [](const StackFrame& frame) {
    return mentions(frame.source.function, {"__device_stub_"});
  });
  if (stub != stack.rend() && stack.end() - stub.base() > 1) stack.erase(stack.begin(), stub.base() + 1);
  std::erase_if(stack, is_plumbing_frame);
}

std::vector<StackFrame> placed_stack(const std::vector<records::HostFrame>& frames, HostLines& lines) {
  std::vector<StackFrame> stack;
  for (const records::HostFrame& frame : frames) {
    const toolkit::InlineChain& chain = lines[frame.file][frame.offset];
    if (chain.empty()) stack.push_back({{frame.is_python() ? frame.file : "", frame.line, frame.function}, frame});
    for (const toolkit::SourceLine& line : chain) stack.push_back({line, frame});
  }
  drop_plumbing(stack);
  return stack;
}

std::optional<toolkit::SourceLine> own_line_of(const std::vector<records::HostFrame>& stack) {
  std::map<std::string, std::set<u64>> offsets;
  for (const records::HostFrame& frame : stack) {
    if (!frame.is_python() && !is_plumbing(frame.file)) offsets[frame.file].insert(frame.offset);
  }
  HostLines lines;
  for (const auto& [file, in_file] : offsets) lines[file] = toolkit::host_lines(file, in_file);
  const std::vector<StackFrame> placed = placed_stack(stack, lines);
  const auto own = std::ranges::find_if(placed, is_own, &StackFrame::source);
  return own == placed.end() ? std::nullopt : std::optional(own->source);
}

bool is_made_by_framework(const std::vector<records::HostFrame>& stack) {
  return !stack.empty() && is_python_or_framework(stack.front().file);
}

}  // namespace wg::report
