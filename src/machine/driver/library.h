// Device code as a program hands it over, and the cubin that a GPU gets from it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "code/binary/image.h"
#include "code/toolkit/assembler.h"
#include "machine/gpus/driver_release.h"
#include "machine/gpus/gpu.h"
#include "machine/hooks/instrument.h"

namespace wg::driver {

// The images of a fat binary (or its wrapper), a cubin or PTX text at an address in this process. They are views.
// Throws Error if they are corrupt.
std::vector<binary::Image> images_at(const void* data);

// How the driver compiles PTX, and what it had to say.
struct Jit {
  std::optional<gpus::DriverRelease> driver;  // One that the user chose. Otherwise, whatever ptxas takes will do.
  std::vector<std::string> options;           // For ptxas.
  std::string remarks, errors;
  const hooks::Instruments* instruments = &hooks::Instruments::none();
};

// Picks an image as the card would, and compiles it if it is PTX. `origin` names it in errors. Throws Error.
std::string cubin_for(const std::vector<binary::Image>& given, const gpus::Gpu& gpu, const std::string& origin,
                      Jit& jit);

// Code that was built with -rdc also carries its objects, which the driver links afresh for a GPU that the linked
// code has no image for. Empty if `data` is the wrapper of no such code, or that has an image. Throws Error.
std::string relinked_cubin(const void* data, const gpus::Gpu& gpu, const std::string& origin, Jit& jit);
// Links relocatable cubins and host objects. Throws Error.
std::string link(const std::vector<toolkit::LinkInput>& inputs, const gpus::Gpu& gpu, Jit& jit);

// CUDA_MODULE_LOADING=EAGER.
bool loads_eagerly();

}  // namespace wg::driver
