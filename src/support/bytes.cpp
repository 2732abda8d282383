#include "support/bytes.h"

#include "support/diagnostic.h"

namespace wg {

void throw_corrupt(std::string_view kind, std::string_view cause) {
  throw BadInput({.what = text("the {} is truncated or corrupt", kind),
                  .cause = std::string(cause),
                  .remedy = "rebuild the file that holds it, or copy that file again"});
}

Bytes ByteReader::slice(u64 offset, u64 size) const {
  if (offset > bytes_.size() || size > bytes_.size() - offset) {
    throw_corrupt(kind_, text("it refers to {} bytes at offset {}, but has only {}", size, offset, bytes_.size()));
  }
  return bytes_.subspan(offset, size);
}

std::string_view ByteReader::string_at(u64 offset) const {
  require(offset < bytes_.size(), "a name starts outside its table");
  const std::string_view rest = as_text(bytes_.subspan(offset));
  const size_t end = rest.find('\0');
  require(end != std::string_view::npos, "a name has no end");
  return rest.substr(0, end);
}

}  // namespace wg
