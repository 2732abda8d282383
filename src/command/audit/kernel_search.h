// Finds kernels by name in anything that `audit` reads, as the machine code that a GPU would run.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "code/binary/cubin.h"

namespace wg::audit {

struct FoundKernel {
  std::string path;
  std::string image;  // The one in the file: "sm_86", or "compute_75" if the cubin is the JIT's.
  bool is_from_jit = false;
  u32 gpu_sm = 0;
  std::shared_ptr<const binary::Cubin> cubin;
  const binary::KernelInfo* info = nullptr;

  // Without the system's reserve, which from sm_90 stands at the start of the section.
  u32 static_shared_bytes() const;
};

// Throws BadInput, or Stop if ptxas is needed and missing. Without `sm`, it is an H100's if the kernel has machine code
// for that, else that of its newest machine code, else an H100's again, through the JIT.
std::vector<FoundKernel> find_kernels(const std::string& path, const std::string& pattern, std::optional<u32> sm);

// The symbols that match, sorted. Throws BadInput.
std::vector<std::string> list_kernels(const std::string& path, const std::string& pattern);

}  // namespace wg::audit
