// Checked reading of untrusted bytes. Every offset and size that comes from a file goes through here.
#pragma once

#include <span>
#include <string_view>

#include "support/bits.h"

namespace wg {

using Bytes = std::span<const u8>;

// Throws BadInput that calls the file `kind` ("fat binary", "ELF file") corrupt.
[[noreturn]] void throw_corrupt(std::string_view kind, std::string_view cause);

class ByteReader {
 public:
  ByteReader(Bytes bytes, std::string_view kind) : bytes_(bytes), kind_(kind) {}

  u64 size() const { return bytes_.size(); }
  Bytes slice(u64 offset, u64 size) const;
  std::string_view string_at(u64 offset) const;

  template <class T>
  T at(u64 offset) const {
    return load<T>(slice(offset, sizeof(T)).data());
  }

  void require(bool holds, std::string_view otherwise) const {
    if (!holds) throw_corrupt(kind_, otherwise);
  }

 private:
  Bytes bytes_;
  std::string_view kind_;
};

inline std::string_view as_text(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }
inline Bytes as_bytes(std::string_view value) { return {reinterpret_cast<const u8*>(value.data()), value.size()}; }

}  // namespace wg
