#include "machine/sm/absent_opcodes.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace wg::sm {
namespace {

constexpr auto kAbsent = std::to_array<AbsentOpcodes>({
    // No compiler of compute code writes these.
    {"FADD32I FFMA32I FMUL32I HADD2_32I HFMA2_32I HMUL2_32I IADD32I MOV32I",
     "is another name for the form with an immediate, which nvdisasm prints without 32I"},
    {"IMUL IMUL32I ISCADD ISCADD32I IDP4A LOP LOP32I ULOP ULOP32I PSETP UPSETP SHL SHR USHL USHR",
     "is a special case of IMAD, LEA, IDP, LOP3, PLOP3 or SHF, which ptxas writes in its place"},
    {"JMP JMX JMXU", "jumps to an absolute address, where ptxas writes BRA, BRX, BRXU or CALL"},
    {"FSWZADD KILL TMML", "serves pixel shaders, and no PTX instruction becomes it"},
    {"SUATOM", "is a surface atomic with a result, which only graphics shaders have"},
    {"UCLEA", "addresses a bindless constant bank, which only graphics shaders have"},
    {"CCTLT GETLMEMBASE SETLMEMBASE SETCTAID R2B RTT WARPGROUPSET",
     "manages the state of a warp or a cache for the driver, and no PTX instruction becomes it"},
    // Only the manual has these.
    {"LDT STT", "is another name for LDTM or STTM, which nvdisasm prints in its place"},
});

}  // namespace

std::span<const AbsentOpcodes> absent_opcodes() { return kAbsent; }

std::string_view why_absent(std::string_view opcode) {
  for (const AbsentOpcodes& group : kAbsent) {
    if (std::ranges::count(split(group.opcodes, ' '), opcode) != 0) return group.reason;
  }
  return {};
}

}  // namespace wg::sm
