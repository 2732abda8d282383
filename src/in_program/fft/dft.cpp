#include "in_program/fft/dft.h"

#include <kissfft/kissfft.hh>

#include <algorithm>
#include <bit>
#include <numbers>

namespace wg::fft {
namespace {

// KISS FFT's work grows with each prime factor. Beyond this one, a convolution of twice the length or more is quicker.
constexpr u64 kLargestRadix = 47;

}  // namespace

bool is_smooth(u64 length, u64 largest) {
  for (u64 factor = 2; factor <= largest && length > 1; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length <= 1;
}

Dft::Dft(u64 length, bool is_inverse) : length_(length) {
  if (is_smooth(length, kLargestRadix)) {
    kiss_ = std::make_unique<kissfft<double>>(length, is_inverse);
    result_.resize(length);
    return;
  }
  const u64 size = std::bit_ceil(2 * length - 1);
  kiss_ = std::make_unique<kissfft<double>>(size, false);
  chirp_.resize(length);
  for (std::vector<Complex>* each : {&result_, &filter_, &padded_}) each->resize(size);
  const double angle = (is_inverse ? 1 : -1) * std::numbers::pi / static_cast<double>(length);
  for (u64 k = 0; k < length; ++k) {
    // Whole turns are taken off exactly, or long transforms would lose digits.
    chirp_[k] = std::polar(1.0, angle * static_cast<double>(u128{k} * k % (u128{length} * 2)));
    padded_[k] = padded_[(size - k) % size] = std::conj(chirp_[k]) / static_cast<double>(size);
  }
  kiss_->transform(padded_.data(), filter_.data());
}

Dft::~Dft() = default;

void Dft::apply(Complex* first, u64 step) {
  if (!chirp_.empty()) return convolve(first, step);
  kiss_->transform(first, result_.data(), 0, 1, step);
  for (u64 k = 0; k < length_; ++k) first[k * step] = result_[k];
}

// The convolution's inverse transform is the forward one between two conjugations.
void Dft::convolve(Complex* first, u64 step) {
  std::ranges::fill(padded_, Complex());
  for (u64 k = 0; k < length_; ++k) padded_[k] = first[k * step] * chirp_[k];
  kiss_->transform(padded_.data(), result_.data());
  for (u64 k = 0; k < padded_.size(); ++k) padded_[k] = std::conj(result_[k] * filter_[k]);
  kiss_->transform(padded_.data(), result_.data());
  for (u64 k = 0; k < length_; ++k) first[k * step] = std::conj(result_[k]) * chirp_[k];
}

}  // namespace wg::fft
