// Holds the instruction table to the Instruction Set Reference in NVIDIA's CUDA Binary Utilities manual.
#include <gtest/gtest.h>

#include <set>

#include "machine/sm/absent_opcodes.h"
#include "machine/sm/decoder.h"
#include "machine/sm/table.h"
#include "support/text.h"

namespace wg::sm {
namespace {

constexpr std::string_view kInEveryList =
    "FADD FADD32I FCHK FFMA32I FFMA FMNMX FMUL FMUL32I FSEL FSET FSETP FSWZADD MUFU HADD2 HADD2_32I HFMA2 HFMA2_32I "
    "HMMA HMUL2 HMUL2_32I HSET2 HSETP2 DADD DFMA DMUL DSETP BMSK BREV FLO IABS IADD IADD3 IADD32I IDP IDP4A IMAD IMMA "
    "IMNMX IMUL IMUL32I ISCADD ISCADD32I ISETP LEA LOP LOP3 LOP32I POPC SHF SHL SHR VABSDIFF VABSDIFF4 F2F F2I I2F I2I "
    "I2IP FRND MOV MOV32I MOVM PRMT SEL SGXT SHFL PLOP3 PSETP P2R R2P LD LDC LDG LDL LDS LDSM ST STG STL STS MATCH "
    "QSPC "
    "ATOM ATOMS ATOMG CCTL CCTLL ERRBAR MEMBAR CCTLT R2UR S2UR UBMSK UBREV UCLEA UFLO UIADD3 UIMAD UISETP ULEA ULOP "
    "ULOP3 ULOP32I UMOV UP2UR UPLOP3 UPOPC UPRMT UPSETP UR2UP USEL USGXT USHF USHL USHR VOTEU TEX TLD TLD4 TMML TXD "
    "TXQ "
    "SUATOM SULD SURED SUST BMOV BPT BRA BREAK BRX BRXU BSSY BSYNC CALL EXIT JMP JMX JMXU KILL NANOSLEEP RET RPCMOV "
    "WARPSYNC YIELD B2R BAR CS2R DEPBAR GETLMEMBASE LEPC NOP PMTRIG S2R SETCTAID SETLMEMBASE VOTE";
constexpr std::string_view kFromAmpere = "HMNMX2 DMMA I2FP F2IP LDGDEPBAR LDGSTS REDUX UF2FP";
constexpr std::string_view kFromHopper =
    "VHMNMX VIADD VIADDMNMX VIMNMX VIMNMX3 FENCE LDGMC STSM STAS SYNCS REDAS REDG UCGABAR_ARV UCGABAR_WAIT ULEPC "
    "USETMAXREG UBLKCP UBLKPF UBLKRED UTMACCTL UTMACMDFLUSH UTMALDG UTMAPF UTMAREDG UTMASTG ACQBULK CGAERRBAR ELECT "
    "ENDCOLLECTIVE PREEXIT";
constexpr std::string_view kOnlyBlackwell =
    "FADD2 FFMA2 FHADD FHFMA FMNMX3 FMUL2 OMMA QMMA CREDUX CS2UR LDCU UFADD UF2F UF2I UF2IP UFFMA UFMNMX UFMUL UFRND "
    "UFSEL UFSET UFSETP UI2F UI2FP UI2I UI2IP UIABS UIMNMX UGETNEXTWORKID UMEMSETS UREDGR USTGR UVIADD UVIMNMX "
    "UVIRTCOUNT LDT LDTM STT STTM UTCATOMSWS UTCBAR UTCCP UTCHMMA UTCIMMA UTCOMMA UTCQMMA UTCSHIFT ACQSHMINIT";

struct OpcodeList {
  std::string_view architecture;
  std::vector<std::string_view> parts;
};

const std::vector<OpcodeList> kLists{
    {"Turing", {kInEveryList, "BMMA RED ULDC R2B RTT"}},
    {"Ampere and Ada", {kInEveryList, kFromAmpere, "BMMA RED ULDC"}},
    {"Hopper", {kInEveryList, kFromAmpere, kFromHopper, "BMMA ULDC BGMMA HGMMA IGMMA QGMMA WARPGROUP WARPGROUPSET"}},
    {"Blackwell", {kInEveryList, kFromAmpere, kFromHopper, kOnlyBlackwell}},
};

// These have no rows of their own: each is decoded by the row of its name without the U.
constexpr auto kUniformForms = std::to_array<std::string_view>({
    "UBMSK UR4, UR5, UR6",
    "UBREV UR4, UR5",
    "UF2F.F16.F32 UR4, UR5",
    "UF2FP.F16.F32.PACK_AB UR4, UR5, UR6",
    "UF2I.TRUNC.NTZ UR4, UR5",
    "UF2IP.U8.F32.NTZ UR4, UR5, UR6, URZ",
    "UFADD UR4, UR5, -UR6",
    "UFFMA UR4, UR5, UR6, UR7",
    "UFLO.U32 UR4, UR5",
    "UFMNMX UR4, UR5, UR6, !UPT",
    "UFMUL UR4, UR5, UR6",
    "UFRND.FLOOR UR4, UR5",
    "UFSEL UR4, UR5, UR6, UP0",
    "UFSET.BF.GT.AND UR4, UR5, UR6, UPT",
    "UFSETP.GT.AND UP0, UPT, UR5, UR6, UPT",
    "UI2F.U32.RP UR4, UR5",
    "UI2FP.F32.S32 UR4, UR5",
    "UI2I.U8.S32.SAT UR4, UR5",
    "UI2IP.S8.S32.SAT UR4, UR5, UR6, UR7",
    "UIABS UR4, UR5",
    "UIADD3.64 UR4, UPT, UPT, UR6, 0x8, URZ",
    "UIMAD UR4, UR5, UR6, URZ",
    "UIMNMX.S64 UPT, UPT, UR4, UR6, UR8, UPT, !UPT",
    "UISETP.NE.AND UP0, UPT, UR4, URZ, UPT",
    "ULDC UR4, c[0x0][0x28]",
    "ULEA UR4, UR5, UR6, 0x18",
    "ULEPC UR4",
    "ULOP3.LUT UR4, UR5, 0x1, URZ, 0xc0, !UPT",
    "UMOV UR4, 0x1",
    "UPLOP3.LUT UP0, UPT, UPT, UPT, UPT, 0x80, 0x8",
    "UPOPC UR4, UR5",
    "UPRMT UR4, UR5, 0x5410, URZ",
    "USEL UR4, UR5, UR6, UP0",
    "USGXT.U32 UR4, UR5, 0x18",
    "USHF.L.U32 UR4, UR5, 0x2, URZ",
    "UVIADD.16x2 UR4, UR5, UR6",
    "UVIMNMX.S32 UR4, UR5, UR6, UPT",
});

std::string refusal_of(std::string_view line) {
  OpDetail detail{.instruction = sass::parse(line)};
  decode(detail, {.sm = 120, .end = 16});
  return detail.refusal;
}

std::set<std::string_view> opcodes_of(const OpcodeList& list) {
  std::set<std::string_view> opcodes;
  for (const std::string_view part : list.parts) {
    for (const std::string_view opcode : split(part, ' ')) opcodes.insert(opcode);
  }
  return opcodes;
}

TEST(OpcodeLists, EachOpcodeHasEitherARowOrAReason) {
  std::set<std::string, std::less<>> uniform;
  for (const std::string_view line : kUniformForms) {
    EXPECT_EQ(refusal_of(line), "") << line;
    uniform.insert(sass::parse(line).opcode);
  }
  for (const OpcodeList& list : kLists) {
    for (const std::string_view opcode : opcodes_of(list)) {
      const bool has_row = find_row(opcode) != nullptr || uniform.contains(opcode);
      EXPECT_EQ(has_row, why_absent(opcode).empty()) << opcode << " of " << list.architecture;
    }
  }
}

TEST(OpcodeLists, AnAbsentOpcodeIsInTheManualAndStopsWithItsReason) {
  std::set<std::string_view> listed;
  for (const OpcodeList& list : kLists) listed.merge(opcodes_of(list));
  for (const AbsentOpcodes& group : absent_opcodes()) {
    for (const std::string_view opcode : split(group.opcodes, ' ')) {
      EXPECT_TRUE(listed.contains(opcode)) << opcode;
      EXPECT_EQ(refusal_of(text("{} UR4", opcode)),
                text("the opcode {} has no row in the instruction table: it {}", opcode, group.reason));
    }
  }
}

}  // namespace
}  // namespace wg::sm
