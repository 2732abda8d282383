// D = epilogue(alpha * A * B + beta * C). With operands of the right forms, this is every product in BLAS.
#pragma once

#include <optional>

#include "in_program/blas/arithmetic.h"
#include "in_program/blas/job.h"
#include "in_program/blas/microscales.h"

namespace wg::blas {

// What cuBLASLt can do on the way out, in this order.
struct Epilogue {
  enum class Activation : u8 { kNone, kRelu, kGelu, kReluGradient, kGeluGradient };
  // The sums of the rows of D or A, or of the columns of B, are the gradient of a bias.
  enum class Summed : u8 { kNothing, kD, kA, kB };

  std::optional<Operand> bias;
  Activation activation = Activation::kNone;
  // An activation writes its input here, and its gradient reads that. For ReLU, it is bytes with a bit for each row.
  std::optional<Operand> aux, aux_scale, aux_largest;
  Summed summed = Summed::kNothing;
  std::optional<Operand> sums;
  std::optional<Operand> d_largest, d_scale;
};

struct Product {
  bool is_fp4() const { return microscales && microscales->format == Microscales::Format::kNvfp4; }

  Operand a, b, c, d;
  Operand alpha, beta;  // Scalars, or one for each row. A factor of zero leaves its operands unread.
  i64 batch = 1;
  // It adds the transpose of alpha * A * B too, or the conjugate transpose if D has a real diagonal.
  bool adds_transpose = false;
  // Where D may be stored over one factor, no tile is written before all that depends on it has been read.
  enum class Overwrites : u8 { kNeither, kA, kB } overwrites = Overwrites::kNeither;
  std::optional<BlockScale> a_scale, b_scale, c_scale;
  std::optional<Microscales> microscales;  // In place of the first two.
  Epilogue epilogue;
  Arithmetic arithmetic;
};

Job multiply(Product product);

}  // namespace wg::blas
