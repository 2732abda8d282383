// The text of one module's functions. It is cached on disk for each function, whatever address the module has.
#pragma once

#include <map>

#include "code/toolkit/queued_listing.h"
#include "machine/sm/code.h"

namespace wg::sm {

// Any thread may use it. Its functions throw Stop if nvdisasm is missing or fails.
class Listings {
 public:
  // The arguments are those of a Code, which keeps the first two.
  Listings(std::string_view bytes, std::span<const Function> functions, std::span<const binary::Relocation> relocations,
           binary::Target target);

  // Whether a function's text is at hand. If not, it comes with the process's next run of nvdisasm.
  bool ask_for(size_t index);
  // One line for each instruction, with branch targets counted from the function's start. It lasts as long as this.
  std::string_view lines_of(size_t index);

 private:
  struct Entry {
    std::shared_ptr<toolkit::QueuedListing> listing;  // Of the code with a mark in each relocated operand.
    std::map<u64, u64> addresses;                     // What the marks stand for, by the instruction's number.
    std::string relocated;
  };

  Entry& entry_of(size_t index);
  void ask_for_neighbours(size_t index);

  std::string_view bytes_;
  std::span<const Function> functions_;
  std::multimap<u64, u32> relocation_types_;  // By offset.
  binary::Target target_;

  std::mutex mutex_;  // Guards the rest. It is never held while nvdisasm runs.
  std::shared_ptr<const toolkit::Disassembler> disassembler_;
  std::map<size_t, Entry> entries_;
  u32 runs_ = 0;
};

}  // namespace wg::sm
