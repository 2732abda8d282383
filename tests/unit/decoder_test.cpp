#include "machine/sm/decoder.h"

#include <gtest/gtest.h>

namespace wg::sm {
namespace {

OpDetail decoded(std::string_view line) {
  OpDetail detail{.instruction = sass::parse(line)};
  decode(detail, {.sm = 90, .end = 16});
  return detail;
}

TEST(Sass, ReadsOperands) {
  const sass::Instruction load = sass::parse("@!P2 LDG.E.64 R4, desc[UR4][R2.64+-0x10]");
  EXPECT_TRUE(load.guard.inverted);
  EXPECT_EQ(load.modifiers, (std::vector<std::string>{"E", "64"}));
  EXPECT_EQ(load.operands.at(1).index, 2U);
  EXPECT_EQ(load.operands.at(1).value, -16);
  const sass::Operand half = sass::parse("HADD2 R0, -|R4|.reuse.H0_H0, RZ").operands.at(1);
  EXPECT_TRUE(half.negated && half.absolute);
  EXPECT_EQ(half.suffixes, std::vector<std::string>{"H0_H0"});
}

TEST(Sass, ReadsControlBits) {
  const sass::Control load = sass::Encoding{0, 0x000ea8000c1e1900}.control(),
                      add = sass::Encoding{0, 0x004fca0000000000}.control();
  EXPECT_EQ(load.stall, 4);
  EXPECT_EQ(load.write_scoreboard, 2);
  EXPECT_FALSE(load.yields);
  EXPECT_EQ(add.wait_mask, 1 << 2);
  EXPECT_TRUE(add.yields);
}

TEST(Decoder, NeverIgnoresWhatItDoesNotKnow) {
  EXPECT_EQ(decoded("FADD.FTZ R0, -R1, R2").refusal, "");
  EXPECT_EQ(decoded("FADD.NEW R0, R1, R2").refusal, "its row does not know the modifier .NEW");
  EXPECT_EQ(decoded("FADD R0, R1.NEW, R2").refusal, "its row does not know the operand modifier .NEW");
  EXPECT_EQ(decoded("NEW gdesc[UR4]").refusal, "the opcode NEW has no row in the instruction table");
  for (const char* line :
       {"FADD R0, R1, R2, R3", "FADD R0, R1", "POPC R0, -R1", "LDS.128 R254, [R1]", "BRA 0x1000", "S2R R0, SR_NEW"}) {
    EXPECT_NE(decoded(line).refusal, "") << line;
  }
}

TEST(Decoder, DeclaresWhatIsReadAndWritten) {
  const hooks::Effects effects = decoded("@P1 LDG.E.128 R8, desc[UR4][R2.64]").effects;
  EXPECT_EQ(effects.writes.at(0).first, 8);
  EXPECT_EQ(effects.writes.at(0).count, 4);
  EXPECT_EQ(effects.reads.at(0).count, 2);
  EXPECT_EQ(effects.predicates_read, 1 << 1);
  EXPECT_EQ(effects.accesses.at(0).bytes, 16U);
}

}  // namespace
}  // namespace wg::sm
