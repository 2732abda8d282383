// The stores of one stretch, by the bytes that they wrote.
#pragma once

#include "instruments/debug/replay.h"

namespace wg::debug {

// A word of tensor memory, for all the lanes that one warp can reach.
wire::Cell tensor_cell(u32 rank, u32 lane, u32 column, u32 columns = 1);

class StoreIndex final : public Visitor {
 public:
  struct Store {
    wire::Moment moment;
    wire::Thread thread;  // The threads after it wrote the bytes after its own.
    u32 pc = 0;
    u32 bytes_of_thread = 0;
    wire::Cell cell;
    std::optional<wire::Cell> source;  // Of a bulk copy.
  };

  // Of global memory, or else of the shared, local and tensor memory of one cluster.
  explicit StoreIndex(std::optional<u64> cluster) : cluster_(cluster) {}

  // The part of the last store before a moment that one thread made of a byte. `owner` says whose local memory it is.
  std::optional<Store> last(const wire::Cell& cell, const wire::Thread& owner, const wire::Moment& before) const;
  u64 bytes() const { return stores_.size() * 2 * sizeof(Store); }

 private:
  bool wants(const Scene& scene) override {
    return cluster_.value_or(scene.cluster->number()) == scene.cluster->number();
  }
  bool before(const Scene& scene, const hooks::Dispatch& dispatch) override;
  void reached(const Scene& scene, const hooks::Dispatch& dispatch, const hooks::Reach& reach) override;
  void moved(const Scene& scene, const hooks::Dispatch& dispatch, const hooks::Moved& moved) override;
  void tensor_work(const Scene& scene, unsigned warp, const hooks::TensorWork& work) override;
  void add(const Store& store);

  std::optional<u64> cluster_;
  std::vector<Store> stores_;
  std::unordered_map<u64, std::vector<u32>> by_line_;
};

}  // namespace wg::debug
