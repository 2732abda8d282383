// How the recorder turns a warp's addresses into wavefronts and lines.
#include "instruments/perf/recorder.h"

namespace wg::perf {

using hooks::AccessKind;
using hooks::Space;

AccessPattern& ClusterRecorder::pattern_for(u32 pc) {
  std::optional<u32>& index = program_.line(pc).pattern;
  if (!index) {
    index = low_word(shared_.patterns.size());
    shared_.patterns.emplace_back();
  }
  return shared_.patterns[*index];
}

[[gnu::always_inline]] inline void ClusterRecorder::put_wavefronts(records::InstructionCounts& counts, AccessKind kind,
                                                                   BankUse banks, Route route, Warp& warp) {
  counts.wavefronts += banks.wavefronts;
  counts.ideal_wavefronts += banks.ideal_wavefronts;
  Traffic::Totals& totals = shared_.traffic.of(Route::kShared, kind);
  totals = {totals.requests + 1, totals.units + banks.wavefronts, totals.ideal_units + banks.ideal_wavefronts};
  warp.amend([&](Entry& entry) { entry = {.cycles = banks.wavefronts, .route = route, .kind = kind}; });
}

[[gnu::always_inline]] inline void ClusterRecorder::put_lines(records::InstructionCounts& counts, AccessKind kind,
                                                              const AccessPattern& pattern, Warp& warp) {
  const Coalesced& coalesced = pattern.coalesced;
  ++counts.requests;
  counts.sectors += coalesced.sectors;
  counts.ideal_sectors += coalesced.ideal_sectors;
  Traffic::Totals& totals = shared_.traffic.of(pattern.route, kind);
  totals = {totals.requests + 1, totals.units + coalesced.sectors, totals.ideal_units + coalesced.ideal_sectors};
  if (!warp.is_on) return;
  warp.amend([&](Entry& entry) {
    entry = {
        .cycles = coalesced.cycles, .lines = static_cast<u16>(coalesced.count), .route = pattern.route, .kind = kind};
  });
  for (LineRequest request : coalesced.requests()) {
    request.line = (request.line + pattern.lines_moved) & LineRequest::kLineMask;
    warp.push(request);
  }
}

// Most loads and stores signal nothing, and differ from warp to warp only in where they start. So their lanes need not
// be listed. False if this is no such instruction.
bool ClusterRecorder::record_regular_accesses(const hooks::Dispatch& dispatch, const MicroOp& uop,
                                              std::span<const u32, 32> lanes) {
  const auto [space, kind, bytes] = uop.access;
  const bool is_shared = space == Space::kShared && shared_.launch.cluster.count() == 1;
  const bool is_plain = uop.action == Action::kMemory && !uop.may_poll && !uop.is_strong && uop.matrices == 0;
  if (!is_plain || (!is_shared && space != Space::kGlobal) || dispatch.effects().accesses.size() != 1) return false;
  std::array<u64, 32> firsts;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const std::optional<u64> shape = dispatch.regular_addresses(0, firsts);
  if (!shape) return false;

  const u32 pc = dispatch.pc();
  AccessPattern& pattern = pattern_for(pc);
  records::InstructionCounts& counts = program_.line(pc).counts;
  Warp* const warps = &warp_at(dispatch, 0);
  for (const unsigned index : SetBits(dispatch.warps())) {
    Warp& warp = warps[index];
    const bool is_idle = lanes[index] == 0;
    if (is_idle || !warp.claims.empty() ||
        !pattern.matches(*shape, firsts[index], lanes[index], is_shared ? 4 : kLineBytes)) {
      record(dispatch, uop, index, lanes[index]);
      if (!is_idle) pattern.take_shape(*shape, firsts[index]);
      continue;
    }
    if (kind != AccessKind::kLoad) warp.end_polling(lanes[index]);
    warp.begin_entry(pc, shared_.warp_budget);
    is_shared ? put_wavefronts(counts, kind, pattern.banks, Route::kShared, warp)
              : put_lines(counts, kind, pattern, warp);
  }
  return true;
}

void ClusterRecorder::access_memory(const hooks::Dispatch& dispatch, const MicroOp& uop, unsigned index, u32 lanes) {
  Warp& warp = warp_at(dispatch, index);
  if (uop.action == Action::kAsyncCopy) {
    return copy_to_shared(dispatch, uop, index, lanes & dispatch.source_predicate(0, index));
  }
  // The lanes of a generic access could differ in their space. The first decides.
  const u64 first = addresses_[lowest_bit(lanes)];
  const Space space = uop.access.space == Space::kGeneric ? dispatch.space_of(first) : uop.access.space;
  if (space == Space::kShared) {
    access_shared(dispatch, uop, lanes, warp);
    const bool may_signal = uop.is_retried || (!warp.claims.empty() && uop.access.kind != AccessKind::kLoad);
    if (may_signal && warp.is_on) signal_through_memory(uop, false, lanes, warp);
  } else {
    access_lines(dispatch, uop, space == Space::kLocal ? Route::kLocal : Route::kGlobal, lanes, warp);
    const bool may_signal = uop.is_strong || (!warp.claims.empty() && uop.access.kind != AccessKind::kLoad);
    if (may_signal && space != Space::kLocal && warp.is_on) signal_through_memory(uop, true, lanes, warp);
  }
}

void ClusterRecorder::copy_to_shared(const hooks::Dispatch& dispatch, const MicroOp& uop, unsigned index, u32 lanes) {
  if (lanes == 0) return;
  Warp& warp = warp_at(dispatch, index);
  access_lines(dispatch, uop, Route::kGlobal, lanes, warp);
  if (!warp.is_on) return;
  LaneAddresses places;
  dispatch.addresses(index, 0, places);
  const u32 requests = uop.bypasses_l1 ? count_copy_requests(addresses_, places, lanes) : 0;
  const u64 place = places[lowest_bit(lanes)] + 1;  // So that 0 is none.
  const auto back = static_cast<size_t>(std::ranges::find(warp.copied_to, place) - warp.copied_to.begin());
  std::shift_right(warp.copied_to.begin(), warp.copied_to.end(), 1);
  warp.copied_to.front() = place;
  warp.amend([&](Entry& entry) {
    entry.cycles = std::max<u32>(entry.cycles, requests);
    entry.overwrites = (back < kRecentCopies ? back + 1 : 0) & 15;
  });
}

void ClusterRecorder::access_shared(const hooks::Dispatch& dispatch, const MicroOp& uop, u32 lanes, Warp& warp) {
  const auto [space, kind, bytes] = uop.access;
  if (uop.matrices != 0) lanes = low_word(low_mask(8 * uop.matrices));  // Eight lanes name each matrix's rows.
  AccessPattern& pattern = pattern_for(dispatch.pc());
  if (!pattern.matches(addresses_, lanes, Route::kShared, 4)) {
    const bool loads = kind == AccessKind::kLoad && uop.matrices == 0;
    pattern.banks = use_banks(addresses_, lanes, bytes,
                              loads              ? BankAccess::kLoad
                              : uop.merges_lanes ? BankAccess::kStore
                                                 : BankAccess::kSerial);
  }
  const bool is_remote =
      shared_.launch.cluster.count() > 1 && field(addresses_[lowest_bit(lanes)], 31, 24) != dispatch.rank();
  put_wavefronts(program_.line(dispatch.pc()).counts, kind, pattern.banks,
                 is_remote ? Route::kRemoteShared : Route::kShared, warp);
}

void ClusterRecorder::access_lines(const hooks::Dispatch& dispatch, const MicroOp& uop, Route route, u32 lanes,
                                   Warp& warp) {
  AccessPattern& pattern = pattern_for(dispatch.pc());
  if (route == Route::kLocal) {
    if (!pattern.matches(addresses_, lanes, route, 4))
      coalesce_local(addresses_, lanes, uop.access.bytes, pattern.coalesced);
    pattern.lines_moved = (addresses_[lowest_bit(lanes)] - pattern.first_base) / 4;
  } else if (!pattern.matches(addresses_, lanes, route, kLineBytes)) {
    coalesce(addresses_, lanes, uop.access.bytes, pattern.coalesced);
  }
  put_lines(program_.line(dispatch.pc()).counts, uop.access.kind, pattern, warp);
}

void ClusterRecorder::reached(const hooks::Dispatch& dispatch, const hooks::Reach& reach) {
  Warp& warp = warp_at(dispatch, reach.thread / gpus::kWarpSize);
  if (reach.space != Space::kGlobal || reach.bytes == 0) return;
  const u64 address = reach.address, bytes = reach.bytes;
  const bool is_bulk = program_.uop(dispatch.pc()).action == Action::kBulkCopy;
  if (is_bulk)
    (reach.kind == AccessKind::kLoad ? shared_.traffic.bulk_bytes_read : shared_.traffic.bulk_bytes_written) += bytes;
  if (!warp.is_on) return;
  std::vector<u64>& words = warp.recording->words;
  warp.amend([&](Entry& entry) {
    entry.route = Route::kGlobal;
    entry.kind = reach.kind;
    // Lines come before gate uses, so none can be added once there are any of those.

    for (u64 at = address; at < address + bytes && entry.gates == 0 && entry.lines < 0xffff;) {
      const u64 line = at / kLineBytes, end = std::min(address + bytes, (line + 1) * kLineBytes);
      const u64 sectors = low_mask(low_word(divide_up(end - line * kLineBytes, kSectorBytes))) &
                          ~low_mask(at % kLineBytes / kSectorBytes);
      // The texels of a warp share few lines. The rows of a bulk copy can share only the latest.
      const size_t first = is_bulk && entry.lines != 0 ? words.size() - 1 : warp.entry + 1;
      size_t known = words.size();
      while (known > first && std::bit_cast<LineRequest>(words[known - 1]).line != line) --known;
      const LineRequest request{line & LineRequest::kLineMask, sectors & 15, is_bulk ? sectors & 15 : 0};
      if (known > first) {
        words[known - 1] |= std::bit_cast<u64>(request);
      } else {
        warp.push(request);
        ++entry.lines;
      }
      at = end;
    }
  });
}

}  // namespace wg::perf
