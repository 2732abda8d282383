// How a plan for several GPUs deals its data out among them.
#pragma once

#include "in_program/api/cufft/plan.h"

namespace wg::api::cufft {

// `rows` runs of bytes in the whole array as the host has it. A GPU stores its blocks, and their runs, with no gaps.
struct Block {
  u64 bytes() const { return width * rows; }

  u64 offset = 0, width = 0, rows = 1, pitch = 0;
};

class Distribution {
 public:
  // Refuses a shape that so many GPUs cannot share.
  Distribution(const Shape& shape, u64 gpus);

  // Each GPU has whole members of a batch. A single transform is cut up, and running it changes its format.
  bool is_batch() const { return shape_.batch > 1; }
  bool is_line() const { return !is_batch() && shape_.lengths.size() == 1; }
  u64 members_on(u64 gpu) const;
  // Whether a transform can start from that format.
  bool takes(int format) const;
  static int format_after(int format);

  std::vector<Block> blocks_on(u64 gpu, int format) const;
  // Room for each format that the data may come to have.
  u64 bytes_on(u64 gpu, int format) const;
  std::vector<u64> work_bytes() const;
  // Of a line.
  cufftXt1dFactors factors() const;

 private:
  std::vector<Block> blocks_of_line(u64 gpu, int format) const;

  Shape shape_;
  u64 gpus_;
};

}  // namespace wg::api::cufft
