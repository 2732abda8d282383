#include <elf.h>

#include <unordered_map>
#include <utility>

#include "code/binary/cubin.h"
#include "code/binary/cubin_records.h"
#include "code/binary/outline.h"

namespace wg::binary {
namespace {

constexpr u64 kInstructionBytes = 16;
constexpr u64 kLargestStub = 128 * kInstructionBytes;

// Bits 8:0 of an instruction, which are the same from sm_70 to sm_121.
enum Opcode : u16 {
  kCallAbsolute = 0x143,
  kCallRelative = 0x144,
  kBranch = 0x147,
  kExit = 0x14d,
  kBreakpoint = 0x15c,
  kFirstAccess = 0x160,  // Textures and memory, from here on, with these exceptions:
  kLoadConstant = 0x182,
  kLoadLocal = 0x183,
  kStoreLocal = 0x187,
  kLoadUniformConstant = 0x1ac,
  kReadUniformSpecial = 0x1c3,
};

struct Census {
  u32 calls = 0, exits = 0, traps = 0, accesses = 0, branches = 0, guarded = 0;
};

Census count_instructions(Bytes code) {
  Census census;
  for (u64 at = 0; at + kInstructionBytes <= code.size(); at += kInstructionBytes) {
    const u16 start = load<u16>(&code[at]);
    census.guarded += field(start, 15, 12) != 7 ? 1 : 0;
    switch (const u64 opcode = field(start, 8, 0)) {
      case kCallAbsolute:
      case kCallRelative: ++census.calls; break;
      case kBranch: ++census.branches; break;
      case kExit: ++census.exits; break;
      case kBreakpoint: ++census.traps; break;
      case kLoadConstant:
      case kLoadLocal:
      case kStoreLocal:
      case kLoadUniformConstant:
      case kReadUniformSpecial: break;
      default: census.accesses += opcode >= kFirstAccess ? 1 : 0;
    }
  }
  return census;
}

Body body_of(Bytes code, Bytes records, const std::vector<Symbol>& symbols) {
  constexpr u8 kParameterBytes = 0x19, kExternals = 0x0f, kSystemCallOffsets = 0x46;
  if (code.size() > kLargestStub) return Body::kWorks;
  const Census census = count_instructions(code);
  if (census.traps != 0 && census.exits == 0 && census.guarded == 0) return Body::kTraps;
  if (census.accesses != 0) return Body::kWorks;

  bool has_parameters = false, asserts = false;
  u64 system_calls = 0;
  for (const Record& record : read_records(records)) {
    if (record.attribute == kParameterBytes) has_parameters = record.value != 0;
    if (record.attribute == kSystemCallOffsets) system_calls += record.payload.size() / 4;
    for (u64 at = 0; record.attribute == kExternals && at < record.payload.size(); at += 4) {
      const u32 index = record.payload.at<u32>(at);
      asserts = asserts || (index < symbols.size() && symbols[index].name == "__assertfail");
    }
  }
  if (census.calls > system_calls) return Body::kWorks;
  if (census.traps != 0 || (asserts && census.calls != 0)) return census.guarded == 0 ? Body::kTraps : Body::kMayTrap;
  // Every function ends in one branch, to itself.
  const bool only_returns = census.calls == 0 && census.guarded == 0 && census.branches <= 1 && census.exits == 1;
  return has_parameters && only_returns ? Body::kEmpty : Body::kWorks;
}

}  // namespace

Outline outline_cubin(Bytes cubin, Bodies bodies) {
  const Elf elf(cubin);
  if (elf.machine() != EM_CUDA) throw_corrupt("cubin", "it is an ELF file for another processor");
  if (elf.sections().empty()) throw_corrupt("cubin", "it has no sections");
  Outline outline{
      .target = Cubin::target_of(elf), .virtual_sm = virtual_sm_of(elf), .toolkit = toolkit_version_of(elf)};
  // Older GPUs encode their instructions in another way.
  const bool reads_bodies = bodies == Bodies::kRead && outline.target.sm >= 70;
  std::unordered_map<u32, Bytes> records_of;
  for (const Section& section : elf.sections()) {
    if (reads_bodies && section.name.starts_with(".nv.info.")) records_of[section.info] = section.bytes;
  }
  const std::vector<Symbol> symbols = elf.symbols();
  for (const Symbol& symbol : symbols) {
    const bool is_defined = symbol.section != SHN_UNDEF && symbol.size != 0;
    outline.defines_anything |= is_defined && symbol.type != STT_SECTION && !symbol.name.starts_with(".nv.");
    if (!is_kernel(symbol)) continue;
    const Section& code = elf.section(symbol.section);
    if (symbol.name.empty()) throw_corrupt("cubin", "a kernel has no name");
    if (!code.name.starts_with(".text.")) throw_corrupt("cubin", "a kernel lies outside the code");
    // Taking the records out keeps a thousand symbols on one section from reading them a thousand times.
    const Bytes records = reads_bodies ? std::exchange(records_of[code.index], {}) : Bytes();
    outline.kernels.push_back({symbol.name, reads_bodies ? body_of(code.bytes, records, symbols) : Body::kWorks});
  }
  return outline;
}

}  // namespace wg::binary
