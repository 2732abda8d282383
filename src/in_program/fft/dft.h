// The discrete Fourier transform of one length, through KISS FFT, in O(n log n) whatever the length.
#pragma once

#include <memory>
#include <vector>

#include "in_program/blas/number.h"

template <class Scalar>
class kissfft;

namespace wg::fft {

using blas::Complex;

// Whether no prime above `largest` divides it.
bool is_smooth(u64 length, u64 largest);

// For one thread at a time. Neither direction is scaled.
class Dft {
 public:
  Dft(u64 length, bool is_inverse);
  Dft(const Dft&) = delete;
  Dft& operator=(const Dft&) = delete;
  ~Dft();

  // In place.
  void apply(Complex* first, u64 step);

 private:
  void convolve(Complex* first, u64 step);

  u64 length_;
  std::unique_ptr<kissfft<double>> kiss_;
  std::vector<Complex> result_;
  // For Bluestein's algorithm, and else empty.
  std::vector<Complex> chirp_, filter_, padded_;
};

}  // namespace wg::fft
