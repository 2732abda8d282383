// Factors with a narrow scale for each short block of the depth, as Blackwell's tensor cores take them.
#pragma once

#include "in_program/blas/operand.h"

namespace wg::blas {

struct Microscales {
  enum class Format : u8 {
    kMxfp8,  // FP8, with a UE8M0 for every 32.
    kNvfp4,  // E2M1, two to a byte, with a UE4M3 for every 16. The operands count elements, and their type is E4M3.
  };

  // A tile of A, or of B transposed, times its scales. That is exact.
  Matrix load(const Member& member, const Operand& lines, bool is_of_b, const Tile& tile) const;

  Format format = Format::kMxfp8;
  const void *of_a = nullptr, *of_b = nullptr;
};

}  // namespace wg::blas
