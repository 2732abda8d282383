// A file that the loader has just mapped. It is not yet relocated, and none of its code is running.
#pragma once

#include <string_view>
#include <vector>

#include "code/binary/elf.h"
#include "support/files.h"

namespace wg::inject {

struct DynamicSymbol {
  std::string_view name;
  u64 index;
  u64 value;
  bool is_defined;
};

// Throws BadInput if the file is corrupt.
class LoadedFile {
 public:
  LoadedFile(const char* path, u64 base) : file_(path), elf_(file_.bytes()), base_(base) {}

  const binary::Elf& elf() const { return elf_; }
  // What the loader added to the file's addresses.
  u64 base() const { return base_; }

  // Whether the names of its imports, exports and needed libraries hold this text.
  bool mentions(std::string_view text) const;
  // The global functions that it imports or exports.
  std::vector<DynamicSymbol> dynamic_functions() const;
  // Has the loader take `function` for the symbol: in this file if it is an import, and in all if it is an export.
  void rebind(const DynamicSymbol& symbol, const void* function) const;

 private:
  int protection_at(u64 address) const;

  MappedFile file_;
  binary::Elf elf_;
  u64 base_;
};

}  // namespace wg::inject
