// The global memory that each epoch of a launch found, kept in chunks as they are first reached.
//
// A chunk gets a new version only when it is reached after something has changed it. So weights that every launch reads
// are kept once, and what is never reached is not kept.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "machine/memory/address_space.h"

namespace wg::debug {

constexpr u64 kChunkBytes = 4 * kKiB;

class Inputs {
 public:
  // Whether an address may change with no word to `changed`, as where the host can write it.
  using IsVolatile = std::function<bool(u64 address)>;

  explicit Inputs(IsVolatile is_volatile) : is_volatile_(std::move(is_volatile)) {}

  // Before the access. Returns how many bytes it had to look at.
  u64 reaching(u64 epoch, u64 address, u64 bytes, const u8* data, bool writes);
  void close_epoch();
  // Between epochs.
  void changed(u64 address, u64 bytes);
  void freed(u64 epoch, u64 address, u64 bytes);

  // The chunk that holds an address, as an epoch that reached it found it. Null if none has.
  const u8* as_found(u64 address, u64 epoch) const;
  // The epochs that may have written to that chunk, in order. Of those that are forgotten, the last stays.
  std::span<const u64> writers(u64 address) const;

  // Of versions that a later one has replaced.
  u64 old_bytes() const { return replaced_.size() * kChunkBytes; }
  void forget_before(u64 epoch);

 private:
  static constexpr u64 kChunks = memory::kPageSize / kChunkBytes;
  using Mask = std::array<u64, kChunks / 64>;

  struct Version {
    u64 epoch;
    u8* bytes;  // Null once its memory is freed.
  };
  struct Chunk {
    std::vector<Version> versions;
    std::vector<u64> writers;
  };
  struct Page {
    u64 number = 0;
    Mask current{};  // Their last version is what the open epoch found.
    Mask written{};  // By the open epoch.
    Mask doubted{};  // They will not be current after it.
    bool is_listed = false;
    std::array<Chunk, kChunks> chunks;
  };
  struct Replaced {
    u64 epoch;
    Chunk* chunk;
  };

  Page& page_at(u64 address);
  const Chunk* chunk_at(u64 address) const;
  // Calls `visit(page, word, bits)` for the chunks of a range, in pages that have been reached.
  template <class Visit>
  void for_each_known(u64 address, u64 bytes, Visit visit);
  void keep(Chunk& chunk, u64 epoch, const u8* content);
  u8* take_room();

  IsVolatile is_volatile_;
  std::unordered_map<u64, Page> pages_;
  std::array<Page*, 64> recent_{};  // By the low bits of their numbers.
  std::vector<Page*> listed_;       // Those with written or doubted chunks.
  std::deque<Replaced> replaced_;
  u64 horizon_ = 0;

  std::vector<std::unique_ptr<u8, void (*)(void*)>> slabs_;
  std::vector<u8*> spare_;
};

}  // namespace wg::debug
