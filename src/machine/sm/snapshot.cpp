#include "machine/sm/snapshot.h"

namespace wg::sm {
namespace {

constexpr Row kUniformRegisters = 80;  // The most that any GPU has.
constexpr size_t kTensorWords = size_t{kTensorColumns} * kTensorLanes;

// Convergence barriers are set before they are read, so a block that has not begun needs none.
template <class Visit>
void for_each_lane_row(const Block& block, Visit visit) {
  const u32 end = std::min<u32>(kRegisterRow + block.launch->info.registers, kRows);
  for (Row row = kConvergenceRow; row < kUniformRow && block.cluster.dispatches() != 0; ++row) visit(row);
  for (u32 row = kRegisterRow; row < end; ++row) visit(static_cast<Row>(row));
}

}  // namespace

Snapshot::Snapshot(const Cluster& cluster, bool has_stack) : number_(cluster.number()), progress_(cluster.progress_) {
  for (u32 rank = 0; rank < cluster.size(); ++rank) blocks_.push_back(copy_of(cluster.block(rank), has_stack));
}

Snapshot::BlockCopy Snapshot::copy_of(const Block& block, bool has_stack) {
  const Launch& launch = *block.launch;
  const u32 warps = launch.warps();
  const size_t row_words = size_t{warps} * kLanes;
  BlockCopy copy{block.living, block.runnable, block.unstarted, block.barriers_in_use_};
  copy.warps.assign(block.warps.begin(), block.warps.begin() + warps);
  for (const unsigned index : SetBits(block.barriers_in_use_)) copy.barriers.push_back(block.barriers_[index]);

  size_t rows = 0;
  for_each_lane_row(block, [&](Row /*row*/) { ++rows; });
  copy.rows.reserve(rows * row_words);
  alignas(64) std::array<u32, size_t{kMaxWarps} * kLanes> words;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for_each_lane_row(block, [&](Row row) {
    std::copy_n(block.row(row), row_words, words.begin());
    for (size_t at = row; at < block.formulas_.size(); at += kRows) {
      const Formula& formula = block.formulas_[at];
      if (formula.unwritten != 0) write_out(launch.plane, formula.value, formula.unwritten, words.data());
    }
    copy.rows.insert(copy.rows.end(), words.data(), words.data() + row_words);
  });
  copy.uniforms.reserve(size_t{kUniformRegisters + kPredicates} * warps);
  for (Row row = kUniformRow; row < kUniformRow + kUniformRegisters; ++row) {
    for (u32 warp = 0; warp < warps; ++warp) copy.uniforms.push_back(block.word(row, warp * kLanes));
  }
  for (const auto& masks : block.predicates)
    copy.uniforms.insert(copy.uniforms.end(), masks.begin(), masks.begin() + warps);

  copy.shared.assign(block.shared(), block.shared() + launch.shared_bytes);
  if (has_stack) copy.local.assign(block.local_row(0), block.local_row(launch.local_bytes / sizeof(u32)));
  const TensorMemory& tensor = block.tensor_memory;
  if (launch.code->allocator_mbarrier() && tensor.column(0) != nullptr)
    copy.tensor_memory.assign(tensor.column(0), tensor.column(0) + kTensorWords);
  copy.tensor_units = tensor.allocated();
  copy.failed_allocations = tensor.failed_allocations;
  return copy;
}

void Snapshot::restore(Cluster& cluster, const Launch& launch) const {
  cluster.start(launch, number_);
  cluster.progress_ = progress_;
  for (u32 rank = 0; rank < cluster.size(); ++rank) restore(cluster.block(rank), blocks_[rank]);
}

void Snapshot::restore(Block& block, const BlockCopy& copy) {
  block.living = copy.living;
  block.runnable = copy.runnable;
  block.unstarted = copy.unstarted;
  std::ranges::copy(copy.warps, block.warps.begin());
  block.barriers_in_use_ = copy.barriers_in_use;
  auto barrier = copy.barriers.begin();
  for (const unsigned index : SetBits(copy.barriers_in_use)) block.barriers_[index] = *barrier++;

  const size_t row_words = copy.warps.size() * kLanes;
  block.forget_formulas();
  const u32* words = copy.rows.data();
  for_each_lane_row(block, [&](Row row) {
    std::copy_n(words, row_words, block.row(row));
    words += row_words;
  });
  words = copy.uniforms.data();
  for (Row row = kUniformRow; row < kUniformRow + kUniformRegisters; ++row) {
    for (size_t first = 0; first < row_words; first += kLanes) std::fill_n(block.row(row) + first, kLanes, *words++);
  }
  for (auto& masks : block.predicates) {
    std::copy_n(words, copy.warps.size(), masks.begin());
    words += copy.warps.size();
  }

  std::ranges::copy(copy.shared, block.shared());
  std::ranges::copy(copy.local, block.local_row(0));
  if (copy.tensor_memory.empty()) return;
  TensorMemory& tensor = block.tensor_memory;
  tensor.allocate(0, TensorMemory::kUnits);
  tensor.free(~copy.tensor_units);
  tensor.failed_allocations = copy.failed_allocations;
  std::ranges::copy(copy.tensor_memory, tensor.column(0));
}

u64 Snapshot::bytes() const {
  u64 total = sizeof *this;
  for (const BlockCopy& copy : blocks_) {
    const size_t words = copy.rows.size() + copy.uniforms.size() + copy.local.size() + copy.tensor_memory.size();
    total += sizeof copy + copy.warps.size() * sizeof(Warp) + copy.shared.size() + words * sizeof(u32);
  }
  return total;
}

}  // namespace wg::sm
