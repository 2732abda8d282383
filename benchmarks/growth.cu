// Jobs that grow in one direction each, for growth.py:  growth JOB SIZE CUBIN STATUS
// The cubin holds kernels k0, k1 and so on, which each add one to a word for each thread.
// At its end, the process copies its status, with its peak memory, to the last path.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <map>
#include <string>
#include <vector>

const char* cubin_path = nullptr;

void require(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  std::fprintf(stderr, "CUDA error %d\n", result);
  std::exit(1);
}

template <class Handle, class... Parameters, class... Arguments>
Handle made_by(CUresult (*create)(Handle*, Parameters...), Arguments... arguments) {
  Handle handle{};
  require(create(&handle, arguments...));
  return handle;
}

CUmodule new_module() { return made_by(cuModuleLoad, cubin_path); }

CUfunction kernel(CUmodule module, int index = 0) {
  return made_by(cuModuleGetFunction, module, ("k" + std::to_string(index)).c_str());
}

CUdeviceptr zeroed(size_t words = 32) {
  const CUdeviceptr buffer = made_by(cuMemAlloc, 4 * words);
  require(cuMemsetD32(buffer, 0, words));
  return buffer;
}

void launch(CUfunction function, CUdeviceptr buffer, CUstream stream = nullptr, int blocks = 1) {
  void* arguments[] = {&buffer};
  require(cuLaunchKernel(function, blocks, 1, 1, 32, 1, 1, 0, stream, arguments, nullptr));
}

const std::map<std::string, std::function<void(int, CUfunction)>> kJobs{
    {"launches",
     [](int size, CUfunction add) {
       const CUdeviceptr buffer = zeroed();
       for (int i = 0; i < size; ++i) launch(add, buffer);
     }},
    {"threads", [](int size, CUfunction add) { launch(add, zeroed(size + 32), nullptr, (size + 31) / 32); }},
    {"allocations",
     [](int size, CUfunction add) {
       std::vector<CUdeviceptr> buffers;
       for (int i = 0; i < size; ++i) launch(add, buffers.emplace_back(zeroed()));
       for (const CUdeviceptr buffer : buffers) require(cuMemFree(buffer));
     }},
    // As under a caching allocator: many tensors in one allocation.
    {"tensors",
     [](int size, CUfunction add) {
       const CUdeviceptr arena = zeroed(128 * size_t(size));
       for (int i = 0; i < size; ++i) launch(add, arena + 512 * size_t(i));
     }},
    {"pool",
     [](int size, CUfunction add) {
       std::vector<CUdeviceptr> buffers;
       for (int i = 0; i < size; ++i) {
         require(cuMemsetD32(buffers.emplace_back(made_by(cuMemAllocAsync, 128, nullptr)), 0, 32));
         launch(add, buffers.back());
       }
       for (const CUdeviceptr buffer : buffers) require(cuMemFreeAsync(buffer, nullptr));
     }},
    {"kernels",
     [](int size, CUfunction) {
       const CUmodule module = new_module();
       const CUdeviceptr buffer = zeroed();
       for (int i = 0; i < size; ++i) launch(kernel(module, i), buffer);
     }},
    {"modules",
     [](int size, CUfunction) {
       const CUdeviceptr buffer = zeroed();
       for (int i = 0; i < size; ++i) launch(kernel(new_module()), buffer);
     }},
    {"events",
     [](int size, CUfunction add) {
       const CUstream streams[] = {made_by(cuStreamCreate, 0), made_by(cuStreamCreate, 0)};
       const CUdeviceptr buffer = zeroed();
       for (int i = 0; i < size; ++i) {
         const CUevent event = made_by(cuEventCreate, 0);
         launch(add, buffer, streams[i % 2]);
         require(cuEventRecord(event, streams[i % 2]));
         require(cuStreamWaitEvent(streams[1 - i % 2], event, 0));
       }
     }},
    {"streams",
     [](int size, CUfunction add) {
       const CUdeviceptr arena = zeroed(32 * size_t(size));
       for (int i = 0; i < size; ++i) launch(add, arena + 128 * size_t(i), made_by(cuStreamCreate, 0));
     }},
    {"graph_nodes",
     [](int size, CUfunction add) {
       const CUstream stream = made_by(cuStreamCreate, 0);
       const CUdeviceptr buffer = zeroed();
       require(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
       for (int i = 0; i < size; ++i) launch(add, buffer, stream);
       CUgraph graph = nullptr;
       require(cuStreamEndCapture(stream, &graph));
       require(cuGraphLaunch(made_by(cuGraphInstantiateWithFlags, graph, 0), stream));
     }},
};

int main(int /*argc*/, char** argv) {
  cubin_path = argv[3];
  require(cuInit(0));
  require(cuCtxSetCurrent(made_by(cuDevicePrimaryCtxRetain, 0)));
  kJobs.at(argv[1])(std::atoi(argv[2]), kernel(new_module()));
  require(cuCtxSynchronize());
  std::ofstream(argv[4]) << std::ifstream("/proc/self/status").rdbuf();
}
