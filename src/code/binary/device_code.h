// Finds the device code in a file: an executable, a library, an object, a cubin, a fat binary or PTX.
#pragma once

#include <string_view>
#include <vector>

#include "code/binary/image.h"

namespace wg::binary {

struct FileView {
  Bytes bytes;
  bool is_mapped = false;

  // Lets a mapped file's pages go, so that reading a gigabyte does not take one. They can still be read again.
  void release(Bytes part) const;
};

// The images among which a GPU picks one.
struct Module {
  enum class Use : u8 {
    kLoaded,       // The runtime registers it, or it is the whole file.
    kRelocatable,  // Made by -rdc=true, for the device linker or the driver to link with others.
    kEmbedded,     // Found among a program's data. The program decides whether to load it.
  };

  Use use = Use::kLoaded;
  std::vector<Image> images;
  // cuda-oxide may embed NVVM IR, which the program compiles as it starts. Its bundle then names the kernels.
  std::vector<std::string_view> kernels_in_ir;
};

// Views into the file.
struct DeviceCode {
  std::vector<Module> modules;
  bool is_linked = false;     // An executable or a shared library.
  bool uses_runtime = false;  // nvcc's host code registers its modules.
  u32 shared_runtime = 0;     // The major version of the libcudart that it needs, or 0.
  std::string_view soname;
};

// Whether a file that starts so is of a kind that can hold device code.
bool may_hold_device_code(Bytes head);

// Throws BadInput.
DeviceCode find_device_code(const FileView& file);

}  // namespace wg::binary
