#include "code/toolkit/line_helper.h"

#include "code/binary/elf.h"
#include "support/diagnostic.h"
#include "support/process.h"

namespace wg::toolkit {

std::optional<std::string> source_line(std::string_view cubin, const std::string& function, u64 offset) {
  try {
    if (binary::Elf(as_bytes(cubin)).find(".debug_line") == nullptr) return std::nullopt;
    const Path helper = file_holding(reinterpret_cast<const void*>(source_line)).parent_path() / "warpglass-line";
    const ScratchFolder scratch;
    write_file(scratch.path() / "cubin", cubin);
    std::string line = run_tool({helper, scratch.path() / "cubin", function, std::to_string(offset)}).output;
    if (!line.empty()) return line;
  } catch (const Failure&) {  // A fault is still worth reporting without its line.
  }
  return std::nullopt;
}

}  // namespace wg::toolkit
