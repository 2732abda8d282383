// A batch of signals or spectra in the program's memory, with any strides.
#pragma once

#include <vector>

#include "in_program/blas/number.h"
#include "machine/hooks/stand_in.h"

namespace wg::fft {

struct Axis {
  u64 length = 1, step = 0;  // In elements.

  bool operator==(const Axis&) const = default;
};

struct Array {
  // From the first byte of one member to its last.
  u128 member_bytes() const;
  Array members(u64 first, u64 count) const;

  // The values are dense, with the last axis changing fastest. Only the elements themselves are touched.
  std::vector<blas::Complex> load(hooks::StandInMemory& memory) const;
  // A real array takes the real parts.
  void store(hooks::StandInMemory& memory, const std::vector<blas::Complex>& values) const;

  std::string_view name;
  blas::Type type;
  u64 address = 0;
  std::vector<Axis> axes;  // The first is the batch.
};

}  // namespace wg::fft
