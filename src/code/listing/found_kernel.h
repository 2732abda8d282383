// A kernel's machine code, and where it was found.
#pragma once

#include <memory>

#include "code/binary/cubin.h"

namespace wg::listing {

struct FoundKernel {
  std::string path;
  std::string image;  // The one in the file: "sm_86", or "compute_75" if the cubin is the JIT's.
  bool is_from_jit = false;
  u32 gpu_sm = 0;
  std::shared_ptr<const binary::Cubin> cubin;
  const binary::KernelInfo* info = nullptr;

  // Without the system's reserve, which from sm_90 stands at the start of the section.
  u32 static_shared_bytes() const {
    return info->shared_bytes - std::min<u32>(info->shared_bytes, cubin->target().sm >= 90 ? kKiB : 0);
  }
};

}  // namespace wg::listing
