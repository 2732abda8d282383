#include "command/analysis/frameworks_findings.h"

#include <fnmatch.h>

#include <algorithm>

#include "support/frameworks.h"
#include "support/names.h"
#include "support/text.h"

namespace wg::analysis {
namespace {

using records::FindingKind;

struct KnownDefect {
  std::string_view name;
  FindingKind kind;
  const char *kernel, *summary;  // Patterns for the first party's kernel, and for the finding.
  bool reads_in_first_thread = false;
  std::string_view warning;
};

constexpr const char* kUnwrittenShared = "a kernel reads shared memory, which nothing has written*";

// Each begins in the library's own shared memory, scratch or results. A user's mistake begins in the user's memory,
// and so has another summary.
constexpr auto kKnownDefects = std::to_array<KnownDefect>({
    {"cub-merge-early-read", FindingKind::kStreamRace, "*cub::*DeviceMergeSortPartitionKernel<*",
     "a dependent launch reads*", false,
     "this CUB's merge sort reads its partitions before it waits for them, which can fail on a card; "
     "update CCCL (NVIDIA/cccl, pull request 5456)"},
    {"cub-merge-past-end", FindingKind::kUninitialized, "*cub::*[Mm]erge*[Kk]ernel<*", kUnwrittenShared},
    {"cub-merge-past-end", FindingKind::kUninitialized, "*thrust::*SetOpAgent<*", kUnwrittenShared},
    {"thrust-unique-in-place", FindingKind::kGlobalRace, "*thrust::*Unique*", "one thread * nothing orders them", true},
    {"thrust-unique-in-place", FindingKind::kGlobalRace, "*cub::*UniqueByKey*", "one thread * nothing orders them",
     true},
    {"torch-mode-padding", FindingKind::kUninitialized, "*at::native::*compute_mode<*", kUnwrittenShared},

    {"torch-running-minimum", FindingKind::kSharedRace, "*at::native::*gatherKthValue<*", "one thread *"},
    {"torch-running-minimum", FindingKind::kSharedRace, "*at::native::*gatherMedian<*", "one thread *"},
    {"torch-attention-empty-row", FindingKind::kSharedRace, "fmha_cutlassF_*", "one thread *"},
    {"torch-multilabel-gradient", FindingKind::kGlobalRace, "*at::native::*multilabel_margin_loss_backward_kernel<*",
     "one thread *", false,
     "PyTorch's multilabel_margin_loss scales its gradient with no barrier after the last update, so one of more than "
     "32 classes can be wrong on a card"},
});

bool matches(const char* pattern, const std::string& words) { return fnmatch(pattern, words.c_str(), 0) == 0; }

bool passes_through(const std::vector<records::Party>& parties, std::string_view package) {
  return std::ranges::any_of(parties, [&](const records::Party& party) {
    return std::ranges::any_of(party.stack, [&](const records::HostFrame& frame) {
      return is_in_framework(frame.file) && mentions(frame.file, {package});
    });
  });
}

// No input can make a kernel misuse its own shared memory or lanes, and nobody's code is compiled into PyTorch's.
bool is_within_pytorch(const records::Finding& finding) {
  const records::Party& party = finding.parties.front();
  const bool is_internal = finding.kind == FindingKind::kSharedRace ||
                           matches("a shuffle reads lane*", finding.summary) ||
                           matches(kUnwrittenShared, finding.summary);
  return is_internal && mentions(party.kernel, {"at::", "at_cuda_detail::"}) && !party.stack.empty() &&
         mentions(party.stack.front().file, {"/libtorch_cuda"});
}

void replace(std::string& words, std::string_view old, std::string_view fresh) {
  if (const size_t at = words.find(old); at != std::string::npos) words.replace(at, old.size(), fresh);
}

}  // namespace

std::optional<LibraryDefect> as_library_defect(const records::Finding& finding) {
  if (finding.parties.empty()) return std::nullopt;
  const bool reads_in_first_thread = std::ranges::any_of(
      finding.parties, [](const records::Party& party) { return party.action == "reads it" && party.thread.x == 0; });
  const auto found = std::ranges::find_if(kKnownDefects, [&](const KnownDefect& defect) {
    if (defect.reads_in_first_thread && !reads_in_first_thread) return false;
    return defect.kind == finding.kind && matches(defect.kernel, finding.parties.front().kernel) &&
           matches(defect.summary, finding.summary);
  });
  if (found != kKnownDefects.end()) return LibraryDefect{found->name, std::string(found->warning)};
  if (!is_within_pytorch(finding)) return std::nullopt;
  return LibraryDefect{"torch-unsettled", text("PyTorch's own kernel {} has a defect that your code cannot cause: {}",
                                               shortened(finding.parties.front().kernel), finding.summary)};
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
    return finding.kind == FindingKind::kUseAfterFree
               ? "call tensor.record_stream(stream) for each other stream that uses the tensor, or keep the tensor "
                 "until that stream has been waited for"
               : "call second.wait_stream(first) before the second stream uses the tensor";
  }
  return remedy;
}

}  // namespace wg::analysis
