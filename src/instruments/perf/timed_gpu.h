// A GPU as the timing model sees it.
#pragma once

#include "instruments/perf/server.h"
#include "machine/gpus/gpu.h"
#include "records/profile.h"

namespace wg::perf {

constexpr u32 kSectorBytes = 32, kLineBytes = 128, kSectorsPerLine = 4;

struct TimedGpu {
  explicit TimedGpu(const gpus::Gpu& of) : gpu(of), figures(gpus::timing_of(of)) {}

  // Turing has one FP32 pipe of 16 lanes to a scheduler, and so has GA100. Later SMs have two.
  bool has_two_fma_pipes() const { return gpu.sm > 80; }
  double fp32_lanes_per_sm() const { return has_two_fma_pipes() ? 128 : 64; }
  double fp64_lanes_per_sm() const { return fp32_lanes_per_sm() / gpu.fp32_to_fp64_ratio; }
  // FP16 products. From Hopper on, only warpgroup instructions reach the tensor cores' full rate.
  double warpgroup_products_per_cycle() const { return 2048; }
  double cycles_per_ns() const { return gpu.sm_clock_mhz * 1e-3; }
  records::GpuNote note() const {
    return {gpu.id, gpu.name, figures.source, figures.calibrated, gpu.dram_bytes_per_ns()};
  }

  gpus::Gpu gpu;
  gpus::TimingFigures figures;
};

// Cycles are never negative, and the replay rounds too often to call llround.
// NOLINTNEXTLINE(bugprone-incorrect-roundings)
inline Cycle whole_cycles(double cycles) { return static_cast<Cycle>(static_cast<i64>(cycles + 0.5)); }

}  // namespace wg::perf
