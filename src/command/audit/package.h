// Wheels, conda and Debian packages, zip and tar files, and single compressed files, read through libarchive.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "code/binary/device_code.h"

struct archive;

namespace wg::audit {

// Every function throws BadInput.
class Package {
 public:
  struct Member {
    std::string name;  // Empty for the content of a single compressed file.
    std::optional<u64> size;
  };

  static bool has_magic(Bytes head);

  explicit Package(const binary::FileView& file);
  Package(const Package&) = delete;
  Package& operator=(const Package&) = delete;

  // Whether a member can be passed over without unpacking it.
  bool has_index() const { return has_index_; }
  // The next regular file.
  std::optional<Member> next();
  // Up to `most` more bytes of that member; none at its end.
  std::string read(size_t most);

 private:
  [[noreturn]] void refuse() const;

  binary::FileView file_;
  u64 position_ = 0;
  Bytes lent_;
  bool has_index_;
  std::unique_ptr<archive, int (*)(archive*)> reader_;
};

}  // namespace wg::audit
