// Addresses among a buffer's bytes, named so that two programs that allocate differently can agree on them.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "support/files.h"

namespace wg::records {

// One of the program's allocations.
struct Extent {
  // Memory of the last kind is registered, or shared with other processes, so nobody can tell when the host reads it.
  enum class Kind : u8 { kDevice, kManaged, kPinned, kOtherHost };

  u64 address = 0, size = 0;
  u64 id = 0;  // Later allocations have higher numbers.
  Kind kind = Kind::kDevice;
  u32 rank = 0;  // On the host: how many of this size its thread had made there before.

  bool is_on_host() const { return kind != Kind::kDevice; }
  bool holds(u64 place) const { return place - address < size; }
};

// What was allocated at one moment.
class Allocations {
 public:
  virtual std::optional<Extent> allocation_at(u64 address) const = 0;
  virtual std::vector<Extent> of_size(u64 size) const = 0;

 protected:
  ~Allocations() = default;
};

// A word that points into an allocation, or just past its end.
struct Pointer {
  static constexpr u64 kNoName = ~u64{0};

  u64 at = 0;                // Where it stands in its buffer.
  u64 size = 0, offset = 0;  // The allocation's size, and how far into it the word points.
  // Three ways to tell the allocation from others of its size: by its place from the first, by its place from the
  // last, and by what it holds. An extra allocation or another order spoils some of them, and a wrong pointer all.
  std::array<u64, 3> names{};
};

class PointerFinder {
 public:
  using DigestOf = std::function<u64(const Extent&)>;

  PointerFinder(const Allocations& allocations, DigestOf digest_of)
      : allocations_(allocations), digest_of_(std::move(digest_of)) {}

  // `bytes` stand at `offset` in their buffer, which is a multiple of 8. Where one allocation ends and the next
  // begins, a word is added for each.
  void find(Bytes bytes, u64 offset, std::vector<Pointer>& found);

 private:
  void name_all_of_size(u64 size);

  const Allocations& allocations_;
  DigestOf digest_of_;
  std::map<u64, std::array<u64, 3>> names_;  // By the allocation's id.
};

// The places at which two buffers point at the same thing, under the one way of naming that agrees most often.
std::vector<u64> equal_pointers(const std::vector<Pointer>& a, const std::vector<Pointer>& b);

}  // namespace wg::records
