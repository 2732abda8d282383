// Finds races and undefined values in the tensor memory of one cluster. Its shadow has a cell for every 16 lanes of a
// column, which is the least that an instruction takes.
//
// Products, copies and shifts run in the order of their issue. Anything else is ordered after one of them only through
// a commit that covers it, and after another warp's tcgen05.st only through that warp's tcgen05.wait::st.
#pragma once

#include "instruments/check/kernel/accesses.h"

namespace wg::check {

class TensorMemoryCheck {
 public:
  TensorMemoryCheck(LaunchState& launch, Accesses& accesses) : launch_(launch), accesses_(accesses) {}

  void add(const Step& step, const hooks::TensorWork& work);
  void wait_for_stores(const Step& step);
  // A node that covers the warp's products, copies and shifts so far.
  NodeId commit(const Step& step);

 private:
  using Use = hooks::TensorCells::Use;

  struct Touch {
    const Site* site = nullptr;
    u32 rank = 0, thread = 0;
    Tick tick = 0;    // Of its issue.
    Tick flight = 0;  // 0 for a load, which is done before its warp goes on.

    bool operator==(const Touch&) const = default;
  };
  struct Cell {
    Touch write;
    std::array<Touch, 2> reads;  // The latest of two warps.
    Taint taint = kNeverWritten;
    bool is_allocated = false;
  };
  struct BlockShadow {
    std::vector<Cell> cells;
    std::array<Tick, 32> stores{};  // By warp: the flight of those that it has not waited for.
  };

  BlockShadow& shadow_of(u32 rank);
  template <class Visit>
  void for_each_cell(const hooks::TensorCells& cells, Visit visit);
  bool is_within_bounds(const Step& step, const hooks::TensorCells& cells);
  Touch touch_of(const Step& step, const hooks::TensorCells& cells);
  void visit(const Step& step, const Touch& touch, const hooks::TensorCells& cells);
  bool is_ordered(const Step& step, const Touch& earlier, bool wrote);
  void report_race(const Step& step, const Touch& earlier, bool wrote, Use use, u32 column);
  Taint taint_of_sources(const Step& step, const hooks::TensorWork& work);
  void follow_taint(const Step& step, const hooks::TensorWork& work);

  LaunchState& launch_;
  Accesses& accesses_;
  std::map<u32, BlockShadow> shadows_;  // By rank.
};

}  // namespace wg::check
