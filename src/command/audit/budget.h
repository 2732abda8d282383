// The limits that keep a small hostile file from costing much time, memory or disk.
#pragma once

#include "support/diagnostic.h"

namespace wg::audit {

constexpr u32 kDeepestNesting = 4;

// All that one file on disk may unpack to: packages, packages in those, and images.
class Budget {
 public:
  static constexpr u64 kAllowance = 64 * kMiB, kLargestRatio = 200;

  explicit Budget(u64 file_size) : left_(kAllowance + kLargestRatio * file_size) {}

  // Throws BadInput, and takes nothing, if that is too much.
  void take(u64 bytes) {
    if (bytes <= left_) {
      left_ -= bytes;
      return;
    }
    throw BadInput({"it looks like a decompression bomb",
                    text("a file may unpack to {} MiB plus {} times its size, and this goes past that",
                         kAllowance / kMiB, kLargestRatio),
                    "if you trust it, unpack it, or build it with --compress-mode=none"});
  }

 private:
  u64 left_;
};

}  // namespace wg::audit
