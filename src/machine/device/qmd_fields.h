// The fields of a QMD, for people to read.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "support/bits.h"

namespace wg::device {

struct QmdField {
  std::string name;
  unsigned high, low;
  u64 value;
};

// Banks that are not valid are left out. Empty if the words are too few.
std::vector<QmdField> qmd_fields(std::span<const u32> words, u32 version);

}  // namespace wg::device
