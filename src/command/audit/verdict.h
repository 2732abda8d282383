// What becomes of each kernel of a file in each environment.
#pragma once

#include <map>
#include <optional>

#include "command/audit/fleet.h"
#include "command/audit/inventory.h"
#include "command/audit/jit_trials.h"

namespace wg::audit {

// From best to worst.
enum class Verdict : u8 { kNative, kJit, kFails };

// In the order of their verdicts.
enum class Reason : u8 {
  kMachineCode,
  kOnlyPtx,
  kJitForced,
  kLinkedAtLoad,  // Relocatable code with no linked image for this GPU.
  kOnlyIr,
  kNoImage,
  kNotInImage,   // The GPU picks one image of a module, and never looks in another for a kernel.
  kPartMissing,  // Relocatable code can be linked only if every object has an image that fits.
  kJitDisabled,
  kNoPtxToForce,
  kPtxTooNew,
  kCubinTooNew,
  kRuntimeTooNew,
  kGpuTooNew,
  kGpuTooOld,
  kPtxRefused,
  kOnlyTrap,
};

// An empty kernel does not do its work, so it ranks between one that runs and one that fails.
enum class Standing : u8 { kNative, kJit, kStub, kFails };

std::string_view name_of(Verdict verdict);
std::string_view name_of(Reason reason);

struct Outcome {
  Reason reason = Reason::kMachineCode;
  std::string image;      // The one that the GPU picks, if any.
  std::string held_in;    // Where no image will do, those that hold the kernel.
  std::string complaint;  // What ptxas said, if it refuses the image.
  u32 virtual_sm = 0;     // The __CUDA_ARCH__ that its code was compiled for, over ten.
  u32 ptx_version = 0;    // Of the image, if it is PTX.
  u32 toolkit_major = 0;  // Of the runtime or the cubin, if that is too new.
  binary::Body body = binary::Body::kWorks;
  std::optional<size_t> waiver;  // In Fleet::waivers.

  Verdict verdict() const;
  Standing standing() const;
  bool is_older_than(u32 sm) const { return virtual_sm != 0 && virtual_sm < sm; }
  auto operator<=>(const Outcome&) const = default;
};

// Kernels that fare alike everywhere.
struct KernelGroup {
  std::vector<Outcome> outcomes;     // One for each environment.
  std::vector<std::string> symbols;  // Sorted.
};

struct Load {
  u64 jit_bytes = 0, largest_jit_bytes = 0, jit_modules = 0;  // A module's PTX is compiled whole.
  u32 driver_needed = 0;                                      // The oldest branch; 0 if no known one will do.
  std::set<binary::Target> specific_targets;                  // The `a` and `f` images that it picks.
  std::map<std::string, u64> untried_bytes;                   // Of the PTX that ptxas has not judged, by the reason.
};

struct ImageTotal {
  std::string name;
  bool serves_future = false;                         // PTX without a suffix.
  u64 count = 0, stored_bytes = 0, unused_bytes = 0;  // No environment loads the unused.
};

struct FileAudit {
  std::string path;
  std::optional<Diagnostic> refusal;
  bool is_linked = false, is_library = false, is_closed = false;
  std::vector<size_t> libraries;  // The files with device code that it needs, directly or not. In Release::files.
  u32 runtime_major = 0;
  u64 modules_of_lto_ir = 0;  // These become code only when they are linked.
  std::vector<ImageTotal> images;
  std::vector<KernelGroup> groups;
  std::vector<Load> loads;  // One for each environment.

  u64 kernel_count() const;
  // That of its worst kernel, waived or not.
  Verdict verdict(size_t environment) const;
};

// Compiles one PTX image of one module for a GPU.
using TryJit = std::function<JitTrial(size_t module, size_t image, binary::Target target)>;

FileAudit judge(const std::string& path, const Inventory& inventory, const Fleet& fleet,
                const TryJit& try_jit = nullptr);

}  // namespace wg::audit
