#include "instruments/perf/memory_system.h"

namespace wg::perf {
namespace {

constexpr u32 kBurstBytes = 64, kRowBytes = kLinesPerSlice * kLineBytes, kBanksPerChannel = 64;
constexpr u32 kRowOpenCycles = 256;  // A controller closes a row that nothing in its queue wants.
constexpr u32 kWriteBatch = 32;
constexpr double kDistanceSpread = 0.2;  // Of L2's latency, from the nearest slice of a partition to the farthest.
constexpr double kDramSpread = 1;        // Of what DRAM adds, from the quickest read to the slowest.
constexpr double kFillTicks = 1.0 / 3;   // Of a slice, for taking a sector in from DRAM.
// JEDEC's tRFC is about a fifteenth of tREFI.
constexpr double kRefreshNanoseconds = 260;
constexpr Cycle kRefreshPeriods = 15;
// A write waits for the line that it displaces when DRAM is further behind than this.
constexpr Cycle kWriteBackSlack = 512;

constexpr u32 whole_bursts(u32 sectors) { return sectors | (sectors & 0b0101) << 1 | (sectors & 0b1010) >> 1; }

}  // namespace

MemorySystem::MemorySystem(const TimedGpu& machine)
    : machine_(machine),
      slices_(whole_cycles(machine.figures.l2_slices) & ~u64{1}),
      open_rows_(std::bit_ceil(slices_.size() * kBanksPerChannel)),
      refresh_cycles_(whole_cycles(kRefreshNanoseconds * machine.cycles_per_ns()) + 1) {
  cache_.reset(capacity_in_lines(machine) * kLineBytes);
  set_clock_share(1);
}

// With two partitions, the half of the lines that an SM finds far away take room in both.
u64 MemorySystem::capacity_in_lines(const TimedGpu& machine) {
  return machine.gpu.l2_kib * kKiB * 2 / (machine.figures.l2_far_cycles != 0 ? 3 : 2) / kLineBytes;
}

void MemorySystem::set_clock_share(double share) {
  const gpus::TimingFigures& figures = machine_.figures;
  clock_share_ = share;
  hit_latency_ = whole_cycles(figures.l2_latency_cycles * share);
  far_latency_ = whole_cycles(figures.l2_far_cycles * share);
  dram_latency_ = whole_cycles(figures.dram_latency_cycles * share);
  const size_t half = slices_.size() / 2;
  for (size_t i = 0; i < slices_.size(); ++i) {
    const double position = (static_cast<double>(i % half) + 0.5) / static_cast<double>(half) - 0.5;
    slices_[i].distance = whole_cycles(figures.l2_latency_cycles * share * (1 + kDistanceSpread * position));
  }

  // DRAM's shares are measured on whole streams, in which each row is opened once. A write among reads also pays for
  // turning the bus round.
  const double at_peak =
      kBurstBytes * static_cast<double>(slices_.size()) / machine_.gpu.dram_bytes_per_ns() * machine_.cycles_per_ns();
  constexpr double kBursts = double{kRowBytes} / kBurstBytes;
  activation_ =
      std::max(at_peak / figures.dram_random_share - at_peak / figures.dram_read_share, 0.0) * kBursts / (kBursts - 1);
  read_burst_ = std::max(at_peak / figures.dram_read_share - activation_ / kBursts, at_peak / 2);
  write_burst_ = std::max(at_peak * (2 / figures.dram_copy_share - 1 / figures.dram_read_share) - activation_ / kBursts,
                          read_burst_);
}

// Neighbouring pieces go round the slices, alternating between the partitions, and each lap starts somewhere else.
u32 MemorySystem::home_of(u32 line) const {
  const auto count = static_cast<u32>(slices_.size());
  const u32 piece = line / kLinesPerSlice, lap = piece / count;
  const u32 turn = piece - lap * count + low_word((u64{low_word(scramble(lap))} * count) >> 32);
  const u32 index = turn < count ? turn : turn - count;
  return index / 2 + (index % 2) * (count / 2);
}

MemorySystem::Place MemorySystem::route(u32 line, u32 side) const {
  const u32 home = home_of(line);
  return {.slice = home, .is_far = far_latency_ != 0 && u32{home >= slices_.size() / 2} != side};
}

// A request for the far partition passes through that slice's twin in the near one, which keeps a copy of what is read.
MemorySystem::Slice& MemorySystem::near_slice(Place place) {
  return slices_[place.is_far ? slices_.size() - 1 - place.slice : place.slice];
}

MemorySystem::OpenRow& MemorySystem::bank_of(u32 line) {
  return open_rows_[scramble(line / kLinesPerSlice) & (open_rows_.size() - 1)];
}

Cycle MemorySystem::use_dram(u32 line, u32 home, u32 sectors, bool writes, Cycle arrival) {
  const u32 row = line / kLinesPerSlice;
  const OpenRow open = std::exchange(bank_of(line), {row, low_word(std::max(window_, slices_[home].dram.free()))});
  const bool opens = open.row != row || (open.used_at + kRowOpenCycles - low_word(window_)) >> 31 != 0;
  u32& in_a_row = slices_[home].writes_in_a_row;
  in_a_row = writes ? std::min(in_a_row, kWriteBatch) + 1 : 0;
  const double cycles =
      count_sectors(whole_bursts(sectors)) / 2.0 * (writes && in_a_row <= kWriteBatch ? write_burst_ : read_burst_) +
      (opens ? activation_ : 0);
  (writes ? counters_.dram_bytes_written : counters_.dram_bytes_read) += count_sectors(sectors) * kSectorBytes;
  const Cycle turn = take_turn(slices_[home].dram, cycles, arrival);
  // The time that refresh takes is already out of the bandwidth. Here it only delays. Every launch meets it in the
  // same phase, or a prediction would depend on how long the launches before it took.
  const Cycle into_refresh = (turn - launch_start_ + scramble(home) % 65536) % (refresh_cycles_ * kRefreshPeriods);
  return turn + (into_refresh < refresh_cycles_ ? refresh_cycles_ - into_refresh : 0);
}

// A sector that was written only in part is read first. A lone one has lost its row by the time that it is written.
void MemorySystem::write_back(u32 line, SectorCache::Line& state) {
  if (state.dirty == 0) return;
  const u32 home = home_of(line);
  if (const u32 partial = state.dirty & ~state.valid; partial != 0) {
    use_dram(line, home, partial, false, window_);
    if (count_sectors(partial) == 1) bank_of(line) = {};
  }
  use_dram(line, home, state.dirty, true, window_);
  written_back_at_ = slices_[home].dram.free();
  last_written_back_at_ = std::max(last_written_back_at_, written_back_at_);
  state.valid |= std::exchange(state.dirty, 0);
}

SectorCache::Line& MemorySystem::find(SectorCache::Set& set, u32 line) {
  written_back_at_ = 0;
  return SectorCache::touch(set, line, [&](u32 evicted, SectorCache::Line& state) { write_back(evicted, state); });
}

// At most three quarters of a set are dirty. Beyond that, its oldest dirty line is cleaned.
void MemorySystem::mark_dirty(SectorCache::Set& set, SectorCache::Line& state, u32 sectors) {
  const bool was_dirty = state.dirty != 0;
  state.dirty = static_cast<u8>(state.dirty | sectors);
  if (was_dirty) return;
  u32 dirty = 0;
  for (u32 rank = 0; rank < SectorCache::kWays; ++rank) {
    dirty += set.at_rank(rank).dirty != 0 ? 1 : 0;
    if (dirty > SectorCache::kWays * 3 / 4) return write_back(set.tags[set.way_at(rank)], set.at_rank(rank));
  }
}

// It depends on where the row is and on what its bank last did, which look like chance from here.
Cycle MemorySystem::dram_latency_of(u32 line) const {
  const double chance = static_cast<double>(scramble(line) % 256) / 255 - 0.5;
  return whole_cycles(static_cast<double>(dram_latency_) * (1 + kDramSpread * chance));
}

// Returns when the sectors are in their slice.
[[gnu::always_inline]] inline Cycle MemorySystem::fetch(u32 line, u32 home, SectorCache::Line& state, u32 sectors,
                                                        Cycle accepted) {
  if (const u32 missed = sectors & ~state.valid; missed != 0) {
    const u32 fetched = whole_bursts(missed) & ~state.valid;
    const double filling = count_sectors(whole_bursts(fetched)) * kFillTicks * machine_.figures.l2_read_cycles;
    take_turn(slices_[home].port, filling, window_);
    counters_.fill_cycles += filling / static_cast<double>(slices_.size());
    state.fill(fetched, window_, use_dram(line, home, fetched, false, accepted) + dram_latency_of(line));
  }
  return std::max(accepted, state.ready_for(sectors, window_));
}

// A slice takes one request a tick and gives two sectors.
MemorySystem::Answer MemorySystem::read_uncounted(u32 line, u32 sectors, u32 side, Cycle arrival) {
  const Place place = route(line, side);
  SectorCache::Line& state = find(cache_.set_of(line), line);
  const double cycles = machine_.figures.l2_read_cycles * (count_sectors(sectors) > 2 ? 2 : 1);
  Slice& near = near_slice(place);
  near.latest_update = ~0U;
  Cycle accepted = take_turn(near.port, cycles, arrival);
  const bool goes_far = place.is_far && (sectors & ~state.copied) != 0;
  if (goes_far) {
    accepted = take_turn(slices_[place.slice].port, cycles, accepted);
    state.copied |= sectors;
  }
  const auto missed = static_cast<u8>(sectors & ~state.valid);
  const Cycle present = fetch(line, place.slice, state, sectors, accepted);
  return {accepted, place.slice, missed, goes_far, present + near.distance + (goes_far ? far_latency_ : 0)};
}

MemorySystem::Answer MemorySystem::read(u32 line, u32 sectors, u32 side, Cycle arrival) {
  const Answer answer = read_uncounted(line, sectors, side, arrival);
  counters_.read_sectors += count_sectors(sectors);
  counters_.read_hits += count_sectors(sectors & ~answer.missed);
  return answer;
}

void MemorySystem::prefetch(u32 line, Cycle arrival) {
  fetch(line, home_of(line), find(cache_.set_of(line), line), low_word(low_mask(kSectorsPerLine)), arrival);
}

// A write is a flit for each sector, and one for the byte mask of a partial one. It takes two ticks at least.
MemorySystem::Answer MemorySystem::write(u32 line, const LineRequest& request, u32 side, Cycle arrival) {
  const Place place = route(line, side);
  SectorCache::Set& set = cache_.set_of(line);
  SectorCache::Line& state = find(set, line);
  const u32 sectors = request.sectors, partial = sectors & ~request.whole;
  state.valid |= request.whole;
  state.copied = place.is_far ? state.copied | request.whole : state.copied & ~sectors;
  for (const unsigned sector : SetBits(partial & ~state.valid)) {
    state.bytes_written[sector] += request.partial_bytes;
    state.valid |= static_cast<u8>(u32{state.bytes_written[sector] >= kSectorBytes} << sector);
  }
  mark_dirty(set, state, sectors);
  const u32 flits = std::max(count_sectors(sectors) + u32{partial != 0}, 2U);
  Slice& home = slices_[place.slice];
  const Cycle turn = take_turn(home.port, flits * machine_.figures.l2_write_cycles, arrival);
  const Cycle accepted = std::max(turn + kWriteBackSlack, written_back_at_) - kWriteBackSlack;
  counters_.written_sectors += count_sectors(sectors);
  return {accepted, place.slice, 0, place.is_far, accepted + home.distance + (place.is_far ? far_latency_ : 0)};
}

// The slice's own unit updates a sector at a time. A float's sum must be finished before the next one to its word.
MemorySystem::Answer MemorySystem::update(u32 line, const LineRequest& request, bool adds_floats, bool returns,
                                          u32 side, Cycle arrival) {
  const gpus::TimingFigures& figures = machine_.figures;
  const Place place = route(line, side);
  SectorCache::Set& set = cache_.set_of(line);
  SectorCache::Line& state = find(set, line);
  Slice& home = slices_[place.slice];
  const u32 sectors = count_sectors(request.sectors), whole = count_sectors(request.whole), packets = request.packets;
  double cycles =
      whole * figures.l2_read_cycles + (packets - whole + (returns ? sectors - 1 : 0)) * figures.atomic_cycles;
  const bool follows_itself = home.latest_update == line || packets > sectors;
  home.latest_update = line;
  if (adds_floats && follows_itself)
    cycles = std::max(cycles, static_cast<double>(divide_up(packets, sectors)) * figures.atomic_float_cycles);
  if (place.is_far) arrival = take_turn(near_slice(place).port, packets * figures.atomic_forward_cycles, arrival);
  const Cycle accepted = take_turn(home.port, cycles, arrival);
  const auto missed = static_cast<u8>(request.sectors & ~state.valid);
  const Cycle present = fetch(line, place.slice, state, request.sectors, accepted);
  state.copied &= ~request.sectors;
  mark_dirty(set, state, request.sectors);
  counters_.atomic_sectors += sectors;
  counters_.atomic_hits += count_sectors(request.sectors & ~missed);
  const Cycle done = present + whole_cycles(cycles) + home.distance + (place.is_far ? far_latency_ : 0);
  return {accepted, place.slice, missed, place.is_far, done};
}

// By the next launch, what was dirty has had time to reach DRAM.
void MemorySystem::copied(u64 address, u64 bytes) {
  const u64 end = divide_up(address + bytes, kLineBytes), capacity = machine_.gpu.l2_kib * kKiB / kLineBytes;
  for (u64 line = std::max(address / kLineBytes, end - std::min(end, capacity)); line < end; ++line) {
    cache_.touch(line_number(line & LineRequest::kLineMask)) = {.valid = 0b1111};
  }
}

void MemorySystem::keep(std::span<const u32> lines) {
  constexpr size_t kAhead = 12;
  for (size_t index = 0; index < lines.size(); ++index) {
    if (index + kAhead < lines.size()) expect(lines[index + kAhead]);
    cache_.touch(lines[index]) = {.valid = 0b1111, .copied = 0b1111};
  }
}

void MemorySystem::fill(double written_share) {
  constexpr u64 kOtherLines = u64{0xc0} << 32;
  const u64 written = whole_cycles(std::min(written_share, 0.75) * 256);
  for (u64 line = 0; line < cache_.lines(); ++line) {
    const bool is_dirty = scramble(line) % 256 < written;
    cache_.touch(line_number(kOtherLines + line)) = {.valid = 0b1111, .dirty = static_cast<u8>(is_dirty ? 0b1111 : 0)};
  }
}

Cycle MemorySystem::write_backlog() const {
  Cycle latest = std::max(window_ + kWriteBackSlack, last_written_back_at_) - kWriteBackSlack;
  for (const Slice& slice : slices_) latest = std::max(latest, slice.port.free());
  return latest - window_;
}

Cycle MemorySystem::idle_at() const {
  Cycle latest = 0;
  for (const Slice& slice : slices_) latest = std::max(latest, slice.dram.free());
  return latest;
}

MemoryCounters MemorySystem::take_counters() {
  const auto count = static_cast<double>(slices_.size());
  for (Slice& slice : slices_) {
    const double busy = slice.port.take_busy();
    counters_.slice_cycles += busy / count;
    counters_.busiest_slice_cycles = std::max(counters_.busiest_slice_cycles, busy);
    counters_.dram_cycles += slice.dram.take_busy() / count;
  }
  return std::exchange(counters_, {});
}

}  // namespace wg::perf
