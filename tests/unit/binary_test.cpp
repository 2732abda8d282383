#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "code/binary/cubin.h"
#include "code/binary/fat_binary.h"
#include "fixtures.h"
#include "support/diagnostic.h"

namespace wg::binary {
namespace {

using Scope = Target::Scope;

Image cubin(u32 sm, Scope scope = Scope::kPortable) { return {ImageKind::kCubin, {sm, scope}}; }
Image ptx(u32 sm, Scope scope = Scope::kPortable) { return {ImageKind::kPtx, {sm, scope}}; }

std::string chosen(const std::vector<Image>& images, u32 sm, JitPolicy policy = {}) {
  const ImageChoice choice = choose_image(images, sm, policy);
  return choice.image != nullptr ? choice.image->name() : choice.only_jit_would_do ? "needs JIT" : "none";
}

TEST(ImageChoice, FollowsTheCard) {
  EXPECT_EQ(chosen({cubin(80), cubin(86), ptx(86)}, 89), "sm_86");
  EXPECT_EQ(chosen({cubin(86)}, 80), "none");
  EXPECT_EQ(chosen({cubin(89), ptx(75), ptx(89)}, 90), "compute_89");
  EXPECT_EQ(chosen({cubin(90), cubin(90, Scope::kExact)}, 90), "sm_90a");
  EXPECT_EQ(chosen({ptx(90, Scope::kExact)}, 100), "none");
  EXPECT_EQ(chosen({ptx(100, Scope::kFamily)}, 103), "compute_100f");
  EXPECT_EQ(chosen({ptx(100, Scope::kFamily)}, 120), "none");
  EXPECT_EQ(chosen({cubin(90)}, 90, {.forced = true}), "none");
  EXPECT_EQ(chosen({ptx(90)}, 90, {.disabled = true}), "needs JIT");
}

TEST(FatBinary, ReadsEveryCompression) {
  for (const auto& [mode, compression] :
       {std::pair{"none", Compression::kNone}, {"speed", Compression::kLz4}, {"size", Compression::kZstd}}) {
    const std::string file = fat_binary_fixture(mode);
    const std::vector<Image> images = read_fat_binary(as_bytes(file)).images;
    const Image& text = *choose_image(images, 90).image;
    EXPECT_EQ(text.compression, compression);
    EXPECT_EQ(ptx_image(text.unpack()).name(), "compute_89");
    const Cubin code(choose_image(images, 89).image->unpack());
    const auto vadd = std::ranges::find(code.kernels(), "vadd", &KernelInfo::name);
    ASSERT_NE(vadd, code.kernels().end());
    EXPECT_EQ(vadd->parameter_base, 0x160U);
    EXPECT_EQ(vadd->parameter_bytes, 28U);
    EXPECT_EQ(vadd->parameters.size(), 4U);
  }
}

TEST(FatBinary, EveryTruncationIsRefused) {
  const std::string file = fat_binary_fixture();
  for (size_t size = 0; size < file.size(); size += 7)
    EXPECT_THROW(read_fat_binary(as_bytes(file).first(size)), BadInput);
}

// Under the sanitizers, this also shows that no reader leaves its bytes.
TEST(FatBinary, DamageIsRefusedOrHarmless) {
  std::mt19937 random(2);
  int refused = 0;
  for (const char* mode : {"none", "speed", "size"}) {
    const std::string whole = fat_binary_fixture(mode);
    for (int i = 0; i < 4000; ++i) {
      std::string file = whole;
      for (int flips = 0; flips < 4; ++flips) file[random() % file.size()] = static_cast<char>(random());
      try {
        for (const Image& image : read_fat_binary(as_bytes(file)).images) {
          const std::string content = image.unpack();
          if (image.kind == ImageKind::kCubin) Cubin{content};
        }
      } catch (const BadInput&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST(Relocation, SplitsAnAddressOverAnInstructionsFields) {
  std::array<u8, 16> call{};
  apply_relocation(call, {.type = 0x4b, .addend = 0x10}, 0x2000'0000'1230);
  const auto word = std::bit_cast<u128>(call);
  EXPECT_EQ((static_cast<u64>(word >> 34) << 10) | (field(static_cast<u64>(word), 23, 16) << 2), 0x2000'0000'1240U);
  EXPECT_THROW(apply_relocation(call, {.offset = 12, .type = 0x02}, 0), BadInput);
  EXPECT_THROW(apply_relocation(call, {.type = 0x7777}, 0), Stop);
}

}  // namespace
}  // namespace wg::binary
