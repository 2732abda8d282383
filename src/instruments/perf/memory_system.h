// What all SMs share: the slices of L2, and a DRAM channel behind each.
//
// SMs are replayed a short window at a time, so requests come slightly out of order. Each is therefore booked as of the
// window's start, and served at the later of its turn and its arrival: a queue shows only where there is a backlog.
#pragma once

#include "instruments/perf/coalescer.h"
#include "instruments/perf/sector_cache.h"

namespace wg::perf {

constexpr u32 kLinesPerSlice = 4;  // 512 bytes in a row go to one slice.

struct MemoryCounters {
  u64 read_sectors = 0, read_hits = 0, written_sectors = 0, atomic_sectors = 0, atomic_hits = 0;
  u64 dram_bytes_read = 0, dram_bytes_written = 0;
  double slice_cycles = 0, busiest_slice_cycles = 0, dram_cycles = 0;  // The sums are means over the units.
  double fill_cycles = 0;  // The part of a mean slice's that took sectors in from DRAM, and served no request.
};

class MemorySystem {
 public:
  // It fits two of the host's registers.
  struct Answer {
    Cycle accepted : 48 = 0;  // When its slice took it.
    u32 slice : 11 = 0;
    u8 missed : 4 = 0;  // The sectors that came from DRAM.
    bool is_far : 1 = false;
    Cycle done = 0;  // When the reply is at the SM.
  };

  explicit MemorySystem(const TimedGpu& machine);

  // For the whole chip.
  Arena& arena() { return arena_; }
  void expect(u32 line) const { cache_.expect(line); }

  // The crossbar, L2 and DRAM keep their pace when the SMs' clock drops to a share of its own.
  void set_clock_share(double share);
  void start_launch(Cycle now) { launch_start_ = now; }
  void flush() { cache_.invalidate(); }
  // These two stand for what came before a sample: work that left its lines here, or so much that none is left.
  void keep(std::span<const u32> lines);
  void fill(double written_share);
  // What a copy engine moves passes through L2.
  void copied(u64 address, u64 bytes);
  void start_window(Cycle cycle) { window_ = cycle; }

  // `side` is the partition, 0 or 1, that the SM is attached to.
  Answer read(u32 line, u32 sectors, u32 side, Cycle arrival);
  // For code and constants, which the counters of L2's sectors leave out.
  Answer read_uncounted(u32 line, u32 sectors, u32 side, Cycle arrival);
  void prefetch(u32 line, Cycle arrival);
  Answer write(u32 line, const LineRequest& request, u32 side, Cycle arrival);
  Answer update(u32 line, const LineRequest& request, bool adds_floats, bool returns, u32 side, Cycle arrival);

  // Atomics that the recording does not hold keep the line's slice for so long.
  void add_retries(u32 line, double cycles) { take_turn(slices_[home_of(line)].port, cycles, window_); }

  // Books a unit that keeps L2's pace. `cycles` are at the SMs' full clock.
  Cycle take_turn(Server& server, double cycles, Cycle arrival) const {
    return std::max(arrival, server.book(window_, cycles * clock_share_));
  }
  static u64 capacity_in_lines(const TimedGpu& machine);
  Cycle hit_latency() const { return hit_latency_; }
  // Of an atomic or a poll, which go to the line's own partition.
  Cycle round_trip() const { return hit_latency_ + far_latency_; }

  // For how long a write that came now might wait to be accepted.
  Cycle write_backlog() const;
  // When DRAM will have done all that it was asked.
  Cycle idle_at() const;
  // Since it was last asked.
  MemoryCounters take_counters();

 private:
  struct OpenRow {
    u32 row = ~0U, used_at = 0;
  };
  struct Slice {
    Server port, dram;
    Cycle distance = 0;
    u32 latest_update = ~0U;
    u32 writes_in_a_row = ~0U >> 1;
  };

  struct Place {
    u32 slice;
    bool is_far;
  };

  u32 home_of(u32 line) const;
  Place route(u32 line, u32 side) const;
  Slice& near_slice(Place place);
  SectorCache::Line& find(SectorCache::Set& set, u32 line);
  Cycle dram_latency_of(u32 line) const;
  Cycle fetch(u32 line, u32 home, SectorCache::Line& state, u32 sectors, Cycle accepted);
  void mark_dirty(SectorCache::Set& set, SectorCache::Line& state, u32 sectors);
  void write_back(u32 line, SectorCache::Line& state);
  OpenRow& bank_of(u32 line);
  Cycle use_dram(u32 line, u32 home, u32 sectors, bool writes, Cycle arrival);

  const TimedGpu& machine_;
  Arena arena_;
  SectorCache cache_{arena_};
  std::vector<Slice> slices_;
  std::vector<OpenRow> open_rows_;
  double read_burst_ = 0, write_burst_ = 0, activation_ = 0;
  double clock_share_ = 1;
  Cycle hit_latency_ = 0, far_latency_ = 0, dram_latency_ = 0, refresh_cycles_;
  Cycle launch_start_ = 0, window_ = 0, written_back_at_ = 0, last_written_back_at_ = 0;
  MemoryCounters counters_;
};

// A line's number in the caches.
constexpr u32 line_number(u64 line) { return low_word(line) ^ high_word(line) << 24; }

}  // namespace wg::perf
