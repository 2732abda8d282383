#include "instruments/check/definedness.h"

#include <algorithm>
#include <span>

namespace wg::check {

Definedness::Definedness(u64 size, Taint initial) : size_(size) { set(0, size, initial); }

// A 255th origin in one allocation is forgotten.
u8 Definedness::code_of(Taint taint) {
  const auto found = std::ranges::find(palette_, taint);
  if (found != palette_.end()) return static_cast<u8>(found - palette_.begin());
  if (palette_.size() == 256) return 0;
  palette_.push_back(taint);
  return static_cast<u8>(palette_.size() - 1);
}

Taint Definedness::of_word(u64 offset, u32 bytes) const {
  const Page& page = pages_[offset / kPageBytes];
  if (page.codes == nullptr) return palette_[page.uniform];
  const std::span codes(&page.codes[offset % kPageBytes], bytes);
  return codes.front() == 0 || std::ranges::count(codes, 0) != 0 ? kDefined : palette_[std::ranges::max(codes)];
}

void Definedness::set_in_page(u64 index, u64 first, u64 bytes, u8 code) {
  Page& page = pages_[index];
  if (page.codes == nullptr && page.uniform == code) return;
  const u64 length = std::min(kPageBytes, size_ - index * kPageBytes);
  pages_with_taint_ -= page.tainted_bytes != 0 ? 1 : 0;
  if (bytes == length) {
    page = {code, code != 0 ? low_word(length) : 0};
  } else {
    if (page.codes == nullptr) {
      page.codes = std::make_unique_for_overwrite<u8[]>(length);  // NOLINT(modernize-avoid-c-arrays)
      std::fill_n(page.codes.get(), length, page.uniform);
    }
    const std::span codes(&page.codes[first], bytes);
    u32 defined_before = 0;
    for (const u8 old : codes) defined_before += old == 0 ? 1 : 0;
    page.tainted_bytes += code != 0 ? defined_before : defined_before - low_word(bytes);
    std::ranges::fill(codes, code);
    if (page.tainted_bytes == 0) page = {};
  }
  pages_with_taint_ += page.tainted_bytes != 0 ? 1 : 0;
}

void Definedness::set(u64 offset, u64 bytes, Taint taint) {
  if (taint == kDefined && is_all_defined()) return;
  pages_.resize(divide_up(size_, kPageBytes));
  const u8 code = code_of(taint);
  for (const u64 end = std::min(offset + bytes, size_); offset < end;) {
    const u64 piece = std::min(end - offset, kPageBytes - offset % kPageBytes);
    set_in_page(offset / kPageBytes, offset % kPageBytes, piece, code);
    offset += piece;
  }
}

void Definedness::for_each_tainted(u64 offset, u64 bytes, const std::function<void(u64, u64, Taint)>& visit) const {
  if (is_all_defined()) return;
  u64 start = offset;
  u8 current = 0;
  const u64 end = std::min(offset + bytes, size_);
  while (offset < end) {
    const Page& page = pages_[offset / kPageBytes];
    const u8 code = page.codes != nullptr ? page.codes[offset % kPageBytes] : page.uniform;
    if (code != current) {
      if (current != 0) visit(start, offset - start, palette_[current]);
      start = offset;
      current = code;
    }
    offset = page.codes != nullptr ? offset + 1 : std::min(end, round_down(offset, kPageBytes) + kPageBytes);
  }
  if (current != 0) visit(start, end - start, palette_[current]);
}

}  // namespace wg::check
