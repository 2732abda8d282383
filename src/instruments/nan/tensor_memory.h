// Follows marks through tcgen05. No watcher sees what tensor memory holds, so each column keeps the worst number that
// has gone into it, and its results are judged as they are loaded.
#pragma once

#include "instruments/nan/memories.h"

namespace wg::nan {

class TensorMemory {
 public:
  explicit TensorMemory(Memories& memories) : memories_(memories) {}

  // While the instruction runs, and after it.
  void add(const Step& step, const hooks::TensorWork& work);
  void follow(const Step& step);

 private:
  struct Column {
    Input worst;
    Spot product;  // The one that brought it in. Without a site, there has been no product of floats.

    void keep_worse(const Column& other);
  };

  Input worst_in_lines(const Step& step, const hooks::TensorWork& work);

  Memories& memories_;
  std::map<std::pair<u32, u32>, std::vector<Column>> strips_;  // By rank, and by quarter of the lanes.
  std::map<unsigned, Column> loaded_;                          // By warp.
};

}  // namespace wg::nan
