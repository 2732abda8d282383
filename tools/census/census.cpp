// Decodes every function in some cubins, and counts what the instruction table does not cover.
//
//   census [--executed FILE] CUBIN...
//
// FILE is what WARPGLASS_COVERAGE collected from the tests. With it, the opcodes and modifiers that the cubins use and
// no test executes are listed too. The exit status is 1 if any instruction is refused.
#include <algorithm>
#include <cstdio>
#include <map>
#include <set>

#include "binary/cubin.h"
#include "sm/code.h"
#include "support/diagnostic.h"
#include "support/files.h"

namespace wg {
namespace {

struct Refusals {
  u64 count = 0;
  std::string example;
};

struct Census {
  u64 functions = 0, whole_functions = 0, instructions = 0;
  std::set<std::string> words;  // "LDG" and "LDG.64".
  std::map<std::string, Refusals> refusals;
};

void add_words(const sass::Instruction& instruction, std::set<std::string>& words) {
  words.insert(instruction.opcode);
  for (const std::string& modifier : instruction.modifiers) words.insert(instruction.opcode + "." + modifier);
}

void count(const std::string& path, Census& census) {
  const binary::Cubin cubin{std::string(as_text(MappedFile(path.c_str()).bytes()))};
  std::string image;
  std::vector<sm::Function> functions;
  for (const binary::Section& section : cubin.elf().sections()) {
    if (binary::Cubin::placement(section).space == binary::Placement::Space::kCode)
      functions.push_back(sm::append_function(image, section));
  }
  sm::Code code(0, image, functions, cubin.target(), cubin.content());
  for (const sm::Function& function : functions) {
    bool whole = true;
    for (const sm::Op& op : std::span(code.ops() + code.enter(function.offset).value(), function.size / 16)) {
      add_words(op.detail->instruction, census.words);
      if (op.detail->refusal.empty()) continue;
      Refusals& refusals = census.refusals[op.detail->instruction.opcode + ": " + op.detail->refusal];
      if (refusals.count++ == 0)
        refusals.example = text("{} in {}", op.detail->instruction.text, Path(path).filename().string());
      whole = false;
    }
    ++census.functions;
    census.whole_functions += whole ? 1 : 0;
    census.instructions += function.size / 16;
  }
}

std::string unexecuted(const Census& census, const std::string& path) {
  const MappedFile file(path.c_str());
  std::set<std::string> executed;
  for (const std::string_view form : split(as_text(file.bytes()), '\n')) add_words(sass::parse(form), executed);
  std::vector<std::string> missing;
  std::ranges::set_difference(census.words, executed, std::back_inserter(missing));
  return text("{} of them are executed by no test: {}\n", missing.size(), joined(missing, " "));
}

int run(std::span<const std::string> arguments) {
  const bool has_executed = arguments.size() >= 2 && arguments[0] == "--executed";
  Census census;
  for (const std::string& path : arguments.subspan(has_executed ? 2 : 0)) count(path, census);
  std::string report = text("{} of {} functions ({} instructions) decode whole\n", census.whole_functions,
                            census.functions, census.instructions);
  for (const auto& [reason, refusals] : census.refusals)
    report += text("{:8} {}\n         {}\n", refusals.count, reason, refusals.example);
  report += text("{} opcodes and modifiers are in use\n", census.words.size());
  if (has_executed) report += unexecuted(census, arguments[1]);
  std::ignore = std::fputs(printable(report).c_str(), stdout);
  return census.refusals.empty() ? 0 : 1;
}

}  // namespace
}  // namespace wg

int main(int argc, char** argv) {
  try {
    return wg::run(std::vector<std::string>(argv + 1, argv + argc));
  } catch (const wg::Failure& failure) {
    std::ignore = std::fputs(render(failure.diagnostic()).c_str(), stderr);
    return wg::BadInput::kExitStatus;
  }
}
