// Every instruction that one warp executed in a stretch, and each branch that it did not take, with what it read and
// wrote.
#pragma once

#include "instruments/debug/replay.h"

namespace wg::debug {

// The registers and predicates among some that Effects lists.
std::vector<wire::Cell> cells_in(std::span<const hooks::RegisterRange> ranges, u32 predicates);

class WarpTrace {
 public:
  struct Entry {
    wire::Moment moment;
    u32 pc = 0, active = 0, lanes = 0;
    u32 first_word = 0;
    u32 choice = 0;  // Where its predicate 0 holds.
  };
  // Memory that an instruction read with no address operand. With no lane, it is for the whole warp.
  struct Indirect {
    std::optional<u32> lane;
    wire::Cell cell;
    std::optional<u64> bits;
  };

  // Recording.
  void before(const Scene& scene, const hooks::Dispatch& dispatch, unsigned warp);
  void after(const hooks::Dispatch& dispatch, unsigned warp);
  void add(const Indirect& read) { indirect_.emplace(entries_.size() - 1, read); }
  // Some of the lines of a tile in shared memory, evenly spread. `rank` is added to each address.
  void add_lines(const Scene& scene, std::span<const u32> lines, size_t count, u32 rank);
  u64 bytes() const { return words_.size() * sizeof(u32) + entries_.size() * sizeof(Entry); }

  // These return null if there is none.
  const Entry* at(const wire::Moment& moment) const;
  const Entry* last_writer(const wire::Cell& cell, u32 lane, const wire::Moment& before) const;

  // Those before one, oldest first.
  std::span<const Entry> up_to(const Entry& entry) const { return {entries_.data(), &entry}; }

  // Of a register or predicate. None if the instruction does not read it, or write it.
  std::optional<u32> read(const Entry& entry, const wire::Cell& cell, u32 lane) const;
  std::optional<u32> written(const Entry& entry, const wire::Cell& cell, u32 lane) const;
  wire::Cell accessed(const Entry& entry, size_t access, u32 lane) const;
  u32 shuffled_from(const Entry& entry, u32 lane) const;
  std::vector<Indirect> indirect(const Entry& entry, u32 lane) const;

 private:
  // An entry's words are its reads, then three for each lane of each access or one for a shuffle's, then its writes.
  struct Layout {
    std::vector<wire::Cell> reads, writes;
    std::vector<u32> access_bytes;
    u32 accesses_start = 0, writes_start = 0;
  };

  const Layout& layout_of(const hooks::Dispatch& dispatch);
  void take(const std::vector<wire::Cell>& cells, const hooks::Dispatch& dispatch, unsigned warp);
  std::optional<u32> find(const std::vector<wire::Cell>& cells, size_t start, const wire::Cell& cell, u32 lane) const;

  std::vector<Entry> entries_;
  std::vector<u32> words_;
  std::unordered_map<u32, Layout> layouts_;
  std::map<wire::Cell, std::vector<u32>> writers_;
  std::multimap<size_t, Indirect> indirect_;
};

}  // namespace wg::debug
