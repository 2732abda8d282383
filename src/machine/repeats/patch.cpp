#include "machine/repeats/patch.h"

#include <algorithm>

namespace wg::repeats {
namespace {

constexpr size_t kLines = std::tuple_size_v<Mask>;

bool repeats_its_first_line(const u8* chunk) {
  return std::memcmp(chunk, chunk + kLineBytes, kChunkBytes - kLineBytes) == 0;
}

}  // namespace

Snapshot::Snapshot(const u8* chunk)
    : bytes_(chunk, chunk + (repeats_its_first_line(chunk) ? kLineBytes : kChunkBytes)) {}

Patch::Patch(u64 offset, Snapshot values, const Mask& mask) : offset_(offset), values_(std::move(values)) {
  if (std::ranges::count(mask, ~u64{0}) != kLines) mask_ = std::make_unique<Mask>(mask);
}

bool Patch::is_in(const u8* page) const {
  const u8* chunk = page + offset_;
  if (mask_ == nullptr) {
    return std::memcmp(chunk, values_.line(0), values_.bytes()) == 0 &&
           (values_.bytes() == kChunkBytes || repeats_its_first_line(chunk));
  }
  for (size_t line = 0; line < kLines; ++line) {
    const u8 *found = chunk + line * kLineBytes, *wanted = values_.line(line);
    if (bits_of(line) == 0 || std::memcmp(found, wanted, kLineBytes) == 0) continue;
    for (u64 rest = bits_of(line); rest != 0; rest &= rest - 1) {
      if (found[std::countr_zero(rest)] != wanted[std::countr_zero(rest)]) return false;
    }
  }
  return true;
}

void Patch::write_to(u8* page) const {
  for (size_t line = 0; line < kLines; ++line) {
    u8* to = page + offset_ + line * kLineBytes;
    const u8* from = values_.line(line);
    if (bits_of(line) == ~u64{0}) {
      std::memcpy(to, from, kLineBytes);
      continue;
    }
    for (u64 rest = bits_of(line); rest != 0; rest &= rest - 1)
      to[std::countr_zero(rest)] = from[std::countr_zero(rest)];
  }
}

}  // namespace wg::repeats
