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

constexpr Taint computed(Taint taint) { return taint > kNeverWritten ? taint | kComputed : taint; }

// Which bits of a byte or a word are undefined, and why.
template <class Bits>
struct Undefined {
  Taint taint = kDefined;
  Bits bits = static_cast<Bits>(~0U);

  bool operator==(const Undefined&) const = default;
};
using Mark = Undefined<u8>;

// It costs a byte for each byte of a page that is partly defined, and nothing for the others.
class Definedness {
 public:
  Definedness() = default;
  Definedness(u64 size, Taint initial);

  bool is_all_defined() const { return pages_with_taint_ == 0; }
  bool is_defined(u64 offset, u64 bytes) const;
  // Of up to 4 bytes. The taint is the worst of theirs.
  Undefined<u32> of_word(u64 offset, u32 bytes) const;
  void set(u64 offset, u64 bytes, Mark mark);
  // It leaves the bytes that have no undefined bit as they are.
  void set_word(u64 offset, Undefined<u32> word);

  struct Stretch {
    u64 offset, bytes;
    Mark mark;
  };
  // Those that are not defined.
  void for_each_tainted(u64 offset, u64 bytes, const std::function<void(u64, u64, Mark)>& visit) const;
  std::vector<Stretch> stretches(u64 offset, u64 bytes) const;

 private:
  static constexpr u64 kPageBytes = 64 * kKiB;

  struct Page {
    u8 uniform = 0;  // The code of every byte, if there is no array.
    u32 tainted_bytes = 0;
    std::unique_ptr<u8[]> codes;  // NOLINT(modernize-avoid-c-arrays)
  };

  u8 code_of(Mark mark);
  void set_in_page(u64 index, u64 first, u64 bytes, u8 code);

  u64 size_ = 0, pages_with_taint_ = 0;
  std::vector<Page> pages_;
  std::vector<Mark> palette_{{kDefined}, {kNeverWritten}};  // By code.
};

}  // namespace wg::check
