#include "in_program/inject/auditor/loaded_file.h"

#include <elf.h>
#include <sys/mman.h>

#include <cstring>

namespace wg::inject {
namespace {

constexpr std::string_view kKind = "ELF file";
constexpr u64 kPage = 4 * kKiB;

}  // namespace

bool LoadedFile::mentions(std::string_view text) const {
  const binary::Section* names = elf_.find(".dynstr");
  return names != nullptr && memmem(names->bytes.data(), names->bytes.size(), text.data(), text.size()) != nullptr;
}

std::vector<DynamicSymbol> LoadedFile::dynamic_functions() const {
  const binary::Section* table = elf_.find(".dynsym");
  if (table == nullptr) return {};
  const ByteReader entries(table->bytes, kKind), names(elf_.section(table->link).bytes, kKind);
  std::vector<DynamicSymbol> functions;
  for (u64 index = 0; index < entries.size() / sizeof(Elf64_Sym); ++index) {
    const auto entry = entries.at<Elf64_Sym>(index * sizeof(Elf64_Sym));
    if (entry.st_info != ELF64_ST_INFO(STB_GLOBAL, STT_FUNC)) continue;
    functions.push_back({names.string_at(entry.st_name), index, entry.st_value, entry.st_shndx != SHN_UNDEF});
  }
  return functions;
}

// Where two segments share a page, the later one was mapped over the earlier.
int LoadedFile::protection_at(u64 address) const {
  const ByteReader reader(file_.bytes(), kKind);
  const auto header = reader.at<Elf64_Ehdr>(0);
  int protection = PROT_NONE;
  for (u64 i = 0; i < header.e_phnum; ++i) {
    const auto segment = reader.at<Elf64_Phdr>(header.e_phoff + i * sizeof(Elf64_Phdr));
    const u64 start = round_down(segment.p_vaddr, kPage), end = segment.p_vaddr + segment.p_memsz;
    if (segment.p_type != PT_LOAD || address < start || address >= round_up(end, kPage)) continue;
    protection = PROT_READ;
    if ((segment.p_flags & PF_W) != 0) protection |= PROT_WRITE;
    if ((segment.p_flags & PF_X) != 0) protection |= PROT_EXEC;
  }
  return protection;
}

void LoadedFile::rebind(const DynamicSymbol& symbol, const void* function) const {
  const binary::Section& table = *elf_.find(".dynsym");
  const u64 address = table.address + symbol.index * sizeof(Elf64_Sym);
  const int protection = protection_at(address);
  const u64 first = round_down(base_ + address, kPage);
  const u64 length = base_ + address + sizeof(Elf64_Sym) - first;
  if (protection == PROT_NONE || mprotect(pointer_to(first), length, PROT_READ | PROT_WRITE) != 0) return;
  Elf64_Sym& entry = *pointer_to<Elf64_Sym>(base_ + address);
  entry.st_value = address_of(function) - base_;
  if (!symbol.is_defined) {
    // The loader looks no further for a hidden symbol than the file's own definition.
    entry.st_other = STV_HIDDEN;
    entry.st_shndx = static_cast<u16>(table.index);
  }
  mprotect(pointer_to(first), length, protection);
}

}  // namespace wg::inject
