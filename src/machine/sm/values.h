// Takes a warp's registers and predicates out and puts them back, for running an instruction on other inputs than
// those that stand there.
#pragma once

#include <bitset>

#include "machine/hooks/dispatch.h"
#include "machine/sm/group.h"

namespace wg::sm {

inline Row row_of(const hooks::Value& value) {
  return static_cast<Row>((value.kind == hooks::Value::Kind::kUniform ? kUniformRow : kRegisterRow) + value.index);
}

inline void fetch(const Group& group, unsigned warp, hooks::Value& value) {
  if (value.kind == hooks::Value::Kind::kPredicate) {
    value.words[0] = group.block.predicates[value.index][warp];
  } else {
    std::copy_n(group.read(row_of(value)) + size_t{warp} * kLanes, kLanes, value.words.begin());
  }
}

// Doing it twice undoes it.
inline void exchange(const Group& group, unsigned warp, std::span<hooks::Value> values) {
  for (hooks::Value& value : values) {
    if (value.kind == hooks::Value::Kind::kPredicate) {
      std::swap(value.words[0], group.block.predicates[value.index][warp]);
    } else {
      std::swap_ranges(value.words.begin(), value.words.end(), group.row(row_of(value)) + size_t{warp} * kLanes);
    }
  }
}

// One for each register of some ranges, and for each predicate of a mask, with no words yet.
inline std::vector<hooks::Value> values_in(std::span<const hooks::RegisterRange> ranges, u32 predicates) {
  using Kind = hooks::Value::Kind;
  std::vector<hooks::Value> values;
  std::bitset<512> is_listed;
  for (const auto [uniform, first, count] : ranges) {
    for (u32 index = first; index < u32{first} + count; ++index) {
      if (!is_listed[index + (uniform ? 256 : 0)])
        values.push_back({uniform ? Kind::kUniform : Kind::kRegister, index});
      is_listed.set(index + (uniform ? 256 : 0));
    }
  }
  for (const unsigned index : SetBits(predicates)) values.push_back({Kind::kPredicate, index});
  return values;
}

}  // namespace wg::sm
