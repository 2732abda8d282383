#include "machine/device/qmd.h"

#include "machine/device/qmd_fields.h"
#include "support/text.h"

namespace wg::device {
namespace {

// Bits high:low hold the value, less its lowest `shift` bits. A version without the field leaves it empty.
struct Field {
  unsigned high = 0, low = 1, shift = 0;

  constexpr Field plus(unsigned bits) const { return {high + bits, low + bits, shift}; }
};

struct Layout {
  Field version;
  std::array<Field, 3> grid, block, cluster;
  Field program, registers, barriers, shared, local, bank_valid, bank_address, bank_size;
  unsigned valid_step;
};

constexpr Layout kVersion2{{583, 576},
                           {{{415, 384}, {431, 416}, {463, 448}}},
                           {{{607, 592}, {623, 608}, {639, 624}}},
                           {},
                           {1584, 1536},
                           {656, 648},
                           {959, 955},
                           {561, 544},
                           {951, 928},
                           {640, 640},
                           {1072, 1024},
                           {1087, 1075, 4},
                           1};
constexpr Layout kVersion3{{583, 576}, kVersion2.grid, kVersion2.block, {},         {1584, 1536}, {656, 648},
                           {767, 763}, {561, 544},     {759, 736},      {640, 640}, {1072, 1024}, {1087, 1075, 4},
                           1};
constexpr Layout kVersion4{{583, 576},
                           {{{1055, 1024}, {1071, 1056}, {1103, 1088}}},
                           {{{1167, 1152}, {1183, 1168}, {1199, 1184}}},
                           {{{2149, 2144}, {2157, 2152}, {2165, 2160}}},
                           {1272, 1216},
                           {1208, 1200},
                           {1215, 1211},
                           {601, 584},
                           {535, 512},
                           {416, 416},
                           {1586, 1536, 6},
                           {1599, 1587, 4},
                           4};
constexpr Layout kVersion5{{471, 464},
                           {{{1279, 1248}, {1295, 1280}, {1327, 1312}}},
                           {{{1103, 1088}, {1119, 1104}, {1127, 1120}}},
                           {{{2053, 2048}, {2061, 2056}, {2069, 2064}}},
                           {1076, 1024, 4},
                           {1136, 1128},
                           {1141, 1137},
                           {1162, 1152, 7},
                           {1199, 1184, 4},
                           {1856, 1856},
                           {1394, 1344, 6},
                           {1407, 1395, 4},
                           4};

const Layout& layout_of(u32 version) {
  return version >= 0x50 ? kVersion5 : version >= 0x40 ? kVersion4 : version >= 0x30 ? kVersion3 : kVersion2;
}

// Calls `visit(field, value)` for each field that is simply a number, so that both directions share one list.
template <class Q, class Visit>
void for_each_field(const Layout& layout, Q& qmd, Visit visit) {
  const auto extents = [&](const std::array<Field, 3>& fields, auto& value) {
    visit(fields[0], value.x);
    visit(fields[1], value.y);
    visit(fields[2], value.z);
  };
  extents(layout.grid, qmd.grid);
  extents(layout.block, qmd.block);
  if (layout.cluster[0].high != 0) extents(layout.cluster, qmd.cluster);
  visit(layout.program, qmd.program);
  visit(layout.registers, qmd.registers);
  visit(layout.barriers, qmd.barriers);
  visit(layout.shared, qmd.shared_bytes);
  visit(layout.local, qmd.local_bytes);
  for (unsigned bank = 0; bank < qmd.banks.size(); ++bank) {
    visit(layout.bank_address.plus(64 * bank), qmd.banks[bank].address);
    visit(layout.bank_size.plus(64 * bank), qmd.banks[bank].bytes);
  }
}

// Whole words are updated, as a load that straddles two recent stores would stall the host.
[[gnu::always_inline]] inline void put(std::span<u32> words, Field at, u64 value) {
  if (value == 0) return;
  const u64 bits = ((value >> at.shift) & low_mask(at.high - at.low + 1)) << (at.low % 32);
  words[at.low / 32] |= low_word(bits);
  if (high_word(bits) != 0) words[at.low / 32 + 1] |= high_word(bits);
}

// No field reaches past the two words from its first, and those lie within the QMD.
u64 get(std::span<const u32> words, Field at) {
  const auto bits = load<u64>(reinterpret_cast<const u8*>(words.data()) + at.low / 8);
  return (bits >> (at.low % 8) & low_mask(at.high - at.low + 1)) << at.shift;
}

}  // namespace

std::vector<u32> Qmd::encode(u32 version) const {
  const Layout& layout = layout_of(version);
  std::vector<u32> result(words(version));
  put(result, layout.version, version);
  for_each_field(layout, *this, [&](Field at, u64 value) { put(result, at, value); });
  for (unsigned bank = 0; bank < banks.size(); ++bank) {
    put(result, layout.bank_valid.plus(layout.valid_step * bank), banks[bank].bytes != 0 ? 1 : 0);
  }
  return result;
}

std::optional<Qmd> Qmd::decode(std::span<const u32> words, u32 version) {
  const Layout& layout = layout_of(version);
  if (words.size() != Qmd::words(version) || get(words, layout.version) != version) return std::nullopt;
  Qmd qmd;
  for_each_field(layout, qmd, [&]<class T>(Field at, T& value) { value = static_cast<T>(get(words, at)); });
  for (unsigned bank = 0; bank < qmd.banks.size(); ++bank) {
    if (get(words, layout.bank_valid.plus(layout.valid_step * bank)) == 0) qmd.banks[bank] = {};
  }
  return qmd;
}

std::vector<QmdField> qmd_fields(std::span<const u32> words, u32 version) {
  if (words.size() < Qmd::words(version)) return {};
  const Layout& layout = layout_of(version);
  std::vector<QmdField> fields;
  const auto add = [&](std::string name, Field at) {
    if (at.high != 0) fields.push_back({std::move(name), at.high, at.low, get(words, at)});
  };
  for (const auto& [name, extents] :
       {std::pair("grid", layout.grid), {"block", layout.block}, {"cluster", layout.cluster}}) {
    for (size_t axis = 0; axis < extents.size(); ++axis) add(text("{} {}", name, "xyz"[axis]), extents[axis]);
  }
  add("program address", layout.program);
  add("registers", layout.registers);
  add("barriers", layout.barriers);
  add("shared bytes", layout.shared);
  add("local bytes", layout.local);
  for (unsigned bank = 0; bank < sm::kConstantBanks; ++bank) {
    if (get(words, layout.bank_valid.plus(layout.valid_step * bank)) == 0) continue;
    add(text("bank {} address", bank), layout.bank_address.plus(64 * bank));
    add(text("bank {} bytes", bank), layout.bank_size.plus(64 * bank));
  }
  return fields;
}

}  // namespace wg::device
