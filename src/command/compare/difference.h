// Compares two buffers element by element, a chunk at a time.
#pragma once

#include "command/compare/run.h"

namespace wg::compare {

// Two elements are close if they are within any one of these.
struct Tolerance {
  std::optional<double> absolute, relative;  // The second is a share of the larger.
  std::optional<u64> ulps;
  // Some of the floating-point elements may be integers, which look like subnormal numbers or like NaNs.
  bool may_meet_integers = false;

  bool is_set() const { return absolute || relative || ulps; }
};

// Where the differing elements are, with the buffer folded into rows of `width`.
struct Picture {
  u64 width = 0, height = 0;
  u32 columns = 0, rows = 0;
  std::vector<u64> cells;
};

struct Element {
  u64 index = 0;
  Both<std::optional<u64>> bits;  // Empty where the launch did not write it.
};

struct Difference {
  u64 compared = 0;  // Those that either launch wrote.
  u64 differing = 0, beyond_tolerance = 0;
  u64 written_by_one = 0, not_finite = 0;  // Among the differing.
  // These three cover elements that both wrote, with finite values.
  long double largest = 0, net = 0;  // The net is A's sum less B's.
  u64 largest_ulps = 0;
  Element largest_at;
  std::optional<Element> first;  // Beyond the tolerance; one that both wrote, if there is any.
  Picture picture;
};

struct Totals {
  u64 buffers = 0, compared = 0, differing = 0, beyond_tolerance = 0;
  u64 differing_integers = 0;

  void add(records::Element type, const Difference& difference);
};

// Either buffer may be null. A `width` of 0 asks for no picture. With `ranges`, only those bytes count. Pointers to the
// same thing are equal. Throws Stop if the store cannot be read.
Difference compare_buffers(const Path& store, const Both<const records::BufferUse*>& buffers, records::Element type,
                           const Tolerance& tolerance, u64 width, std::vector<records::AddressRange> ranges = {});

// How many elements a row of the buffer probably has.
u64 guess_width(const Launch& launch, u64 elements);

}  // namespace wg::compare
