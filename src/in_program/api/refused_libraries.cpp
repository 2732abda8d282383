#include "in_program/api/refused_libraries.h"

#include <algorithm>
#include <array>

#include "code/binary/libraries.h"
#include "in_program/api/loaded_files.h"

namespace wg::api {
namespace {

// A remedy is in the words of the framework that the process has loaded, if it has one of its own.
struct WayRound {
  std::string_view prefix, anywhere, in_pytorch, in_cupy, in_jax;
};

constexpr auto kWaysRound = std::to_array<WayRound>({
    {.prefix = "libcudnn",
     .anywhere = "do that step in a kernel of your own or on the CPU",
     .in_pytorch =
         "use PyTorch's own kernels: choose an attention backend other than CUDNN_ATTENTION, and call none of "
         "torch.cudnn_*",
     .in_jax = "do convolutions on the CPU, under jax.default_device(jax.devices('cpu')[0]), and give attention "
               "implementation='xla'"},
    {.prefix = "libcurand", .anywhere = "use a routine that docs/curand.md lists"},
    {.prefix = "libcusparseLt", .anywhere = "multiply dense matrices"},
    {.prefix = "libcudss", .anywhere = "solve the system on the CPU"},
    {.prefix = "libcutensor",
     .anywhere = "do that step with cuBLAS, in a kernel of your own or on the CPU",
     .in_cupy = "take cutensor out of CUPY_ACCELERATORS"},
    {.prefix = "libcufile", .anywhere = "read the file into host memory, and copy from there"},
    {.prefix = "libnvshmem",
     .anywhere = "exchange the data through the host",
     .in_pytorch = "exchange the data through the host, as the gloo backend of torch.distributed does"},
    {.prefix = "libnvjpeg", .anywhere = "decode the images on the CPU, and copy them to the GPU"},
});

const WayRound* way_round(std::string_view file) {
  const auto* found =
      std::ranges::find_if(kWaysRound, [&](const WayRound& way) { return file.starts_with(way.prefix); });
  return found == kWaysRound.end() ? nullptr : found;
}

std::string_view remedy_here(const WayRound& way) {
  if (!way.in_pytorch.empty() && loaded_file_with("/libtorch_python.so")) return way.in_pytorch;
  if (!way.in_cupy.empty() && loaded_file_with("/cupy_backends/")) return way.in_cupy;
  if (!way.in_jax.empty() && loaded_file_with("/jaxlib/")) return way.in_jax;
  return way.anywhere;
}

Stop refusal(const std::string& file, std::string_view detail) {
  const WayRound* way = way_round(file);
  const binary::Library& library = *binary::library_of_file(file);
  return Stop({text("the program uses {} ({})", library.name, detail),
               library.is_closed ? "NVIDIA's licence does not allow its closed libraries to be simulated"
                                 : "its kernels and its transports between GPUs are not modelled",
               text("{}, or run this program on a real GPU",
                    way != nullptr ? remedy_here(*way) : "do that step with an open library or on the CPU")});
}

}  // namespace

void refuse_library(const std::string& path) {
  const std::string file = Path(path).filename();
  if (binary::library_of_file(file) != nullptr) throw refusal(file, path);
}

Stop refusal_of_call(std::string_view library, std::string_view function) {
  return refusal(text("lib{}", library), function);
}

}  // namespace wg::api
