#include "in_program/blas/job.h"

#include "machine/gpus/timed_gpu.h"

namespace wg::blas {
namespace {

// So much work never ends, or faults long before.
i64 saturated_product(i64 a, i64 b) { return static_cast<i64>(std::min<i128>(i128{a} * b, Operand::kAll)); }

i64 pieces_of(i64 length, i64 piece) { return length / piece + (length % piece != 0 ? 1 : 0); }

i64 side_beside(i64 other) { return Tiling::kSide * Tiling::kSide / std::clamp<i64>(other, 1, Tiling::kSide); }

}  // namespace

double bytes_of(std::initializer_list<const Operand*> operands) {
  double bytes = 0;
  for (const Operand* operand : operands) bytes += operand->stored_elements() * operand->type.bytes();
  return bytes;
}

Tiling::Tiling(const Tile& whole, i64 tile_rows, i64 tile_columns)
    : whole_(whole),
      rows_(std::max<i64>(tile_rows, 1)),
      columns_(std::max<i64>(tile_columns, 1)),
      down_(pieces_of(whole.rows, rows_)),
      across_(pieces_of(whole.columns, columns_)) {}

Tiling::Tiling(const Tile& whole) : Tiling(whole, side_beside(whole.columns), side_beside(whole.rows)) {}

i64 Tiling::count() const { return saturated_product(down_, across_); }

Tile Tiling::operator[](i64 index) const {
  const i64 row = index % down_ * rows_, column = index / down_ * columns_;
  return {row, column, std::min(rows_, whole_.rows - row), std::min(columns_, whole_.columns - column)};
}

Roofline::Roofline(const gpus::Gpu& gpu) {
  const gpus::TimedGpu machine(gpu);
  const double cycles = machine.cycles_per_ns() * gpu.sm_count;
  const bool has_warpgroups = gpu.sm >= 90 && gpu.sm < 120, has_fp64_tensor_cores = gpu.sm == 80 || gpu.sm == 90;
  launch_ns_ = machine.figures.launch_ns;
  bytes_per_ns_ = gpu.dram_bytes_per_ns() * machine.figures.dram_copy_share;
  fp64_ = cycles * machine.fp64_lanes_per_sm() * (has_fp64_tensor_cores ? 2 : 1);
  fp32_ = cycles * machine.fp32_lanes_per_sm();
  fp16_ = cycles * machine.figures.tensor_clock_share *
          (has_warpgroups ? machine.warpgroup_products_per_cycle() : machine.figures.mma_products_per_cycle);
  tf32_ = gpu.sm >= 80 ? std::max(fp16_ / 2, fp32_) : fp32_;
}

hooks::StandIn Roofline::stand_in(std::string_view name, Job job, bool allows_tf32) const {
  const u32 width = job.type.real().bytes();
  const double rate = width == 8 ? fp64_ : width == 4 ? (allows_tf32 ? tf32_ : fp32_) : fp16_ * 2 / width;
  const double each = std::max(job.multiply_adds * (job.type.is_complex ? 4 : 1) / rate, job.bytes / bytes_per_ns_);
  constexpr double kLongest = 1e15;
  return {name, static_cast<hooks::Nanoseconds>(std::min(launch_ns_ + each * static_cast<double>(job.batch), kLongest)),
          static_cast<u64>(saturated_product(job.batch, job.parts)),
          [parts = job.parts, run = std::move(job.run)](u64 number, hooks::StandInMemory& memory) {
            run(Member(memory, static_cast<i64>(number) / parts), static_cast<i64>(number) % parts);
          }};
}

}  // namespace wg::blas
