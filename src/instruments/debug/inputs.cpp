#include "instruments/debug/inputs.h"

#include <sys/mman.h>

#include <algorithm>

namespace wg::debug {
namespace {

constexpr u64 kWordBytes = 64 * kChunkBytes;  // What one word of a mask stands for.

// Calls `visit(start, bits)` for each word that a range has chunks in.
template <class Visit>
void for_each_word(u64 address, u64 bytes, Visit visit) {
  const u64 last = address + bytes - 1;
  for (u64 start = round_down(address, kWordBytes); bytes != 0 && start <= last; start += kWordBytes) {
    const u64 first_chunk = (std::max(address, start) - start) / kChunkBytes;
    const u64 last_chunk = std::min(last - start, kWordBytes - 1) / kChunkBytes;
    visit(start, low_mask(low_word(last_chunk + 1)) & ~low_mask(low_word(first_chunk)));
  }
}

size_t word_of(u64 address) { return address % memory::kPageSize / kWordBytes; }

template <class Visit>
void for_each_bit(u64 bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<u64>(std::countr_zero(bits)));
}

}  // namespace

Inputs::Page& Inputs::page_at(u64 address) {
  const u64 number = address >> memory::kPageBits;
  Page*& recent = recent_[number % recent_.size()];
  if (recent == nullptr || recent->number != number) {
    recent = &pages_[number];
    recent->number = number;
  }
  return *recent;
}

const Inputs::Chunk* Inputs::chunk_at(u64 address) const {
  const auto page = pages_.find(address >> memory::kPageBits);
  return page == pages_.end() ? nullptr : &page->second.chunks[address / kChunkBytes % kChunks];
}

template <class Visit>
void Inputs::for_each_known(u64 address, u64 bytes, Visit visit) {
  for_each_word(address, bytes, [&](u64 start, u64 bits) {
    const auto page = pages_.find(start >> memory::kPageBits);
    if (page != pages_.end()) visit(page->second, word_of(start), bits);
  });
}

// Large pages make fresh room several times cheaper to fill.
u8* Inputs::take_room() {
  if (spare_.empty()) {
    auto* const slab = static_cast<u8*>(std::aligned_alloc(memory::kPageSize, memory::kPageSize));
    if (slab == nullptr) throw std::bad_alloc();
    slabs_.emplace_back(slab, std::free);
    madvise(slab, memory::kPageSize, MADV_HUGEPAGE);
    for (u64 index = kChunks; index-- > 0;) spare_.push_back(slab + index * kChunkBytes);
  }
  u8* const room = spare_.back();
  spare_.pop_back();
  return room;
}

void Inputs::keep(Chunk& chunk, u64 epoch, const u8* content) {
  if (!chunk.versions.empty()) {
    const u8* last = chunk.versions.back().bytes;
    if (last != nullptr && std::memcmp(last, content, kChunkBytes) == 0) return;
    replaced_.push_back({epoch, &chunk});
  }
  u8* const room = take_room();
  std::memcpy(room, content, kChunkBytes);
  chunk.versions.push_back({epoch, room});
}

u64 Inputs::reaching(u64 epoch, u64 address, u64 bytes, const u8* data, bool writes) {
  u64 looked_at = 0;
  for_each_word(address, bytes, [&](u64 start, u64 bits) {
    Page& page = page_at(start);
    const size_t word = word_of(start);
    const u64 stale = bits & ~page.current[word], newly_written = writes ? bits & ~page.written[word] : 0;
    if ((stale | newly_written) == 0) return;

    for_each_bit(stale, [&](u64 index) {
      const u64 chunk_start = start + index * kChunkBytes;
      keep(page.chunks[word * 64 + index], epoch, pointer_to<u8>(address_of(data) - address + chunk_start));
      if (is_volatile_(std::max(chunk_start, address))) page.doubted[word] |= u64{1} << index;
      looked_at += kChunkBytes;
    });
    for_each_bit(newly_written, [&](u64 index) {
      std::vector<u64>& writers = page.chunks[word * 64 + index].writers;
      if (writers.size() > 1 && writers[1] < horizon_)
        writers.erase(writers.begin(), std::ranges::lower_bound(writers, horizon_) - 1);
      writers.push_back(epoch);
    });
    page.current[word] |= stale;
    page.written[word] |= newly_written;
    if (!page.is_listed) listed_.push_back(&page);
    page.is_listed = true;
  });
  return looked_at;
}

void Inputs::close_epoch() {
  for (Page* page : listed_) {
    for (size_t word = 0; word < page->current.size(); ++word)
      page->current[word] &= ~(page->written[word] | page->doubted[word]);
    page->written = page->doubted = {};
    page->is_listed = false;
  }
  listed_.clear();
}

void Inputs::changed(u64 address, u64 bytes) {
  for_each_known(address, bytes, [](Page& page, size_t word, u64 bits) { page.current[word] &= ~bits; });
}

void Inputs::freed(u64 epoch, u64 address, u64 bytes) {
  for_each_known(address, bytes, [&](Page& page, size_t word, u64 bits) {
    page.current[word] &= ~bits;
    for_each_bit(bits, [&](u64 index) {
      Chunk& chunk = page.chunks[word * 64 + index];
      if (chunk.versions.empty() || chunk.versions.back().bytes == nullptr) return;
      chunk.versions.push_back({epoch, nullptr});
      replaced_.push_back({epoch, &chunk});
    });
  });
}

const u8* Inputs::as_found(u64 address, u64 epoch) const {
  const Chunk* chunk = chunk_at(address);
  if (chunk == nullptr) return nullptr;
  const auto later = std::ranges::upper_bound(chunk->versions, epoch, {}, &Version::epoch);
  return later == chunk->versions.begin() ? nullptr : std::prev(later)->bytes;
}

std::span<const u64> Inputs::writers(u64 address) const {
  const Chunk* chunk = chunk_at(address);
  return chunk == nullptr ? std::span<const u64>() : chunk->writers;
}

void Inputs::forget_before(u64 epoch) {
  horizon_ = epoch;
  for (; !replaced_.empty() && replaced_.front().epoch <= epoch; replaced_.pop_front()) {
    std::vector<Version>& versions = replaced_.front().chunk->versions;
    if (versions.front().bytes != nullptr) spare_.push_back(versions.front().bytes);
    versions.erase(versions.begin());
  }
}

}  // namespace wg::debug
