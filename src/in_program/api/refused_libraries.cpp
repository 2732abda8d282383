#include "in_program/api/refused_libraries.h"

#include <algorithm>
#include <array>

#include "code/binary/closed_libraries.h"
#include "in_program/api/loaded_files.h"

namespace wg::api {
namespace {

// A remedy is in the words of the framework that the process has loaded, if it has one of its own.
struct WayRound {
  std::string_view prefix, name, anywhere, in_pytorch, in_cupy, in_jax;
};

constexpr auto kWaysRound = std::to_array<WayRound>({
    {.prefix = "libcudnn",
     .name = "cuDNN",
     .anywhere = "do that step in a kernel of your own or on the CPU",
     .in_pytorch =
         "use PyTorch's own kernels: choose an attention backend other than CUDNN_ATTENTION, and call none of "
         "torch.cudnn_*",
     .in_jax = "do convolutions on the CPU, under jax.default_device(jax.devices('cpu')[0]), and give attention "
               "implementation='xla'"},
    {.prefix = "libcufft",
     .name = "cuFFT",
     .anywhere = "do the transform on the CPU",
     .in_pytorch = "do the transform on the CPU, as in torch.fft.fft(x.cpu()).cuda()",
     .in_cupy = "do the transform on the CPU, as in cupy.asarray(numpy.fft.fft(x.get()))",
     .in_jax = "do the transform on the CPU, with numpy.fft"},
    {.prefix = "libcurand",
     .name = "cuRAND",
     .anywhere = "draw the numbers in a kernel, with curand_kernel.h, or from curandCreateGeneratorHost's generator",
     .in_cupy = "draw the numbers with cupy.random.default_rng()"},
    {.prefix = "libcusolver",
     .name = "cuSOLVER",
     .anywhere = "do that step on the CPU, as with LAPACK",
     .in_pytorch = "do that step on the CPU, as in torch.linalg.svd(a.cpu()), and copy the result back",
     .in_cupy = "do that step on the CPU, as in numpy.linalg.svd(a.get()), and copy the result back",
     .in_jax = "do that step on the CPU, with numpy.linalg"},
    {.prefix = "libcusparseLt", .name = "cuSPARSELt", .anywhere = "multiply dense matrices"},
    {.prefix = "libcusparse",
     .name = "cuSPARSE",
     .anywhere = "make the matrix dense, or do that step on the CPU",
     .in_pytorch = "make the matrix dense, with to_dense(), or do that step on the CPU",
     .in_cupy = "do that step on the CPU, with scipy.sparse"},
    {.prefix = "libcudss", .name = "cuDSS", .anywhere = "solve the system on the CPU"},
    {.prefix = "libcutensor",
     .name = "cuTENSOR",
     .anywhere = "do that step with cuBLAS, in a kernel of your own or on the CPU",
     .in_cupy = "take cutensor out of CUPY_ACCELERATORS"},
    {.prefix = "libcufile", .name = "cuFile", .anywhere = "read the file into host memory, and copy from there"},
    {.prefix = "libcupti",
     .name = "CUPTI",
     .anywhere = "turn the program's profiler off, and use warpglass trace or warpglass profile",
     .in_pytorch = "turn torch.profiler off, and use warpglass trace or warpglass profile"},
    {.prefix = "libnccl",
     .name = "NCCL",
     .anywhere = "exchange the data with copies between the GPUs, or through the host",
     .in_pytorch = "use the gloo backend of torch.distributed"},
    {.prefix = "libnvshmem",
     .name = "NVSHMEM",
     .anywhere = "exchange the data through the host",
     .in_pytorch = "exchange the data through the host, as the gloo backend of torch.distributed does"},
    {.prefix = "libnvjpeg", .name = "nvJPEG", .anywhere = "decode the images on the CPU, and copy them to the GPU"},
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
  return Stop(
      {way != nullptr ? text("the program uses {} ({})", way->name, detail) : text("the program uses {}", detail),
       binary::is_closed_library(file) ? "NVIDIA's licence does not allow its closed libraries to be simulated"
                                       : "it shares GPU memory between processes, which is not modelled",
       text("{}, or run this program on a real GPU",
            way != nullptr ? remedy_here(*way) : "do that step with an open library or on the CPU")});
}

}  // namespace

void refuse_library(const std::string& path) {
  const std::string file = Path(path).filename();
  if (way_round(file) != nullptr || binary::is_closed_library(file)) throw refusal(file, path);
}

Stop refusal_of_call(std::string_view library, std::string_view function) {
  return refusal(text("lib{}", library), function);
}

}  // namespace wg::api
