#include "records/python_stack.h"

#include <gtest/gtest.h>

#include <random>

#include "support/text.h"

namespace wg::records {
namespace {

TEST(PythonStack, ReadsFramesAndPassesOverOtherLines) {
  const auto frames = parse_traceback(
      "Stack (most recent call first):\n"
      "  File \"/a \\xe9\\u20ac\\U0001f600\\x.py\", line 12 in step\n"
      "  File \"b\", line 3 in c.py\", line 7 in <module>\n"
      "  File \"d.py\", line ??? in lost\n"
      "  ...\n");
  ASSERT_EQ(frames.size(), 2U);
  EXPECT_EQ(frames[0].file, "/a é€😀\\x.py");
  EXPECT_EQ(frames[0].line, 12U);
  EXPECT_EQ(frames[0].function, "step");
  EXPECT_EQ(frames[1].file, "b\", line 3 in c.py");
  EXPECT_EQ(frames[1].line, 7U);
}

TEST(PythonStack, AnyMixOfPiecesGivesOnlyFramesWithLines) {
  constexpr auto kPieces = std::to_array<std::string_view>(
      {"  File \"", "\", line ", " in ", "\n", "0", "12", "4294967296", "\\x", "\\U", "ff", "\""});
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int round = 0; round < 20'000; ++round) {
    std::string traceback(kPieces[0]);
    for (auto left = random() % 12; left > 0; --left) traceback += kPieces[random() % kPieces.size()];
    for (const HostFrame& frame : parse_traceback(traceback)) EXPECT_TRUE(frame.is_python()) << traceback;
  }
}

TEST(PythonStack, NumbasNamesLoseTheirTags) {
  EXPECT_EQ(demangled("_ZN8__main__7reverseB2v1B6cw51cXEi"), "__main__::reverse(int)");
}

}  // namespace
}  // namespace wg::records
