#include "instruments/check/process/definedness.h"

#include <algorithm>
#include <span>

namespace wg::check {

namespace {

bool are_zero(std::span<const u8> codes) {
  u64 any = 0;
  for (; codes.size() >= sizeof any && any == 0; codes = codes.subspan(sizeof any)) any = load<u64>(codes.data());
  return any == 0 && std::ranges::all_of(codes, [](u8 code) { return code == 0; });
}

}  // namespace

Definedness::Definedness(u64 size, Taint initial) : size_(size) { set(0, size, {initial}); }

// A 255th mark in one allocation is forgotten.
u8 Definedness::code_of(Mark mark) {
  const auto found = std::ranges::find(palette_, mark);
  if (found != palette_.end()) return static_cast<u8>(found - palette_.begin());
  if (palette_.size() == 256) return 0;
  palette_.push_back(mark);
  return static_cast<u8>(palette_.size() - 1);
}

bool Definedness::is_defined(u64 offset, u64 bytes) const {
  for (const u64 end = is_all_defined() ? 0 : std::min(offset + bytes, size_); offset < end;) {
    const Page& page = pages_[offset / kPageBytes];
    const u64 first = offset % kPageBytes, piece = std::min(end - offset, kPageBytes - first);
    if (page.codes == nullptr ? page.uniform != 0 : !are_zero({&page.codes[first], piece})) return false;
    offset += piece;
  }
  return true;
}

Undefined<u32> Definedness::of_word(u64 offset, u32 bytes) const {
  Undefined<u32> word{kDefined, 0};
  for (u64 byte = 0; byte < bytes && !is_all_defined(); ++byte) {
    const Page& page = pages_[(offset + byte) / kPageBytes];
    const Mark mark = palette_[page.codes != nullptr ? page.codes[(offset + byte) % kPageBytes] : page.uniform];
    if (mark.taint == kDefined) continue;
    word.bits |= u32{mark.bits} << (8 * byte);
    if (!is_computed(word.taint) && (word.taint <= kNeverWritten || mark.taint != kNeverWritten))
      word.taint = mark.taint;
  }
  return word;
}

void Definedness::set_word(u64 offset, Undefined<u32> word) {
  if (word.bits == ~0U) return set(offset, sizeof(u32), {word.taint});
  for (; word.bits != 0; word.bits >>= 8, ++offset) {
    if (const auto bits = static_cast<u8>(word.bits); bits != 0) set(offset, 1, {word.taint, bits});
  }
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

void Definedness::set(u64 offset, u64 bytes, Mark mark) {
  if (mark.taint == kDefined && is_all_defined()) return;
  pages_.resize(divide_up(size_, kPageBytes));
  const u8 code = code_of(mark);
  for (const u64 end = std::min(offset + bytes, size_); offset < end;) {
    const u64 piece = std::min(end - offset, kPageBytes - offset % kPageBytes);
    set_in_page(offset / kPageBytes, offset % kPageBytes, piece, code);
    offset += piece;
  }
}

void Definedness::for_each_tainted(u64 offset, u64 bytes, const std::function<void(u64, u64, Mark)>& visit) const {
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

std::vector<Definedness::Stretch> Definedness::stretches(u64 offset, u64 bytes) const {
  std::vector<Stretch> all;
  for_each_tainted(offset, bytes, [&](u64 start, u64 length, Mark mark) { all.push_back({start, length, mark}); });
  return all;
}

}  // namespace wg::check
