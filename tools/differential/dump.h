// The card's whole answers, for finding out why a digest differs: a compressed file for each opcode.
#pragma once

#include <map>

#include "differential/trial.h"
#include "support/files.h"

namespace wg::differential {

class Dump {
 public:
  explicit Dump(Path folder) : folder_(std::move(folder)) {}

  // The buffers as the card left them.
  std::optional<std::string> find(const Kernel& kernel, const Trial& trial);
  void add(const Kernel& kernel, const Trial& trial, const std::string& buffers);
  // Replaces the file of each opcode that was added to.
  void write() const;

 private:
  Path folder_;
  // By seed, the exclusive-or of the buffers before and after. The inputs cancel, and so take no room.
  std::map<std::string, std::map<u64, std::string>> opcodes_;
};

// A line for each of the first `limit` threads that differ, with its inputs and both results.
std::string describe_differences(const Kernel& kernel, const Trial& trial, std::string_view card, std::string_view ours,
                                 unsigned limit);

}  // namespace wg::differential
