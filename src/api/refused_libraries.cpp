#include "api/refused_libraries.h"

#include <algorithm>
#include <array>

#include "binary/closed_libraries.h"
#include "support/diagnostic.h"
#include "support/files.h"

namespace wg::api {
namespace {

struct WayRound {
  std::string_view prefix, name, remedy;
};

constexpr auto kWaysRound = std::to_array<WayRound>({
    {"libcudnn", "cuDNN",
     "use the framework's own kernels: in PyTorch, set torch.backends.cudnn.enabled = False and choose an attention "
     "backend other than CUDNN_ATTENTION"},
    {"libcufft", "cuFFT", "do the transform on the CPU, as in torch.fft.fft(x.cpu()).cuda() or with numpy.fft"},
    {"libcurand", "cuRAND",
     "draw the numbers in a kernel, as curand_kernel.h, torch.rand and cupy.random.default_rng() do, or on the CPU"},
    {"libcusolver", "cuSOLVER",
     "do that step on the CPU, as in torch.linalg.svd(a.cpu()) or with numpy.linalg, and copy the result back"},
    {"libcusparseLt", "cuSPARSELt", "multiply dense tensors"},
    {"libcusparse", "cuSPARSE", "make the matrix dense, as with to_dense(), or do that step on the CPU"},
    {"libcutensor", "cuTENSOR", "use the framework's own kernels: in CuPy, take cutensor out of CUPY_ACCELERATORS"},
    {"libcufile", "cuFile", "read the file into host memory, and copy from there"},
    {"libcupti", "CUPTI",
     "turn the profiler off, such as torch.profiler, and use warpglass trace or warpglass profile"},
    {"libnccl", "NCCL", "use the gloo backend of torch.distributed"},
    {"libnvshmem", "NVSHMEM", "exchange the data through the host, as the gloo backend of torch.distributed does"},
    {"libnvjpeg", "nvJPEG", "decode the images on the CPU, and copy them to the GPU"},
});

}  // namespace

void refuse_library(const std::string& path) {
  const std::string file = Path(path).filename();
  const auto* known =
      std::ranges::find_if(kWaysRound, [&](const WayRound& way) { return file.starts_with(way.prefix); });
  const bool is_known = known != kWaysRound.end(), is_closed = binary::is_closed_library(path);
  if (!is_known && !is_closed) return;
  throw Stop({is_known ? text("the program uses {} ({})", known->name, path) : text("the program uses {}", path),
              is_closed ? "NVIDIA's licence does not allow its closed libraries to be simulated"
                        : "it shares GPU memory between processes, which is not modelled",
              text("{}, or run this program on a real GPU",
                   is_known ? known->remedy : "use an open implementation in this build")});
}

}  // namespace wg::api
