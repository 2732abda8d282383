#include "in_program/api/cufft/distribution.h"

#include <bit>

namespace wg::api::cufft {
namespace {

struct Share {
  u64 first, count;
};

// The first GPUs take one more each, where it does not come out even.
Share share_of(u64 total, u64 gpus, u64 gpu) {
  const u64 least = total / gpus, spare = total % gpus;
  return {gpu * least + std::min(gpu, spare), least + (gpu < spare ? 1 : 0)};
}

}  // namespace

Distribution::Distribution(const Shape& shape, u64 gpus) : shape_(shape), gpus_(gpus) {
  if (!shape.input.embed.empty()) throw not_modelled("a plan of cuFFT's for several GPUs, with inembed and onembed");
  if (is_batch()) return;
  const u64 first = shape.lengths[0], shortest = gpus == 8 ? 128 : 64;
  if (is_line() && (shape.is_real() || !std::has_single_bit(gpus) || !std::has_single_bit(first) || first < shortest)) {
    refuse(CUFFT_INVALID_SIZE, text("one transform of rank 1 must be complex, on 2, 4, 8 or 16 GPUs, and have a size "
                                    "that is a power of two from {} up",
                                    shortest));
  }
  if (!is_line() && std::min(first, shape.lengths[1]) < 32)
    refuse(CUFFT_INVALID_SIZE, "on several GPUs, the first two sizes must be at least 32");
}

u64 Distribution::members_on(u64 gpu) const { return share_of(shape_.batch, gpus_, gpu).count; }

bool Distribution::takes(int format) const {
  if (is_batch()) return true;
  if (is_line()) return format == CUFFT_XT_FORMAT_INPLACE || format == CUFFT_XT_FORMAT_1D_INPUT_SHUFFLED;
  // In rank 2, the second axis is the real one, and a GPU needs all of a real row.
  if (format == CUFFT_XT_FORMAT_INPLACE) return shape_.lengths.size() == 3 || shape_.output.type.is_complex;
  return format == CUFFT_XT_FORMAT_INPLACE_SHUFFLED && (shape_.lengths.size() == 3 || shape_.input.type.is_complex);
}

int Distribution::format_after(int format) {
  return format == CUFFT_XT_FORMAT_INPLACE_SHUFFLED ? CUFFT_XT_FORMAT_INPLACE : CUFFT_XT_FORMAT_INPLACE_SHUFFLED;
}

// In natural order the first axis is cut, and shuffled the second.
std::vector<Block> Distribution::blocks_on(u64 gpu, int format) const {
  if (is_line()) return blocks_of_line(gpu, format);
  const Type type = format == CUFFT_XT_FORMAT_INPUT    ? shape_.input.type
                    : format == CUFFT_XT_FORMAT_OUTPUT ? shape_.output.type
                                                       : shape_.complex();
  const u64 member = shape_.member_bytes(type);
  const auto block = [&](u64 pieces, u64 bytes, u64 rows) {
    const auto [first, count] = share_of(pieces, gpus_, gpu);
    return std::vector<Block>{{first * bytes, count * bytes, rows, pieces * bytes}};
  };
  if (is_batch()) return block(shape_.batch, member, 1);
  const std::vector<u64> extents = shape_.extents(type);
  const u64 slab = member / extents[0];
  if (format == CUFFT_XT_FORMAT_INPLACE_SHUFFLED) return block(extents[1], slab / extents[1], extents[0]);
  return block(extents[0], slab, 1);
}

// A result is a matrix with rows of factor1, and each string is some of its columns. A shuffled input is a matrix with
// rows of factor2, stored a column after another.
std::vector<Block> Distribution::blocks_of_line(u64 gpu, int format) const {
  const cufftXt1dFactors cut = factors();
  const u64 size = shape_.complex().bytes(), factor1 = cut.factor1, factor2 = cut.factor2;
  const auto columns = [&](u64 strips, u64 width, u64 rows) {
    std::vector<Block> blocks;
    const auto [first, count] = share_of(strips, gpus_, gpu);
    for (u64 strip = first; strip < first + count; ++strip)
      blocks.push_back({strip * width * size, width * size, rows, strips * width * size});
    return blocks;
  };
  if (format == CUFFT_XT_FORMAT_INPLACE_SHUFFLED) return columns(cut.stringCount, cut.substringLength, factor2);
  if (format == CUFFT_XT_FORMAT_1D_INPUT_SHUFFLED) return columns(factor2, 1, factor1);
  return columns(gpus_, shape_.lengths[0] / gpus_, 1);
}

u64 Distribution::bytes_on(u64 gpu, int format) const {
  if (is_line()) return shape_.member_bytes(shape_.complex()) / gpus_;
  if (!takes(format)) return 0;
  return std::max(blocks_on(gpu, format)[0].bytes(), is_batch() ? 0 : blocks_on(gpu, format_after(format))[0].bytes());
}

std::vector<u64> Distribution::work_bytes() const {
  const u64 largest = std::max(bytes_on(0, CUFFT_XT_FORMAT_INPLACE), bytes_on(0, CUFFT_XT_FORMAT_INPLACE_SHUFFLED));
  std::vector<u64> each(gpus_, is_batch() ? 0 : is_line() ? 3 * largest : largest);
  return each;
}

cufftXt1dFactors Distribution::factors() const {
  // The card's choice of log2(factor2), by log2(size).
  constexpr std::array kSecondShifts{0, 0, 0, 0, 0, 0, 2, 3, 3, 3, 4, 4, 4, 5, 5, 5, 6, 6, 6, 7, 8, 9, 9, 9, 8, 9};
  const int shift = std::countr_zero(shape_.lengths[0]);
  const int second = kSecondShifts[std::min<size_t>(shift, kSecondShifts.size() - 1)], first = shift - second;
  const u64 finer = 4 * gpus_;
  const int strings = std::countr_zero(finer <= u64{1} << second ? finer : gpus_);
  const auto size = [](int bits) { return 1LL << bits; };
  const int string = shift - strings, substring = first - strings;
  return {.size = size(shift),
          .stringCount = size(strings),
          .stringLength = size(string),
          .substringLength = size(substring),
          .factor1 = size(first),
          .factor2 = size(second),
          .stringMask = size(string) - 1,
          .substringMask = size(substring) - 1,
          .factor1Mask = size(first) - 1,
          .factor2Mask = size(second) - 1,
          .stringShift = string,
          .substringShift = substring,
          .factor1Shift = first,
          .factor2Shift = second};
}

}  // namespace wg::api::cufft
