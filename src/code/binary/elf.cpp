#include "code/binary/elf.h"

#include <elf.h>

#include <algorithm>

namespace wg::binary {
namespace {

constexpr std::string_view kElfFile = "ELF file";

// Before linking, cubins mark global, local and shared memory with section types of their own.
bool takes_no_room(const Elf64_Ehdr& file, const Elf64_Shdr& section) {
  const u32 type = section.sh_type;
  const bool unlinked_memory = type == SHT_LOPROC + 7 || type == SHT_LOPROC + 9 || type == SHT_LOPROC + 10;
  constexpr u32 kReservedShared = SHT_LOPROC + 0x15;
  return type == SHT_NOBITS || type == SHT_NULL ||
         (file.e_machine == EM_CUDA && (unlinked_memory || type == kReservedShared));
}

Elf64_Ehdr read_header(const ByteReader& reader) {
  const auto header = reader.at<Elf64_Ehdr>(0);
  reader.require(Elf::has_magic(reader.slice(0, sizeof header)),
                 "it does not start as a little-endian ELF64 file does");
  reader.require(header.e_shoff == 0 || header.e_shentsize == sizeof(Elf64_Shdr),
                 "its section headers have a bad size");
  return header;
}

std::vector<Elf64_Shdr> read_section_headers(const ByteReader& reader, const Elf64_Ehdr& header) {
  if (header.e_shoff == 0) return {};
  // A count too large for the file header stands in section 0.
  const u64 count = header.e_shnum != 0 ? header.e_shnum : reader.at<Elf64_Shdr>(header.e_shoff).sh_size;
  reader.require(count > 0 && count <= 0xffff'ffff, "its section count is impossible");
  const Bytes table = reader.slice(header.e_shoff, count * sizeof(Elf64_Shdr));
  std::vector<Elf64_Shdr> headers(count);
  std::memcpy(headers.data(), table.data(), table.size());
  return headers;
}

// Names may share their ends, and sections their bytes. A file made of little else would take quadratic time to read.
class OverlapLimit {
 public:
  explicit OverlapLimit(u64 bytes) : left_(64 * kKiB + 16 * bytes) {}

  void count(u64 bytes) {
    if (bytes > left_) throw_corrupt(kElfFile, "its sections or names overlap many times over");
    left_ -= bytes;
  }

 private:
  u64 left_;
};

}  // namespace

bool Elf::has_magic(Bytes file) {
  return as_text(file).starts_with("\177ELF\2\1");  // Class 2 is 64-bit; encoding 1 is little-endian.
}

u64 Elf::extent(Bytes readable) {
  const ByteReader reader(readable, kElfFile);
  const Elf64_Ehdr header = read_header(reader);
  const std::vector<Elf64_Shdr> headers = read_section_headers(reader, header);
  u64 end = header.e_shoff + headers.size() * sizeof(Elf64_Shdr);
  const auto include = [&](u64 offset, u64 size) { end = std::max(end, offset + reader.slice(offset, size).size()); };
  include(header.e_phoff, u64{header.e_phnum} * header.e_phentsize);
  for (const Elf64_Shdr& section : headers) {
    if (!takes_no_room(header, section)) include(section.sh_offset, section.sh_size);
  }
  return std::max<u64>(end, sizeof header);
}

Elf::Elf(Bytes file) {
  const ByteReader reader(file, kElfFile);
  const Elf64_Ehdr header = read_header(reader);
  machine_ = header.e_machine;
  flags_ = header.e_flags;
  abi_version_ = header.e_ident[EI_ABIVERSION];

  const std::vector<Elf64_Shdr> headers = read_section_headers(reader, header);
  if (headers.empty()) return;
  const u32 names_index = header.e_shstrndx == SHN_XINDEX ? headers[0].sh_link : header.e_shstrndx;
  reader.require(names_index < headers.size(), "its table of section names does not exist");
  const ByteReader names(reader.slice(headers[names_index].sh_offset, headers[names_index].sh_size), kElfFile);
  sections_.reserve(headers.size());
  OverlapLimit limit(file.size());
  for (const Elf64_Shdr& entry : headers) {
    sections_.push_back(
        {.index = static_cast<u32>(sections_.size()),
         .name = names.string_at(entry.sh_name),
         .type = entry.sh_type,
         .flags = entry.sh_flags,
         .address = entry.sh_addr,
         .size = entry.sh_size,
         .alignment = entry.sh_addralign,
         .link = entry.sh_link,
         .info = entry.sh_info,
         .bytes = takes_no_room(header, entry) ? Bytes() : reader.slice(entry.sh_offset, entry.sh_size)});
    limit.count(sections_.back().name.size() + sections_.back().bytes.size());
  }
}

const Section& Elf::section(u64 index) const {
  if (index >= sections_.size()) throw_corrupt(kElfFile, "it refers to a section that does not exist");
  return sections_[index];
}

const Section* Elf::find(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? nullptr : &*found;
}

std::vector<Symbol> Elf::symbols() const {
  const auto table = std::ranges::find(sections_, u32{SHT_SYMTAB}, &Section::type);
  if (table == sections_.end()) return {};
  const auto wide_indices = std::ranges::find(sections_, u32{SHT_SYMTAB_SHNDX}, &Section::type);
  const ByteReader entries(table->bytes, kElfFile), names(section(table->link).bytes, kElfFile);
  const ByteReader indices(wide_indices == sections_.end() ? Bytes() : wide_indices->bytes, kElfFile);
  std::vector<Symbol> symbols(entries.size() / sizeof(Elf64_Sym));
  OverlapLimit limit(entries.size() + names.size());
  for (u64 i = 0; i < symbols.size(); ++i) {
    const auto entry = entries.at<Elf64_Sym>(i * sizeof(Elf64_Sym));
    symbols[i] = {.name = names.string_at(entry.st_name),
                  .value = entry.st_value,
                  .size = entry.st_size,
                  .section = entry.st_shndx == SHN_XINDEX ? indices.at<u32>(4 * i) : entry.st_shndx,
                  .type = static_cast<u8>(ELF64_ST_TYPE(entry.st_info)),
                  .other = entry.st_other};
    limit.count(symbols[i].name.size());
  }
  return symbols;
}

bool Elf::holds_relocations(const Section& section) { return section.type == SHT_REL || section.type == SHT_RELA; }

std::vector<Relocation> Elf::relocations(const Section& section) {
  const bool in_place = section.type == SHT_REL;
  const u64 entry_size = in_place ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
  const ByteReader reader(section.bytes, kElfFile);
  std::vector<Relocation> relocations;
  for (u64 at = 0; at < reader.size(); at += entry_size) {
    const auto entry = reader.at<Elf64_Rel>(at);
    relocations.push_back({.offset = entry.r_offset,
                           .type = low_word(entry.r_info),
                           .symbol = high_word(entry.r_info),
                           .addend = in_place ? 0 : reader.at<i64>(at + sizeof entry),
                           .addend_in_place = in_place});
  }
  return relocations;
}

}  // namespace wg::binary
