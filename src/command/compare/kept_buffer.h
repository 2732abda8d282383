// Reads a buffer back from the store, a chunk at a time.
#pragma once

#include <fstream>

#include "records/capture.h"

namespace wg::compare {

// What was not kept reads as unwritten.
class KeptBuffer {
 public:
  // `use` may be null.
  KeptBuffer(const Path& store, const records::BufferUse* use);

  // Both are multiples of 8. Throws Stop if the store cannot be read.
  void load(u64 offset, u64 size);
  // Whether it is known what a byte holds, though it was not written.
  bool holds(u64 offset) const { return !is_fetched_ && offset >= begin_ && offset < end_; }

  std::vector<u8> bytes, written;

 private:
  std::ifstream content_, mask_;
  u64 begin_ = 0, end_ = 0;
  bool is_fetched_ = false;
};

}  // namespace wg::compare
