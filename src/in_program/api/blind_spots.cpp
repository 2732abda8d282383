// Ways in which a process hides bugs from `check`, which its verdict must name. It knows them by "check cannot see".
#include "in_program/api/loaded_files.h"
#include "in_program/api/simulator.h"
#include "records/python_stack.h"
#include "records/settings.h"
#include "records/spool.h"

namespace wg::api {
namespace {

using Kind = records::Record::Kind;

bool is_pytorch_unpooled() {
  const std::string settings =
      environment("PYTORCH_CUDA_ALLOC_CONF").value_or(environment("PYTORCH_ALLOC_CONF").value_or(""));
  return settings.find("cudaMallocAsync") != std::string::npos || environment("PYTORCH_NO_CUDA_MEMORY_CACHING") == "1";
}

// The hooks turn the frameworks' pools off, or say that they cannot. `python -I` and libtorch go without them.
[[gnu::destructor]] void name_pools_without_hooks() {
  if (!instrument_settings().has("check") || records::has_python_hooks()) return;
  if (Call::refusal() != cudaSuccess || !simulator().is_initialised()) return;
  constexpr const char* kCause =
      "it runs without warpglass's Python hooks, so its pool hides overruns, stale values and use after free";
  if (loaded_file_with("/libc10_cuda.so") && !is_pytorch_unpooled()) {
    records::append(Kind::kNotice,
                    {"check cannot see the bounds of PyTorch's tensors", kCause,
                     "set PYTORCH_CUDA_ALLOC_CONF=backend:cudaMallocAsync, or start Python without -I and -E"});
  }
  if (loaded_file_with("/cupy/"))
    records::append(Kind::kNotice,
                    {"check cannot see the bounds of CuPy's arrays", kCause, "start Python without -I and -E"});
}

}  // namespace
}  // namespace wg::api
