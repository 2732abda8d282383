// Tells which pages of shared memory the process has touched, with no signal and no change to what it sees.
//
// A page that is dropped from the page table keeps its bytes. The next access, by any thread or system call, maps it
// again, and /proc/self/pagemap shows that.
#pragma once

#include <array>

#include "support/runs.h"

namespace wg::check {

constexpr u64 kHostPage = 4 * kKiB;

// A read that faults also maps the pages around it, as far as they are in one mapping with it. Neighbours of
// different colours are separate mappings.
enum class Colour : u8 { kNone, kEven, kOdd };
[[nodiscard]] bool paint(Run pages, Colour colour);

// Only for shared memory: private pages would lose their bytes.
[[nodiscard]] bool forget_touches(Run pages);

// No page has been touched while this stays the same.
u64 page_faults();

// It holds a descriptor, and remembers what it has read, so it serves one look.
class PageMap {
 public:
  PageMap();
  PageMap(const PageMap&) = delete;
  PageMap& operator=(const PageMap&) = delete;
  ~PageMap();

  bool is_touched(u64 page);
  bool has_failed() const { return has_failed_; }

 private:
  int descriptor_;
  bool has_failed_ = false;
  u64 first_ = ~u64{0};  // The number of the page that `entries_` starts with.
  std::array<u64, 512> entries_{};
};

}  // namespace wg::check
