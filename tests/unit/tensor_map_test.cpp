#include "machine/sm/tensor_map.h"

#include <gtest/gtest.h>

namespace wg::sm {
namespace {

// As an H200's driver encoded them, for halves of shape 64 x 20 x 12 x 6.
constexpr TensorMap::Words kTiled{0x32000000, 0x7fa2, 0x6330, 0x10,       0x200,   0x2000, 0,     0, 0x3f, 0x13,
                                  0xb,        5,      0,      0x1f000000, 0x10206, 0,      0xa80, 0, 0x400};
constexpr TensorMap::Words kIm2col{0x32000000, 0x7fa2, 0x331, 0x10,       0x200,     0x2000, 0,     0, 0x3f, 0x13,
                                   0xb,        5,      0,     0x1f000088, 0x1fcfeff, 0x24,   0x940, 0, 0x10};

TensorMap::Words fields_of(TensorMap::Words words) {
  std::fill(words.begin() + 16, words.end(), 0);
  return words;
}

TEST(TensorMap, ReadsAndWritesACardsTiledMap) {
  const TensorMap map = TensorMap::decode(kTiled);
  EXPECT_EQ(map.pixels, 0);
  EXPECT_EQ(map.box, (std::array<u32, 5>{32, 7, 3, 2, 1}));
  EXPECT_EQ(map.strides[3], 131072);
  EXPECT_EQ(map.encode(), fields_of(kTiled));
}

TEST(TensorMap, ReadsAndWritesACardsIm2colMap) {
  const TensorMap map = TensorMap::decode(kIm2col);
  EXPECT_EQ(map.pixels, 37);
  EXPECT_EQ(map.box, (std::array<u32, 5>{32, 1, 1, 1, 1}));
  EXPECT_EQ(map.corner_in(map.lower_corner, 2), -2);
  EXPECT_EQ(map.corner_in(map.upper_corner, 1), -4);
  EXPECT_EQ(map.encode(), fields_of(kIm2col));
}

}  // namespace
}  // namespace wg::sm
