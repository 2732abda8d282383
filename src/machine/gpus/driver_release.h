// A release of NVIDIA's driver, and the newest CUDA, PTX and GPUs that it knows.
#pragma once

#include <string>
#include <string_view>

#include "support/bits.h"

namespace wg::gpus {

struct DriverRelease {
  u32 branch = 0;       // 550
  u32 cuda = 0;         // As in CUDA_VERSION: 12040.
  u32 ptx = 0;          // The PTX ISA's version times ten: 84.
  std::string version;  // As nvidia-smi prints it: "550.54.14".

  // Takes a branch or a version ("550", "r550", "550.54.14"), or the CUDA version that nvidia-smi shows ("12.4").
  // A branch that is not known counts as the known one before it: its number does not tell what it adds. A version of
  // CUDA does tell, so one that is newer than any known is taken at its word. Throws BadInput.
  static DriverRelease parse(std::string_view spelling);
  // The newest that is known. It is simulated unless another is chosen.
  static DriverRelease standard();

  // A runtime or a cubin works with every driver of its major version, and with later ones.
  bool takes_runtime(u32 major) const { return cuda / 1000 >= major; }
  bool takes_ptx(u32 ptx_version) const { return ptx >= ptx_version; }
  bool knows_gpu(u32 sm) const;
  bool has_dropped_gpu(u32 sm) const;

  // The oldest branch that will do; 0 if no known one does.
  static u32 branch_for_ptx(u32 ptx);
  static u32 branch_for_runtime(u32 major);
  static u32 branch_for_gpu(u32 sm);
  // The last branch that runs an old GPU; 0 if the newest still does.
  static u32 last_branch_for_gpu(u32 sm);
};

// "12.4" for 12040.
std::string cuda_version_text(u32 cuda);
// "driver 550 or later" for a result of `branch_for_ptx` and its like.
std::string needed_driver_text(u32 branch);

}  // namespace wg::gpus
