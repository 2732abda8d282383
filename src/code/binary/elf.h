// A checked view of a little-endian ELF64 file: host programs and cubins alike.
#pragma once

#include <string_view>
#include <vector>

#include "support/bytes.h"

namespace wg::binary {

struct Section {
  u32 index = 0;
  std::string_view name;
  u32 type = 0;
  u64 flags = 0, address = 0, size = 0, alignment = 0;
  u32 link = 0, info = 0;
  Bytes bytes;  // Empty for a section that takes no room in the file.
};

struct Symbol {
  std::string_view name;
  u64 value = 0, size = 0;
  u32 section = 0;  // 0 if undefined.
  u8 type = 0, other = 0;
};

struct Relocation {
  u64 offset = 0;
  u32 type = 0, symbol = 0;
  i64 addend = 0;
  bool addend_in_place = false;  // REL, not RELA: the field itself holds the addend.
};

// Views point into the bytes given, which must outlive this. Every reader throws BadInput on a corrupt file.
class Elf {
 public:
  explicit Elf(Bytes file);

  static bool has_magic(Bytes file);
  // How far a file reaches, for one that arrives as a bare pointer. `readable` bounds it.
  static u64 extent(Bytes readable);

  u16 machine() const { return machine_; }
  u32 flags() const { return flags_; }
  u8 abi_version() const { return abi_version_; }

  const std::vector<Section>& sections() const { return sections_; }
  const Section& section(u64 index) const;
  const Section* find(std::string_view name) const;

  // The full symbol table; empty in a stripped file.
  std::vector<Symbol> symbols() const;
  static bool holds_relocations(const Section& section);
  static std::vector<Relocation> relocations(const Section& section);

 private:
  u16 machine_ = 0;
  u32 flags_ = 0;
  u8 abi_version_ = 0;
  std::vector<Section> sections_;
};

}  // namespace wg::binary
