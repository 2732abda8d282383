// Decodes all the machine code in some cubins, programs or libraries, and counts what the instruction table refuses.
//
// A library repeats its instructions many times over, so each distinct one is disassembled and decoded once.
// The exit status is 1 if any instruction is refused.
#include <CLI/CLI.hpp>

#include <algorithm>
#include <deque>
#include <iostream>
#include <map>
#include <set>
#include <unordered_map>

#include "code/binary/cubin.h"
#include "code/binary/device_code.h"
#include "code/binary/libraries.h"
#include "code/toolkit/disassembler.h"
#include "machine/sm/decoder.h"
#include "support/diagnostic.h"
#include "support/files.h"

namespace wg {
namespace {

using toolkit::kInstructionBytes;
using Images = std::vector<binary::Image>;

// An instruction's bits, less those that only tell the scheduler when to issue it.
struct Meaning {
  explicit Meaning(sass::Encoding encoding) : low(encoding.low), high(encoding.high & ~kControlBits) {}
  bool operator==(const Meaning&) const = default;

  static constexpr u64 kControlBits = low_mask(21) << 41;
  u64 low, high;
};

struct MeaningHash {
  size_t operator()(const Meaning& meaning) const noexcept { return scramble(meaning.low + scramble(meaning.high)); }
};

// One instruction of a function.
struct Occurrence {
  sass::Encoding encoding;
  u32 index, function_length;
};

struct Refusals {
  u64 instructions = 0;
  std::string example, function;
};

void add_words(const sass::Instruction& instruction, std::set<std::string>& words) {
  words.insert(instruction.opcode);
  for (const std::string& modifier : instruction.modifiers) words.insert(instruction.opcode + "." + modifier);
}

// Calls `visit(name, code)`.
template <class Visit>
void for_each_function(const Images& images, Visit visit) {
  constexpr std::string_view kPrefix = ".text.";
  for (const binary::Image& image : images) {
    const binary::Cubin cubin(image.unpack());
    for (const binary::Section& section : cubin.elf().sections()) {
      if (binary::Cubin::placement(section).space != binary::Placement::Space::kCode) continue;
      if (section.bytes.size() % kInstructionBytes != 0) throw_corrupt("cubin", "a function is not whole instructions");
      visit(section.name.substr(kPrefix.size()), section.bytes);
    }
  }
}

// The census of one target's code.
class Census {
 public:
  Census(binary::Target target, const Images& images, std::set<std::string>& words) : target_(target), words_(words) {
    for_each_function(images, [&](std::string_view /*name*/, Bytes code) { collect(code); });
    decode_pending();
    if (!refusals_.empty()) for_each_function(images, [&](std::string_view name, Bytes code) { tally(name, code); });
  }

  bool is_whole() const { return refusals_.empty(); }

  std::string report() const {
    std::string lines =
        text("sm_{}: {} of {} functions decode whole ({} instructions, {} distinct)\n", target_.number(),
             functions_ - refused_functions_, functions_, instructions_, verdicts_.size());
    for (const auto& [reason, refusals] : refusals_) {
      lines += text("{:8} {}\n         {}\n         in {:.100}\n", refusals.instructions, reason, refusals.example,
                    demangled(refusals.function));
    }
    return lines;
  }

 private:
  static constexpr size_t kBatchInstructions = 1 << 19;

  void collect(Bytes code) {
    const u32 length = low_word(code.size() / kInstructionBytes);
    ++functions_;
    instructions_ += length;
    for (u32 index = 0; index < length; ++index) {
      const auto encoding = load<sass::Encoding>(&code[index * kInstructionBytes]);
      if (verdicts_.try_emplace(Meaning(encoding), nullptr).second) pending_.push_back({encoding, index, length});
    }
    if (pending_.size() >= kBatchInstructions) decode_pending();
  }

  void decode_pending() {
    if (pending_.empty()) return;
    std::string code(pending_.size() * kInstructionBytes, '\0');
    for (size_t i = 0; i < pending_.size(); ++i) store(&code[i * kInstructionBytes], pending_[i].encoding);
    const std::string listing = toolkit::disassemble(as_bytes(code), target_);
    const std::vector<std::string_view> lines = split(listing, '\n');
    for (size_t i = 0; i < pending_.size(); ++i) decode(pending_[i], lines.at(i), i);
    pending_.clear();
  }

