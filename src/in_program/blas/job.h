// A routine with its operands, cut into parts, and what it would ask of a GPU.
#pragma once

#include "in_program/blas/operand.h"
#include "machine/gpus/gpu.h"

namespace wg::blas {

struct Job {
  i64 batch = 1;
  i64 parts = 1;  // Of each member of the batch. With none, there is nothing to do.
  std::function<void(const Member& member, i64 part)> run;
  // For each member.
  double multiply_adds = 0, bytes = 0;
  Type type;  // Of what is multiplied.
};

double bytes_of(std::initializer_list<const Operand*> operands);

// Cuts a matrix into tiles, which are numbered down each column of them.
class Tiling {
 public:
  static constexpr i64 kSide = 512;

  Tiling(const Tile& whole, i64 tile_rows, i64 tile_columns);
  // Into tiles of about kSide * kSide elements, however thin it is.
  explicit Tiling(const Tile& whole);

  i64 count() const;
  Tile operator[](i64 index) const;

 private:
  Tile whole_;
  i64 rows_, columns_, down_, across_;
};

// A GPU's peak rates, by which a job's time is that of its arithmetic or of its bytes, whichever is longer.
class Roofline {
 public:
  explicit Roofline(const gpus::Gpu& gpu);

  // `allows_tf32` lets FP32 use the tensor cores.
  hooks::StandIn stand_in(std::string_view name, Job job, bool allows_tf32) const;

 private:
  double launch_ns_, bytes_per_ns_;
  double fp64_, fp32_, tf32_, fp16_;  // Multiply-adds in a nanosecond.
};

}  // namespace wg::blas
