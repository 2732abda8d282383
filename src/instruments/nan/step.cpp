#include "instruments/nan/step.h"

namespace wg::nan {
namespace {

double value_of(const Field& field, const auto& word) {
  if (field.format == sm::kFp32) return sm::as_float(word(0));
  if (field.format == sm::kFp64) return sm::as_double(join(word(0), word(1)));
  if (field.format == kFp64High) return sm::as_double(join(0, word(0)));
  return sm::widen(field.format, (word(0) >> field.shift) & low_mask(field.format.width()));
}

}  // namespace

Input Step::operand(const Field& field, unsigned lane) const {
  if (field.slot == kNoSlot)
    return Input(value_of(field, [&](u32 index) { return dispatch.source(field.source + index, thread(lane)); }));

  const bool is_kept =
      site.overwrites_operand && (site.role == Site::Role::kArithmetic || site.role == Site::Role::kProduct);
  double value = value_of(field, [&](u32 index) {
    const u32 among_results = field.slot + index - (is_kept ? site.writes.front() : 0);
    if (is_kept && among_results < site.writes.size()) return launch.overwritten[warp][among_results][lane];
    return words(static_cast<Slot>(field.slot + index))[lane];
  });
  if (field.is_absolute) value = std::abs(value);
  if (field.is_negated) value = -value;
  return std::isfinite(value) ? Input(value)
                              : Input(value, state.registers.at(field.top_slot(), lane, field.top_byte()));
}

double Step::result(const Field& field, unsigned lane) const {
  return value_of(field, [&](u32 index) { return words(static_cast<Slot>(field.slot + index))[lane]; });
}

u32 Step::special_lanes(const Field& field) const {
  const std::span<const u32, 32> row = words(field.top_slot());
  const u32 mask = field.special_bits();
  if (!has_all_bits(row, mask)) return 0;
  u32 special = 0;
  for (const unsigned lane : SetBits(lanes)) special |= u32{(row[lane] & mask) == mask} << lane;
  return special;
}

Spot Step::spot(unsigned lane) const {
  Spot spot{&launch.work, &site, nullptr, dispatch.block(), dispatch.launch().block.position(thread(lane))};
  if (state.calls == nullptr) return spot;
  const CallState::Lane& own = state.calls->lanes[lane];
  spot.calls = own.calls;
  if (own.routine != nullptr) {
    spot.site = own.routine_call->site;
    spot.calls = own.routine_call->caller;
  }
  return spot;
}

}  // namespace wg::nan