  // Branch targets are printed as if the function had been moved so that this instruction is `printed_index`.
  void decode(const Occurrence& occurrence, std::string_view line, u64 printed_index) {
    sm::OpDetail detail{.instruction = sass::parse(line, occurrence.encoding)};
    sm::decode(detail, {.sm = target_.sm,
                        .pc = occurrence.index,
                        .end = occurrence.function_length,
                        .printed_start = (printed_index - occurrence.index) * kInstructionBytes});
    add_words(detail.instruction, words_);
    if (detail.refusal.empty()) return;
    Refusals& refusals = refusals_[detail.instruction.opcode + ": " + detail.refusal];
    verdicts_.at(Meaning(occurrence.encoding)) = &refusals;
    if (refusals.example.empty()) refusals.example = line;
  }

  void tally(std::string_view name, Bytes code) {
    bool is_refused = false;
    for (size_t offset = 0; offset < code.size(); offset += kInstructionBytes) {
      Refusals* refusals = verdicts_.at(Meaning(load<sass::Encoding>(&code[offset])));
      if (refusals == nullptr) continue;
      if (refusals->instructions++ == 0) refusals->function = name;
      is_refused = true;
    }
    if (is_refused) ++refused_functions_;
  }

  binary::Target target_;
  std::set<std::string>& words_;  // "LDG" and "LDG.64".
  u64 functions_ = 0, refused_functions_ = 0, instructions_ = 0;
  std::unordered_map<Meaning, Refusals*, MeaningHash> verdicts_;  // Null for an instruction that is not refused.
  std::vector<Occurrence> pending_;
  std::map<std::string, Refusals> refusals_;
};

struct Options {
  std::vector<std::string> files;
  std::vector<u32> architectures;
  std::string executed;
};

// The cubins of some files, by target.
class Inputs {
 public:
  explicit Inputs(const Options& options) {
    for (const std::string& path : options.files) add(path, options.architectures);
    if (cubins.empty())
      throw BadInput(
          {"there is nothing to decode", "the files hold no such cubin", "name other files or another --sm"});
  }

  std::map<binary::Target, Images> cubins;

 private:
  void add(const std::string& path, const std::vector<u32>& architectures) {
    const MappedFile& file = files_.emplace_back(path.c_str());
    if (!binary::may_hold_device_code(file.bytes()))
      throw BadInput({text("cannot read {}", path), "it is no cubin, program or library", "name one of those"});
    const binary::DeviceCode code = binary::find_device_code({file.bytes(), true});
    if (binary::is_closed_library(path) || binary::is_closed_library(code.soname)) {
      throw BadInput({text("will not decode {}", path), "NVIDIA's licence forbids disassembling its closed libraries",
                      "leave it out"});
    }
    for (const binary::Module& module : code.modules) {
      for (const binary::Image& image : module.images) {
        const bool is_wanted = architectures.empty() || std::ranges::count(architectures, image.target.sm) != 0;
        if (image.kind == binary::ImageKind::kCubin && is_wanted) cubins[image.target].push_back(image);
      }
    }
  }

  std::deque<MappedFile> files_;  // Images are views into these.
};

std::string unexecuted(const std::set<std::string>& words, const std::string& path) {
  const MappedFile file(path.c_str());
  std::set<std::string> executed;
  for (const std::string_view form : split(as_text(file.bytes()), '\n')) add_words(sass::parse(form), executed);
  std::vector<std::string> missing;
  std::ranges::set_difference(words, executed, std::back_inserter(missing));
  return text("{} of them are executed by no test: {}\n", missing.size(), joined(missing, " "));
}

int run(const Options& options) {
  const Inputs inputs(options);
  std::set<std::string> words;
  bool is_whole = true;
  for (const auto& [target, images] : inputs.cubins) {
    const Census census(target, images, words);
    std::cout << printable(census.report()) << std::flush;
    is_whole = is_whole && census.is_whole();
  }
  std::cout << text("{} opcodes and modifiers are in use\n", words.size());
  if (!options.executed.empty()) std::cout << printable(unexecuted(words, options.executed));
  return is_whole ? 0 : 1;
}

int run(int argc, char** argv) {
  Options options;
  CLI::App app("Lists the instructions in some files that the instruction table refuses.", "census");
  app.add_option("files", options.files, "Cubins, fat binaries, programs or libraries")->required();
  app.add_option("--sm", options.architectures, "Only these architectures, such as 80,90")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--executed", options.executed, "What WARPGLASS_COVERAGE collected: also list what it lacks");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : BadInput::kExitStatus;
  }
  return run(options);
}

}  // namespace
}  // namespace wg

int main(int argc, char** argv) {
  try {
    return wg::run(argc, argv);
  } catch (const wg::Failure& failure) {
    std::cerr << render(failure.diagnostic());
    return wg::BadInput::kExitStatus;
  }
}
