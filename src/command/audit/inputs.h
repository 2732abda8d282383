// Walks files, folders and packages, and hands over each file that can hold device code.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "code/binary/device_code.h"
#include "command/audit/budget.h"

namespace wg::audit {

struct Input {
  std::string path;  // A package's member is "torch.whl!/torch/lib/libtorch_cuda.so".
  binary::FileView file;
  Budget& budget;
  bool is_closed = false;  // By its name, or the name that a link leads to, one of NVIDIA's closed libraries.
};

struct InputVisitor {
  // The file lasts until this returns. BadInput from here refuses that file alone.
  std::function<void(const Input&)> on_file;
  std::function<void(const std::string& path, const Diagnostic& problem)> on_refusal;
  std::vector<std::string> excluded;  // Patterns for the paths inside a folder or a package.
};

// A file of another kind is passed over in a folder or a package, unless its name promises code.
void visit_inputs(const std::string& path, const InputVisitor& visitor);

}  // namespace wg::audit
