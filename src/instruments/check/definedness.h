// Which bytes of some memory hold values that nobody defined, and where those values came from.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "support/bits.h"

namespace wg::check {

// 0 for a defined value. Otherwise the number of an origin, above a bit that says whether the value was computed from
// what the origin gave, and not just copied.
using Taint = u16;
constexpr Taint kDefined = 0, kNeverWritten = 1, kComputed = 1;

constexpr bool is_computed(Taint taint) { return taint > kNeverWritten && (taint & kComputed) != 0; }

// It costs a byte for each byte of a page that is partly defined, and nothing for the others.
class Definedness {
 public:
  Definedness() = default;
  Definedness(u64 size, Taint initial);

  bool is_all_defined() const { return pages_with_taint_ == 0; }
  // Of up to 4 bytes. A word that is partly defined counts as defined, as the rest may be padding.
  Taint of_word(u64 offset, u32 bytes) const;
  void set(u64 offset, u64 bytes, Taint taint);
  // Visits each stretch that is not defined.
  void for_each_tainted(u64 offset, u64 bytes, const std::function<void(u64, u64, Taint)>& visit) const;

 private:
  static constexpr u64 kPageBytes = 64 * kKiB;

  struct Page {
    u8 uniform = 0;  // The code of every byte, if there is no array.
    u32 tainted_bytes = 0;
    std::unique_ptr<u8[]> codes;  // NOLINT(modernize-avoid-c-arrays)
  };

  u8 code_of(Taint taint);
  void set_in_page(u64 index, u64 first, u64 bytes, u8 code);

  u64 size_ = 0, pages_with_taint_ = 0;
  std::vector<Page> pages_;
  std::vector<Taint> palette_{kDefined, kNeverWritten};  // By code.
};

}  // namespace wg::check
