#include "differential/listing.h"

#include "code/binary/cubin.h"
#include "code/toolkit/disassembler.h"
#include "machine/sm/code.h"

namespace wg::differential {

std::vector<std::vector<ListedInstruction>> list_module(const Compiler& compiler, std::span<const Kernel> kernels) {
  const binary::Cubin cubin(compiler.compile(kernels));
  std::string bytes;
  std::vector<sm::Function> functions;
  for (const Kernel& kernel : kernels) {
    const Bytes code = cubin.elf().find(".text." + kernel.name)->bytes;
    functions.push_back({kernel.name, bytes.size(), code.size()});
    bytes.append(as_text(code)).resize(round_up(bytes.size() + 1, sm::Code::kAlignment));
  }
  sm::Code code(0, std::move(bytes), functions, cubin.target(), cubin.content());
  for (const sm::Function& function : functions) code.try_to_enter(function.offset);  // One run does them all.

  std::vector<std::vector<ListedInstruction>> listings;
  for (const sm::Function& function : functions) {
    const sm::Op* first = code.ops() + code.enter(function.offset).value();
    listings.emplace_back();
    for (const sm::Op& op : std::span(first, function.size / toolkit::kInstructionBytes)) {
      const sass::Instruction& instruction = op.detail->instruction;
      const bool is_uniform_form = instruction.opcode.starts_with('U') && sm::find_row(instruction.opcode) == nullptr;
      listings.back().push_back(
          {instruction.text, instruction.opcode.substr(is_uniform_form ? 1 : 0), op.detail->refusal});
    }
  }
  return listings;
}

}  // namespace wg::differential
