#include "differential/module.h"

#include <algorithm>

#include "code/toolkit/assembler.h"
#include "support/diagnostic.h"

namespace wg::differential {
namespace {

constexpr size_t kKernelsPerModule = 300;

std::string constant_table() {
  std::vector<std::string> entries;
  for (u64 i = 1; i <= 64; ++i) entries.push_back(text("{:#x}", scramble(i)));
  return text(".const .align 8 .b64 table[64] = {{{}}};\n", joined(entries, ", "));
}

// ptxas gives only the number of a line.
std::string with_quotes(std::string_view log, std::string_view ptx) {
  const std::vector<std::string_view> lines = split(ptx, '\n');
  std::vector<std::string> messages;
  for (const std::string_view message : split(log, '\n')) {
    messages.emplace_back(message);
    const size_t start = message.find("line ");
    if (start == std::string_view::npos) continue;
    const auto number = parse_unsigned(message.substr(start + 5, message.find(';') - start - 5));
    if (number && *number - 1 < lines.size()) messages.back() += lines[*number - 1];
  }
  return joined(messages, "\n");
}

}  // namespace

std::string Compiler::compile(std::span<const Kernel> kernels) const {
  using Scope = binary::Target::Scope;
  const binary::Target target{sm, sm >= 90 ? Scope::kExact : Scope::kPortable};
  std::string ptx = text(".version 9.0\n.target sm_{}\n.address_size 64\n{}", target.number(), constant_table());
  for (const Kernel& kernel : kernels) ptx += kernel.ptx;
  toolkit::Assembled assembled = toolkit::assemble(ptx, target, {text("-O{}", optimisation)});
  if (assembled.cubin.empty()) {
    throw BadInput({"ptxas rejects a kernel", with_quotes(assembled.log, ptx), "correct its pattern"});
  }
  return std::move(assembled.cubin);
}

std::vector<std::span<const Kernel>> in_modules(std::span<const Kernel> kernels) {
  std::vector<std::span<const Kernel>> modules;
  for (size_t first = 0; first < kernels.size(); first += kKernelsPerModule) {
    modules.push_back(kernels.subspan(first, std::min(kKernelsPerModule, kernels.size() - first)));
  }
  return modules;
}

}  // namespace wg::differential
