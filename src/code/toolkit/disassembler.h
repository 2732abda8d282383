// nvdisasm is the decoder.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "code/binary/image.h"
#include "support/cache.h"

namespace wg::toolkit {

constexpr u64 kInstructionBytes = 16;

// Lists bare machine code: one line of text for each instruction, with branch targets counted from the code's start.
class Disassembler {
 public:
  struct Piece {
    std::string_view function;  // For a message; it may be empty.
    Bytes code;
  };

  // Throws Stop if there is no nvdisasm.
  explicit Disassembler(binary::Target target);
  bool operator==(const Disassembler& other) const { return identity_ == other.identity_; }

  // From the disk cache.
  std::optional<std::string> recall(Bytes code) const;
  // Starts nvdisasm once for all the pieces, and caches each. No listing depends on the others. Throws Stop.
  std::vector<std::string> run(std::span<const Piece> pieces) const;

 private:
  std::string key_of(Bytes code) const { return content_key({identity_, as_text(code)}); }

  binary::Target target_;
  Path tool_;
  std::string identity_;
  DiskCache cache_;
};

// One piece, from the cache if it is there. Throws Stop.
std::string disassemble(Bytes code, binary::Target target);

struct ListedInstruction {
  std::string text;      // A label of this section has become its offset.
  std::string function;  // The symbol that starts here, if any: the kernel, or a function that it calls.

  std::vector<u64> targets;  // The offsets of the labels that it names, an indirect branch's among them.
};

struct FunctionSection {
  u32 symbol;  // The function's index in the symbol table.
  std::string_view name;
  u64 size;
};

// A function's section, with all that the cubin says of it. Throws Stop.
std::vector<ListedInstruction> list_function(std::string_view cubin, const FunctionSection& section);
// Fills the cache for many calls of that with one run of nvdisasm. What it cannot list is left to them. Throws Stop.
void prepare_functions(std::string_view cubin, std::vector<FunctionSection> sections);

}  // namespace wg::toolkit
