#include "instruments/nan/accesses.h"

#include <cstring>

#include "machine/sm/access.h"

namespace wg::nan {
namespace {

using hooks::AccessKind;
using hooks::Space;
using Use = hooks::MemoryUse::Kind;

double number_at(const u8* bytes, Format format) {
  u64 bits = 0;
  std::memcpy(&bits, bytes, format.width() / 8);
  return format == sm::kFp64 ? sm::as_double(bits) : sm::widen(format, bits);
}

Slot data_slot(const Site& site, u64 offset) { return offset / 4 < site.data.size() ? site.data[offset / 4] : kNoSlot; }

}  // namespace

Location Accesses::locate(const Step& step, size_t access, unsigned lane, u64 address) const {
  const hooks::Effects& effects = step.dispatch.effects();
  const Space named = effects.accesses[access].space;
  const Space space = named == Space::kGeneric ? step.dispatch.space_of(address) : named;
  if (space == Space::kLocal) return Location::local(step.dispatch.rank(), step.thread(lane), address);
  if (space != Space::kShared) return {true, address};
  const bool names_rank = named == Space::kGeneric || effects.memory.kind == Use::kRemoteStore;
  return Location::shared(names_rank ? low_word(address) >> sm::kSharedOffsetBits : step.dispatch.rank(), address);
}

// Zeros where the instruction is about to fault.
Accesses::Bytes Accesses::read(const Step& step, Location at, u32 bytes) const {
  const hooks::LaunchInfo& launch = step.dispatch.launch();
  const u64 rank = at.address >> sm::kSharedOffsetBits, offset = at.address & sm::kSharedOffsetMask;
  const u8* data = nullptr;
  if (at.is_global) {
    data = step.launch.process.memory.translate(at.address, bytes);
  } else if (rank < launch.cluster.count() && offset + bytes <= launch.shared_bytes) {
    data = step.dispatch.shared_memory(low_word(rank)) + offset;
  }
  Bytes copy{};
  if (data != nullptr) std::memcpy(copy.data(), data, bytes);
  return copy;
}

void Accesses::prepare(const Step& step) {
  const hooks::Effects& effects = step.dispatch.effects();
  const u32 bytes = effects.accesses.front().bytes;
  lanes_.resize(std::max<size_t>(lanes_.size(), step.thread(32)));
  sums_.clear();
  std::array<u64, 32> addresses{};
  step.dispatch.addresses(step.warp, 0, addresses);
  for (const unsigned lane : SetBits(step.lanes)) {
    Lane& own = lane_of(step, lane);
    own.at = locate(step, 0, lane, addresses[lane]);
    if (effects.accesses.front().kind != AccessKind::kAtomic) continue;
    own.old = read(step, own.at, bytes);
    for (u32 offset = 0; offset < bytes; offset += 4) {
      const Slot slot = data_slot(step.site, offset);
      wg::store(&own.operand[offset], slot != kNoSlot ? step.words(slot)[lane] : 0);
    }
  }
  if (effects.memory.kind != Use::kAsyncCopy) return;

  step.dispatch.addresses(step.warp, 1, addresses);
  const u32 reading = step.dispatch.source_predicate(0, step.warp);
  for (const unsigned lane : SetBits(step.lanes)) {
    const u32 zeros = effects.memory.fills_with_zeros ? low_word(addresses[lane]) & (bytes - 1) : 0;
    lane_of(step, lane).source = {true, addresses[lane] - zeros};
    lane_of(step, lane).copied = bit(reading, lane) ? bytes - zeros : 0;
  }
}

void Accesses::load(const Step& step, unsigned lane, bool is_unchanged) {
  const std::vector<Slot>& results = step.site.writes;
  const u32 bytes = step.dispatch.effects().accesses.front().bytes;
  for (const auto& [offset, mark] : memories_.load(lane_of(step, lane).at, bytes, is_unchanged)) {
    if (offset / 4 < results.size())
      step.launch.changes.push_back({results[offset / 4], lane, low_word(offset % 4), mark});
  }
}

void Accesses::store(const Step& step, unsigned lane) {
  const Location at = lane_of(step, lane).at;
  const u32 bytes = step.dispatch.effects().accesses.front().bytes;
  memories_.erase(at, bytes);
  for (u32 word = 0; word < step.site.data.size(); ++word) {
    step.state.registers.for_each(step.site.data[word], 1U << lane,
                                  [&](unsigned /*lane*/, unsigned byte, const Mark& mark) {
                                    if (byte < bytes) memories_.put(at + (4 * word + byte), mark, step, lane);
                                  });
  }
}

// Lane 8m + r names row r of matrix m, which is eight halves, and register m of each lane holds two of the matrix's.
void Accesses::move_matrices(const Step& step) {
  constexpr u32 kRowBytes = 16;
  const hooks::Effects& effects = step.dispatch.effects();
  const bool loads = effects.accesses.front().kind == AccessKind::kLoad;
  for (const unsigned naming : SetBits(step.lanes & low_word(low_mask(8 * effects.memory.matrices)))) {
    const Location row = lane_of(step, naming).at;
    const auto holder_of = [&](u64 offset) {
      const unsigned column = low_word(offset / 2);
      const unsigned half = effects.memory.is_transposed ? column * 8 + naming % 8 : naming % 8 * 8 + column;
      return std::pair<unsigned, unsigned>(half / 2, half % 2 * 2 + offset % 2);
    };
    if (loads) {
      for (const auto& [offset, mark] : memories_.load(row, kRowBytes)) {
        const auto [lane, byte] = holder_of(offset);
        if (naming / 8 < step.site.writes.size())
          step.launch.changes.push_back({step.site.writes[naming / 8], lane, byte, mark});
      }
      continue;
    }
    memories_.erase(row, kRowBytes);
    for (u32 offset = 0; offset < kRowBytes; ++offset) {
      const auto [lane, byte] = holder_of(offset);
      memories_.put(row + offset, step.state.registers.at(data_slot(step.site, naming / 8 * 4), lane, byte), step,
                    lane);
    }
  }
}

// Whatever the operation, the memory has either taken the operand or keeps the marks that it had.
void Accesses::update(const Step& step, unsigned lane) {
  const Lane& own = lane_of(step, lane);
  const u32 bytes = step.dispatch.effects().accesses.front().bytes;
  if (std::memcmp(read(step, own.at, bytes).data(), own.operand.data(), bytes) == 0) store(step, lane);
}

// Lanes may add to one number, so their sums are made again in turn, but only where the last is not finite.
void Accesses::add_floats(const Step& step, unsigned lane) {
  const hooks::Effects& effects = step.dispatch.effects();
  const Format format = format_of(effects.memory.number, step.dispatch.instruction());
  const u32 bytes = effects.accesses.front().bytes, size = format.width() / 8;
  const Lane& own = lane_of(step, lane);
  const Bytes now = read(step, own.at, bytes);
  for (u32 offset = 0; offset < bytes; offset += size) {
    const u32 top = offset + size - 1;
    const double last = number_at(&now[offset], format);
    if (std::isfinite(last)) continue;
    double& sum = sums_.try_emplace(own.at + top, number_at(&own.old[offset], format)).first->second;
    const std::vector<Memories::Found>& found = memories_.load(own.at + top, 1, false);
    Input worst(sum, found.empty() ? nullptr : found.front().mark);
    const Input operand(number_at(&own.operand[offset], format),
                        step.state.registers.at(data_slot(step.site, top), lane, top % 4));
    worst.keep_worse(operand);

    const Formula formula{"the atomic sum {} + {}", {sum, operand.value}};
    sum += operand.value;
    if (format != sm::kFp64) sum = sm::widen(format, sm::narrow(format, sum));
    // A minimum or a maximum, which is told as a sum is, never ends in a NaN of its own making.
    if (std::isfinite(sum) || (std::isnan(sum) && !std::isnan(last))) continue;
    memories_.erase(own.at + top, 1);
    memories_.put(own.at + top,
                  is_made_anew(sum, worst) ? step.make_mark(lane, formula, sum, format, worst) : passed_on(sum, worst),
                  step, lane);
  }
}

void Accesses::follow(const Step& step) {
  const hooks::Effects& effects = step.dispatch.effects();
  const hooks::Effects::Access& access = effects.accesses.front();
  if (effects.memory.matrices != 0) move_matrices(step);
  const u32 left_out = step.dispatch.active_lanes(step.warp) & ~step.lanes;
  for (const Slot slot : step.site.data) {
    step.state.registers.for_each(slot, left_out, [&](unsigned /*lane*/, unsigned /*byte*/, const Mark& mark) {
      step.launch.conduct.note_discarded(mark);
    });
  }
  for (const unsigned lane : SetBits(effects.memory.matrices == 0 ? step.lanes : 0)) {
    const Lane& own = lane_of(step, lane);
    if (own.at.is_global) step.launch.conduct.note_access(own.at.address, access.kind != AccessKind::kLoad);
    if (effects.memory.kind == Use::kAsyncCopy) {
      memories_.erase(own.at, access.bytes);
      if (own.copied != 0) memories_.copy(own.at, own.source, own.copied, step, lane);
    } else if (access.kind == AccessKind::kStore) {
      step.launch.conduct.stored_bytes += own.at.is_global ? access.bytes : 0;
      store(step, lane);
    } else if (access.kind == AccessKind::kLoad) {
      step.launch.conduct.loaded_bytes += own.at.is_global ? access.bytes : 0;
      load(step, lane, true);
    } else {
      if (!step.site.writes.empty()) load(step, lane, false);
      computes(effects) ? add_floats(step, lane) : update(step, lane);
    }
  }
  step.write();
}

}  // namespace wg::nan
