#include "command/report/audit_words.h"

#include "support/text.h"

namespace wg::report {
namespace {

using audit::Environment;
using audit::Outcome;
using audit::Reason;
using gpus::DriverRelease;
using gpus::needed_driver_text;

std::string ptx_version_text(u32 version) { return capability_text(version); }

std::string ptx_too_new(const Outcome& outcome, const DriverRelease& driver) {
  return text("{} is PTX {}, and driver {} reads up to {}", outcome.image, ptx_version_text(outcome.ptx_version),
              driver.branch, ptx_version_text(driver.ptx));
}

std::string explain_driver(const Outcome& outcome, const DriverRelease& driver, u32 sm) {
  const std::string too_old = text("driver {} stops at CUDA {}", driver.branch, gpus::cuda_version_text(driver.cuda));
  const u32 for_toolkit = DriverRelease::branch_for_runtime(outcome.toolkit_major);
  const u32 for_ptx = DriverRelease::branch_for_ptx(outcome.ptx_version);
  if (outcome.reason == Reason::kGpuTooNew)
    return text("driver {} is older than this GPU, which needs {}", driver.branch,
                needed_driver_text(DriverRelease::branch_for_gpu(sm)));
  if (outcome.reason == Reason::kGpuTooOld)
    return text("driver {} no longer runs this GPU; the last that does is {}", driver.branch,
                DriverRelease::last_branch_for_gpu(sm));
  if (outcome.reason == Reason::kPtxTooNew)
    return text("{} (cudaErrorUnsupportedPtxVersion); it needs {}", ptx_too_new(outcome, driver),
                needed_driver_text(for_ptx));
  if (outcome.reason == Reason::kCubinTooNew) {
    return text("{} was made by CUDA {}, and {}; it needs {}", outcome.image, outcome.toolkit_major, too_old,
                needed_driver_text(for_toolkit));
  }
  const bool ptx_too = outcome.ptx_version > driver.ptx;
  return text("the runtime is CUDA {}, and {} (cudaErrorInsufficientDriver){}; it needs {}", outcome.toolkit_major,
              too_old, ptx_too ? "; also, " + ptx_too_new(outcome, driver) : "",
              needed_driver_text(ptx_too && for_toolkit != 0 && (for_ptx == 0 || for_ptx > for_toolkit) ? for_ptx
                                                                                                        : for_toolkit));
}

}  // namespace

std::string capability_text(u32 sm) { return text("{}.{}", sm / 10, sm % 10); }

std::string explain(const Outcome& outcome, const Environment& environment) {
  const std::string &image = outcome.image, &held = outcome.held_in;
  switch (outcome.reason) {
    case Reason::kMachineCode: return text("{} is machine code that fits", image);
    case Reason::kOnlyPtx: return text("no machine code fits, so the driver compiles {}", image);
    case Reason::kJitForced: return text("CUDA_FORCE_PTX_JIT makes the driver compile {}", image);
    case Reason::kLinkedAtLoad: return text("no linked image fits, so the driver links the relocatable {}", image);
    case Reason::kOnlyIr: return text("the program compiles {} as it starts, with libNVVM and nvJitLink", image);
    case Reason::kNoImage: return text("no image fits (cudaErrorNoKernelImageForDevice); the code is only in {}", held);
    case Reason::kNotInImage: return text("the driver picks {}, and the code is only in {}", image, held);
    case Reason::kPartMissing:
      return text("the relocatable {} fits, but another object that it is linked with has no image that does", image);
    case Reason::kJitDisabled:
      return text("only PTX fits, of {}, and CUDA_DISABLE_PTX_JIT is set (cudaErrorJitCompilationDisabled)", held);
    case Reason::kNoPtxToForce:
      return text(
          "CUDA_FORCE_PTX_JIT is set, and no PTX fits (cudaErrorNoKernelImageForDevice); the code is only in {}", held);
    case Reason::kPtxRefused: return text("the JIT refuses {} (cudaErrorInvalidPtx): {}", image, outcome.complaint);
    case Reason::kOnlyTrap:
      return text("it is compiled down to a TRAP under __CUDA_ARCH__ {}0, in {}", outcome.virtual_sm, image);
    default:
      return explain_driver(outcome, environment.limiting_driver().value_or(DriverRelease{}), environment.gpu.sm);
  }
}

}  // namespace wg::report
