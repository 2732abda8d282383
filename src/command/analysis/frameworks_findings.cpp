#include "command/analysis/frameworks_findings.h"

#include <fnmatch.h>

#include <algorithm>

#include "support/frameworks.h"

namespace wg::analysis {
namespace {

using Kind = records::FindingKind;

constexpr const char* kUnwrittenShared = "a kernel reads shared memory, which nothing has written*";

// Each begins in the library's own shared memory, shuffles or scratch. A user's mistake begins in the user's memory,
// and so has another summary.
constexpr auto kKnownDefects = std::to_array<KnownDefect>({
    {"cub-merge-early-read", Kind::kStreamRace, "*cub::*DeviceMergeSortPartitionKernel<*", "a dependent launch reads*",
     "this CUB's merge sort reads its partitions before it waits for them, which can fail on a card; "
     "update CCCL (NVIDIA/cccl, pull request 5456)"},
    {"cub-merge-past-end", Kind::kUninitialized, "*cub::*Merge*Kernel<*", kUnwrittenShared},
    {"torch-mode-padding", Kind::kUninitialized, "*at::native::*compute_mode<*", kUnwrittenShared},
    {"torch-narrow-reduction", Kind::kBarrierDivergence, "*at::native::reduce_kernel<*", "a shuffle reads lane*"},
    {"torch-kthvalue-minimum", Kind::kSharedRace, "*at::native::*gatherKthValue<*", "one thread *"},
});

bool passes_through(const std::vector<records::Party>& parties, std::string_view package) {
  return std::ranges::any_of(parties, [&](const records::Party& party) {
    return std::ranges::any_of(party.stack, [&](const records::HostFrame& frame) {
      return is_in_framework(frame.file) && mentions(frame.file, {package});
    });
  });
}

void replace(std::string& words, std::string_view old, std::string_view fresh) {
  if (const size_t at = words.find(old); at != std::string::npos) words.replace(at, old.size(), fresh);
}

}  // namespace

const KnownDefect* known_defect(const records::Finding& finding) {
  if (finding.parties.empty()) return nullptr;
  const auto found = std::ranges::find_if(kKnownDefects, [&](const KnownDefect& defect) {
    return defect.kind == finding.kind && fnmatch(defect.kernel, finding.parties.front().kernel.c_str(), 0) == 0 &&
           fnmatch(defect.summary, finding.summary.c_str(), 0) == 0;
  });
  return found != kKnownDefects.end() ? &*found : nullptr;
}

std::string remedy_in_users_words(const records::Finding& finding) {
  std::string remedy = finding.remedy;
  if (passes_through(finding.parties, "/triton/")) {
    replace(remedy, "__syncthreads()", "tl.debug_barrier()");
    replace(remedy, "__syncwarp()", "tl.debug_barrier()");
    replace(remedy, "put __threadfence() after the first and pass an atomic flag", "pass a flag with tl.atomic_xchg");
    replace(remedy, "cudaGridDependencySynchronize()", "gdc_wait()");
    replace(remedy, "compute it in 64", "convert it with .to(tl.int64) before it is multiplied");
  } else if (passes_through(finding.parties, "/numba")) {
    replace(remedy, "__syncthreads()", "cuda.syncthreads()");
    replace(remedy, "__syncwarp()", "cuda.syncwarp()");
    replace(remedy, "__threadfence()", "cuda.threadfence()");
  }
  if (remedy.starts_with("record an event") && passes_through(finding.memory, "/torch/")) {
    return finding.kind == Kind::kUseAfterFree
               ? "call tensor.record_stream(stream) for each other stream that uses the tensor, or keep the tensor "
                 "until that stream has been waited for"
               : "call second.wait_stream(first) before the second stream uses the tensor";
  }
  return remedy;
}

}  // namespace wg::analysis
