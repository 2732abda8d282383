// What is worked out of a whole function before it runs.
#include <gtest/gtest.h>

#include "machine/sm/decoder.h"
#include "machine/sm/gangs.h"
#include "machine/sm/liveness.h"

namespace wg::sm {
namespace {

constexpr u64 kEveryRegister = ~u64{0};

struct Listing {
  Listing(std::initializer_list<std::string_view> lines) {
    for (const std::string_view line : lines) {
      OpDetail& detail = details.emplace_back(OpDetail{.instruction = sass::parse(line)});
      const u32 pc = low_word(ops.size());
      ops.push_back(decode(detail, {.sm = 90, .pc = pc, .end = low_word(lines.size())}));
      ops.back().pc = pc;
      EXPECT_EQ(detail.refusal, "") << line;
    }
    mark_live_registers(ops);
  }

  std::deque<OpDetail> details;
  std::vector<Op> ops;
};

u64 registers(std::initializer_list<unsigned> numbers) {
  u64 mask = 0;
  for (const unsigned number : numbers) mask |= u64{1} << number % 64;
  return mask;
}

TEST(Liveness, FollowsLoopsAndEndsAtAWrite) {
  const Listing loop{"MOV R1, RZ", "IADD3 R2, R1, R70, RZ", "MOV R1, R2", "@P0 BRA 0x10", "STS [R4], R2", "EXIT"};
  EXPECT_EQ(loop.ops[0].live, registers({4, 70}));
  EXPECT_EQ(loop.ops[2].live, registers({2, 4, 70}));
  EXPECT_EQ(loop.ops[3].live, registers({1, 2, 4, 70}));
  EXPECT_EQ(loop.ops[4].live, registers({2, 4}));
  EXPECT_EQ(loop.ops[5].live, 0U);
}

TEST(Liveness, AWriteThatMayNotHappenKeepsTheOldValue) {
  for (const std::string_view write : {"@P0 MOV R2, RZ", "ATOM.E.ADD.STRONG.GPU P0, R2, [RZ.64], RZ"})
    EXPECT_EQ(Listing({write, "STS [RZ], R2", "EXIT"}).ops[0].live, registers({2})) << write;
  EXPECT_EQ(Listing({"@P0 EXIT", "STS [RZ], R2", "EXIT"}).ops[0].live, registers({2}));
}

TEST(Liveness, CodeThatItCannotSeeNeedsEverything) {
  for (const std::string_view leaves : {"RET.REL.NODEC R20 0x0", "CALL.ABS.NOINC R4", "BRX R2 -0x10", "NOP"})
    EXPECT_EQ(Listing({leaves}).ops[0].live, kEveryRegister) << leaves;
  EXPECT_EQ(Listing({"WARPSYNC.COLLECTIVE R2, 0x20", "ENDCOLLECTIVE", "EXIT"}).ops[2].live, kEveryRegister);
}

TEST(Liveness, OnlyArithmeticOnRegistersMayRunInIdleLanes) {
  const Op product = Listing({"IMAD.WIDE R62, R1, 0x4, R2"}).ops[0];
  EXPECT_EQ(std::pair(product.lanes, product.written), std::pair(Op::kActiveOrAll, registers({62, 63})));
  for (const std::string_view line : {"BMOV.32 B6, R16", "LDS R2, [R1]", "FADD R2, R2, R2"})
    EXPECT_EQ(Listing({line}).ops[0].lanes, Op::kActive) << line;
}

TEST(Gangs, TakeOnlyAtomicsWhoseOrderStaysThatOfTheBlocks) {
  constexpr std::string_view kAtomic = "REDG.E.ADD.F32.FTZ.RN.STRONG.GPU desc[UR4][R2.64], R5";
  EXPECT_TRUE(suits_gangs(Listing({"@P0 EXIT", kAtomic, "EXIT", "BRA 0x30"}).ops));
  EXPECT_FALSE(suits_gangs(Listing({kAtomic, kAtomic, "EXIT"}).ops));
  EXPECT_FALSE(suits_gangs(Listing({kAtomic, "@P0 BRA 0x0", "EXIT"}).ops));
  EXPECT_FALSE(suits_gangs(Listing({"@P0 BRA 0x20", "NOP", kAtomic, "EXIT"}).ops));
}

bool suits_gangs_in_a_loop(std::string_view line) { return suits_gangs(Listing({line, "@P0 BRA 0x0", "EXIT"}).ops); }

TEST(Gangs, TakeAnAtomicWhoseOrderCannotShow) {
  for (const std::string_view line : {"REDG.E.ADD.STRONG.GPU desc[UR4][R2.64], R5", "ATOMS.EXCH R1, [R2], R5"})
    EXPECT_TRUE(suits_gangs_in_a_loop(line)) << line;
  for (const std::string_view line :
       {"REDG.E.INC.STRONG.GPU desc[UR4][R2.64], R5", "ATOMG.E.ADD.STRONG.GPU PT, R1, desc[UR4][R2.64], R5"})
    EXPECT_FALSE(suits_gangs_in_a_loop(line)) << line;
}

TEST(Gangs, TakeOnlyBarriersOfTheWholeBlock) {
  EXPECT_TRUE(suits_gangs_in_a_loop("BAR.SYNC.DEFER_BLOCKING 0x0"));
  for (const std::string_view line : {"BAR.SYNC.DEFER_BLOCKING 0x1, 0x40", "BAR.ARV 0x1, 0x40", "BAR.SYNC R2",
                                      "BAR.RED.POPC.DEFER_BLOCKING 0x0, P0", "BAR.RED.OR.DEFER_BLOCKING 0x0, !PT"})
    EXPECT_FALSE(suits_gangs_in_a_loop(line)) << line;
}

}  // namespace
}  // namespace wg::sm
