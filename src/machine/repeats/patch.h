// Some of the bytes of one small, aligned chunk of device memory, and their values.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "support/bits.h"

namespace wg::repeats {

constexpr u64 kChunkBytes = 4 * kKiB;
constexpr u64 kLineBytes = 64;

// A word for each line of a chunk, with a bit for each byte.
using Mask = std::array<u64, kChunkBytes / kLineBytes>;

// A copy of a chunk. One whose lines are all alike, as after a fill, keeps only the first.
class Snapshot {
 public:
  explicit Snapshot(const u8* chunk);

  const u8* line(size_t index) const { return &bytes_[index * kLineBytes & (bytes_.size() - 1)]; }
  u64 bytes() const { return bytes_.size(); }

 private:
  std::vector<u8> bytes_;
};

class Patch {
 public:
  // `offset` is that of the chunk in its page.
  Patch(u64 offset, Snapshot values, const Mask& mask);

  bool is_in(const u8* page) const;
  // Leaves every other byte alone.
  void write_to(u8* page) const;
  // What it costs the host.
  u64 bytes() const { return sizeof *this + values_.bytes() + (mask_ == nullptr ? 0 : sizeof(Mask)); }

 private:
  u64 bits_of(size_t line) const { return mask_ == nullptr ? ~u64{0} : (*mask_)[line]; }

  u64 offset_;
  Snapshot values_;
  std::unique_ptr<const Mask> mask_;  // Null if it has every byte.
};

}  // namespace wg::repeats
