// A kernel's machine code: its source lines, its hottest loop, and the PTX that an instruction came from.
#pragma once

#include <memory>

#include "code/binary/cubin.h"
#include "command/compare/run.h"

namespace wg::compare {

struct QuotedLine {
  std::string file, text;  // Empty without line information, or if the file has gone.
  u32 line = 0;
};

struct HotLoop {
  struct Line {
    u64 offset = 0;
    std::string text, opcode;
  };

  bool is_loop = false;  // Otherwise the kernel has none, and this is all of it that ran.
  double share = 0;      // Of the instructions executed.
  std::vector<Line> lines;
  std::map<std::string, u32> mix;  // By opcode.
};

// Indices into two loops' lines, with equal opcodes beside each other.
std::vector<Both<std::optional<size_t>>> side_by_side(const Both<HotLoop>& loops);

class KernelCode {
 public:
  // `files` may hold the PTX that the cubin was made from.
  KernelCode(std::shared_ptr<const binary::Cubin> cubin, std::string kernel, std::vector<std::string> files);
  KernelCode(KernelCode&&) noexcept;
  ~KernelCode();

  // The bytes of the kernel's instructions.
  std::string_view machine_code() const;
  QuotedLine source_of(const records::FlopSite& site) const;
  // These two throw Stop.
  HotLoop hot_loop(const std::vector<u64>& executed) const;
  // Empty if no PTX is found that gives this very machine code.
  std::string ptx_of(const records::FlopSite& site) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace wg::compare
