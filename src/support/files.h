// Files, mappings and scratch folders.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "support/bytes.h"

namespace wg {

using Path = std::filesystem::path;

// A whole regular file, read-only. Throws BadInput if it cannot be read.
class MappedFile {
 public:
  explicit MappedFile(const char* path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  Bytes bytes() const { return {static_cast<const u8*>(data_), size_}; }

 private:
  void* data_ = nullptr;
  size_t size_ = 0;
};

std::optional<std::string> read_file(const Path& path);
[[nodiscard]] bool write_all(int descriptor, std::string_view content);
// Throws Stop on failure.
void write_file(const Path& path, std::string_view content);

// A private folder under TMPDIR that is removed with its content.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const Path& path() const { return path_; }

 private:
  Path path_;
};

// The executable or shared library that is mapped at `address`; empty if there is none.
Path file_holding(const void* address);

}  // namespace wg
