// Guesses what L2 holds where no replay follows it: the pages that less than its capacity has passed since.
#pragma once

#include <unordered_map>
#include <vector>

#include "instruments/perf/memory_system.h"

namespace wg::perf {

class RecentPages {
 public:
  explicit RecentPages(const TimedGpu& machine) : capacity_(MemorySystem::capacity_in_lines(machine) * kLineBytes) {}

  static u32 page_of(u32 line) { return line / kLinesPerPage; }

  bool holds(u32 page) const;
  // What a copy leaves there has had time to reach DRAM.
  bool is_clean() const { return is_clean_; }
  // Work that passed `bytes` through L2, starting with these pages.
  void note(const std::vector<u32>& pages, u64 bytes);
  void note_copy(u64 address, u64 bytes);
  void clear();

 private:
  static constexpr u32 kPageBytes = 1 << 20, kLinesPerPage = kPageBytes / kLineBytes;

  u64 capacity_;
  u64 traffic_ = 0;
  bool is_clean_ = true;
  std::unordered_map<u32, u64> used_at_;  // The traffic until each page's latest use.
};

}  // namespace wg::perf
