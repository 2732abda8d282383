#include "support/names.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

namespace wg {
namespace {

TEST(Names, AShortOneStaysWhole) {
  EXPECT_EQ(name_in_message("_Z4vaddPKfPfi"), "vadd(float const*, float*, int)");
  EXPECT_EQ(name_in_message("triton_poi_fused_add_0"), "triton_poi_fused_add_0");
}

TEST(Names, ALongOneLosesWhatSaysLeastFirst) {
  const std::string name =
      "void at::(anonymous namespace)::each<4, at::native::Add<float>, std::array<char*, 3> >(int)";
  EXPECT_EQ(shortened(name, 90), "at::(anonymous namespace)::each<4, at::native::Add<float>, std::array<char*, 3> >");
  EXPECT_EQ(shortened(name, 50), "at::each<4, Add<float>, array<char*, 3> >");
  EXPECT_EQ(shortened(name, 28), "at::each<4, Add<floa... 3> >");
}

TEST(Names, AnyTextFitsAndKeepsWholeCharacters) {
  const std::array<std::string, 8> pieces{"a", "::", "<", ">", "(", ")", "void ", "\xc3\xa9"};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 2000; ++round) {
    std::string name;
    for (size_t count = random() % 60; count > 0; --count) name += pieces[random() % pieces.size()];
    const size_t longest = 3 + random() % 40;
    const std::string result = shortened(name, longest);
    ASSERT_LE(result.size(), longest) << name;
    ASSERT_EQ(std::ranges::count(result, '\xc3'), std::ranges::count(result, '\xa9')) << name;
    ASSERT_TRUE(name.size() > longest || result == name);
  }
}

}  // namespace
}  // namespace wg
