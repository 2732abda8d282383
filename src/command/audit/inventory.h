// Which kernels each image of a file holds. It keeps nothing of the file itself.
#pragma once

#include <string>
#include <vector>

#include "code/binary/outline.h"
#include "command/audit/inputs.h"

namespace wg::audit {

// Stands in for the kernels of a file whose device code has none.
constexpr std::string_view kNoKernels = "(device functions and variables)";

struct ImageContent {
  struct Kernel {
    u32 index = 0;  // In Inventory::kernels.
    binary::Body body = binary::Body::kWorks;
  };

  std::string name;  // "sm_90a", "compute_75", "lto_80" or "nvvm_80".
  u64 stored_bytes = 0;
  std::vector<Kernel> kernels;  // By index.
  bool defines_anything = false;
  u32 virtual_sm = 0, ptx_version = 0, toolkit_major = 0;

  const Kernel* find(u32 index) const;
};

struct ModuleContent {
  binary::Module::Use use = binary::Module::Use::kLoaded;
  bool is_ir = false;                 // NVVM IR, which reaches the same GPUs as PTX and is listed as PTX.
  std::vector<binary::Image> images;  // For choose_image. Their bytes are gone.
  std::vector<ImageContent> contents;
};

struct Inventory {
  std::vector<std::string> kernels;  // Their symbols, in no order.
  std::vector<ModuleContent> modules;
  bool is_linked = false;
  u32 runtime_major = 0;  // 0 if it uses none.
};

bool is_closed(const Input& input, const binary::DeviceCode& code);

// Unpacks every image, on all cores. The instructions of a closed library stay unread. Throws BadInput.
Inventory take_inventory(const Input& input, const binary::DeviceCode& code);

}  // namespace wg::audit
