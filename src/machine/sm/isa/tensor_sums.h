// The arithmetic of tensor_core.h for matrices of any size, as a kernel that walks the depth in order would do it.
#pragma once

#include <vector>

#include "machine/sm/isa/tensor_core.h"

namespace wg::sm {

// The rows of A, or the columns of B. Each element is a number of `format`: FP16, BF16, TF32 or FP8.
struct Panel {
  Format format;
  const double* first = nullptr;
  size_t line_step = 0, term_step = 0;
};

// With the deepest instruction that the architecture has for the format.
Accumulation dense_accumulation(u32 sm, Format format, bool to_half);

class TensorSums {
 public:
  // Of zeros.
  TensorSums(const Accumulation& mode, size_t rows, size_t columns);

  // A step that `depth` does not fill is filled with zeros.
  void add_products(const Panel& a, const Panel& b, size_t depth);
  void clear() { std::ranges::fill(bits_, 0); }

  float at(size_t row, size_t column) const {
    const u32 bits = is_turned_ ? bits_[row * pitch_ + column] : bits_[column * pitch_ + row];
    return mode_.to_half ? static_cast<float>(widen(kFp16, bits)) : as_float(bits);
  }

 private:
  Accumulation mode_;
  // Vectors run along the longer side.
  bool is_turned_;
  size_t long_side_, short_side_, pitch_;
  std::vector<u32> bits_;
};

}  // namespace wg::sm
