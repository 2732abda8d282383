// The card's answers as digests: a file for each opcode, with a line for each variant that gives its key and then the
// digest of each kernel.
#pragma once

#include <map>

#include "differential/kernel.h"
#include "support/files.h"

namespace wg::differential {

constexpr u32 kRecordedSm = 90;

// FP64 instructions pass on one of their NaN sources, and which one depends on the order that ptxas gives them. So
// other architectures are held only to `portable`, which makes all FP64 NaNs one. It is written, after a slash, only
// where it differs.
struct Digest {
  u32 exact = 0, portable = 0;
};

Digest digest_of(const Kernel& kernel, std::string buffers);
std::string with_one_double_nan(const Kernel& kernel, std::string buffers);

class Records {
 public:
  explicit Records(Path folder) : folder_(std::move(folder)) {}

  std::optional<Digest> find(const Kernel& kernel);
  // Kernels must come whole variants at a time, in order.
  void add(const Kernel& kernel, Digest digest);
  // Replaces the file of each opcode that was added to.
  void write() const;

 private:
  using Lines = std::map<u64, std::vector<Digest>>;

  Path folder_;
  std::map<std::string, Lines> opcodes_;
};

}  // namespace wg::differential
