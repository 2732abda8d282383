#include "code/binary/cubin_records.h"

#include <elf.h>

#include "code/binary/cubin.h"

namespace wg::binary {
namespace {

constexpr u8 kApiVersion = 0x37;  // 128 for 12.8.

}  // namespace

std::vector<Record> read_records(Bytes section) {
  constexpr std::string_view kKind = "cubin";
  constexpr u8 kByteFormat = 2, kPayloadFormat = 4;
  const ByteReader reader(section, kKind);
  std::vector<Record> records;
  for (u64 at = 0; at < reader.size();) {
    const u8 format = reader.at<u8>(at);
    const u16 value = format == kByteFormat ? reader.at<u8>(at + 2) : reader.at<u16>(at + 2);
    const Bytes payload = format == kPayloadFormat ? reader.slice(at + 4, value) : Bytes();
    records.push_back({reader.at<u8>(at + 1), value, ByteReader(payload, kKind)});
    at += 4 + payload.size();
  }
  return records;
}

bool is_kernel(const Symbol& symbol) {
  constexpr u8 kKernelSymbol = 0x10;
  return symbol.type == STT_FUNC && (symbol.other & kKernelSymbol) != 0 && symbol.section != SHN_UNDEF;
}

u32 virtual_sm_of(const Elf& cubin) {
  if (cubin.abi_version() < 8) return low_word(field(cubin.flags(), 23, 16));
  // The note has a 12-byte header and a 12-byte owner, then a version and the architecture.
  const Section* note = cubin.find(".note.nv.cuinfo");
  return note != nullptr && note->bytes.size() >= 28 ? load<u16>(&note->bytes[26]) : Cubin::target_of(cubin).sm;
}

u32 toolkit_version_of(const Elf& cubin) {
  for (const Section& section : cubin.sections()) {
    if (!section.name.starts_with(".nv.info.")) continue;
    for (const Record& record : read_records(section.bytes)) {
      if (record.attribute == kApiVersion)
        return record.payload.at<u32>(0) / 10 * 1000 + record.payload.at<u32>(0) % 10 * 10;
    }
  }
  return 0;
}

void limit_toolkit_version(std::string& cubin, u32 version) {
  const u32 limit = version / 1000 * 10 + version % 1000 / 10;
  const Elf elf(as_bytes(cubin));
  for (const Section& section : elf.sections()) {
    if (!section.name.starts_with(".nv.info.")) continue;
    for (const Record& record : read_records(section.bytes)) {
      if (record.attribute != kApiVersion || record.payload.at<u32>(0) <= limit) continue;
      const auto offset = record.payload.slice(0, sizeof limit).data() - as_bytes(cubin).data();
      store(cubin.data() + offset, limit);
    }
  }
}

std::vector<u32> callers_of(const Elf& cubin, u32 symbol) {
  constexpr u8 kExterns = 0x0f;  // A list of symbols.
  std::vector<u32> callers;
  for (const Section& section : cubin.sections()) {
    if (!section.name.starts_with(".nv.info.")) continue;
    for (const Record& record : read_records(section.bytes)) {
      for (u64 at = 0; record.attribute == kExterns && at + 4 <= record.payload.size(); at += 4) {
        if (record.payload.at<u32>(at) == symbol) callers.push_back(section.info);
      }
    }
  }
  return callers;
}

std::vector<u32> spill_offsets(const Elf& cubin, u32 text_section) {
  constexpr u8 kAnnotations = 0x55;  // Pairs of a kind and an offset.
  constexpr u32 kSpillOrRefill = 1;
  std::vector<u32> offsets;
  for (const Section& section : cubin.sections()) {
    if (section.info != text_section || !section.name.starts_with(".nv.info.")) continue;
    for (const Record& record : read_records(section.bytes)) {
      for (u64 at = 0; record.attribute == kAnnotations && at + 8 <= record.payload.size(); at += 8) {
        if (record.payload.at<u32>(at) == kSpillOrRefill) offsets.push_back(record.payload.at<u32>(at + 4));
      }
    }
  }
  return offsets;
}

}  // namespace wg::binary
