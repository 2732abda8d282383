#include "machine/sm/decoder.h"

#include <gtest/gtest.h>

#include "machine/sm/table.h"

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

hooks::Effects effects_of(std::string_view line) {
  const OpDetail detail = decoded(line);
  EXPECT_EQ(detail.refusal, "") << line;
  return detail.effects;
}

TEST(Meaning, EveryRowDeclaresOne) {
  for (const InstructionRow& row : instruction_table()) EXPECT_TRUE(row.meaning.is_declared()) << row.opcode;
  EXPECT_FALSE(hooks::Meaning{}.is_declared());
}

TEST(Meaning, ARowThatSaysNoneAndTakesAnAddressHasDeclaredNothing) {
  OpDetail detail{.instruction = sass::parse("NEW [R2]")};
  const Position position{.sm = 90, .end = 16};
  Decoder decoder(detail, position);
  static_cast<hooks::Meaning&>(detail.effects) = means::nothing();
  decoder.address(false, {hooks::Space::kShared, hooks::AccessKind::kLoad, 4});
  decoder.finish(false);
  EXPECT_FALSE(detail.effects.is_declared());
}

TEST(Meaning, AnAccessHasAStrengthAScopeAndAProxy) {
  using enum hooks::Strength;
  using enum hooks::Scope;
  const auto ordering = [](std::string_view line) {
    const MemoryUse memory = effects_of(line).memory;
    return std::tuple(memory.strength, memory.scope, memory.proxy);
  };
  EXPECT_EQ(ordering("LDG.E R0, desc[UR4][R2.64]"), std::tuple(kWeak, kNone, Proxy::kGeneric));
  EXPECT_EQ(ordering("LDG.E.SYS R0, [R2]"), std::tuple(kWeak, kNone, Proxy::kGeneric));
  EXPECT_EQ(ordering("LDG.E.CONSTANT R0, desc[UR4][R2.64]"), std::tuple(kNonCoherent, kNone, Proxy::kGeneric));
  EXPECT_EQ(ordering("STG.E.STRONG.SM desc[UR4][R2.64], R0"), std::tuple(kStrong, kBlock, Proxy::kGeneric));
  EXPECT_EQ(ordering("REDG.E.ADD.STRONG.SYS desc[UR4][R2.64], R0"), std::tuple(kStrong, kSystem, Proxy::kGeneric));
  EXPECT_EQ(ordering("UBLKCP.G.S [UR4], [UR6], UR7"), std::tuple(kWeak, kNone, Proxy::kAsync));
  EXPECT_EQ(ordering("FADD R0, R1, R2"), std::tuple(kWeak, kNone, Proxy::kNone));
}

TEST(Meaning, SynchronisationKeepsItsOperands) {
  const Sync wait = effects_of("DEPBAR.LE SB2, 0x3").sync;
  EXPECT_EQ(std::tuple(wait.kind, wait.scoreboard, wait.may_remain), std::tuple(Sync::Kind::kWaitForGroups, 2, 3));
  EXPECT_EQ(effects_of("WARPGROUP.DEPBAR.LE gsb0, 0x1").sync.may_remain, 1);
  EXPECT_EQ(effects_of("MEMBAR.SC.CTA").sync.scope, hooks::Scope::kBlock);
  EXPECT_FALSE(effects_of("BAR.ARV 0x1, 0x40").sync.waits);
  EXPECT_EQ(effects_of("BAR.SYNC.DEFER_BLOCKING R2, R2").sync.count_shift, 16);
  EXPECT_EQ(effects_of("UTMACMDFLUSH").sync.kind, Sync::Kind::kCommitBulkCopies);
}

TEST(Meaning, ModifiersChooseTheArithmetic) {
  const hooks::Arithmetic product = effects_of("HMMA.16816.F32.BF16 R4, R8, R12, R4").arithmetic;
  EXPECT_EQ(std::tuple(product.in, product.out, product.products),
            std::tuple(Number::kBf16, Number::kF32, 16U * 8 * 16));
  EXPECT_EQ(effects_of("F2F.F64.F32 R2, R0").arithmetic.out, Number::kF64);
  EXPECT_FALSE(effects_of("FMUL.SAT R0, R1, R2").arithmetic.is_plain);
  EXPECT_EQ(effects_of("UIADD3 UR4, UR4, 0x1, URZ").pipe, Pipe::kUniform);
}

}  // namespace
}  // namespace wg::sm
