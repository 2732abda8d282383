// Fourier transforms over all axes of each member of a batch, in FP64 and rounded once.
#pragma once

#include "in_program/blas/job.h"
#include "in_program/fft/array.h"

namespace wg::fft {

// If one array is real, the other's last axis holds only the first n / 2 + 1 frequencies.
blas::Job transform(const Array& input, const Array& output, bool is_inverse);

}  // namespace wg::fft
