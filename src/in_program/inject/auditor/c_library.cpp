#include "in_program/inject/auditor/c_library.h"

#include <elf.h>
#include <sys/mman.h>

#include <array>

namespace wg::inject {
namespace {

constexpr u64 kPage = 4 * kKiB, kJumpBytes = 12;

// All zeros if the library has no such function.
Elf64_Sym function_named(const binary::Elf& library, std::string_view name) {
  const binary::Section* table = library.find(".dynsym");
  if (table == nullptr) return {};
  const ByteReader entries(table->bytes, "ELF file");
  const std::string_view names = as_text(library.section(table->link).bytes);
  for (u64 at = 0; at + sizeof(Elf64_Sym) <= entries.size(); at += sizeof(Elf64_Sym)) {
    const auto entry = entries.at<Elf64_Sym>(at);
    if (entry.st_name >= names.size() || names.substr(entry.st_name, name.size()) != name) continue;
    if (names.substr(entry.st_name + name.size()).starts_with('\0')) return entry;
  }
  return {};
}

}  // namespace

u64 address_in(const LoadedFile& library, std::string_view name) {
  const u64 offset = function_named(library.elf(), name).st_value;
  return offset == 0 ? 0 : library.base() + offset;
}

void replace(const LoadedFile& library, std::string_view name, u64 replacement) {
  const Elf64_Sym function = function_named(library.elf(), name);
  const u64 address = library.base() + function.st_value, first = round_down(address, kPage);
  const u64 length = address + kJumpBytes - first;
  if (function.st_size < kJumpBytes || mprotect(pointer_to(first), length, PROT_READ | PROT_WRITE) != 0) return;
  u8* code = pointer_to<u8>(address);
  store(code, std::array<u8, 2>{0x48, 0xb8});  // movabs $replacement, %rax
  store(code + 2, replacement);
  store(code + 10, std::array<u8, 2>{0xff, 0xe0});  // jmp *%rax
  mprotect(pointer_to(first), length, PROT_READ | PROT_EXEC);
}

}  // namespace wg::inject
