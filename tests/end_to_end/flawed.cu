// Runs that go wrong, or that could go unseen. The arguments name scenarios, which run in turn.
#include <cublas_v2.h>
#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

__global__ void init(float* x) { x[blockIdx.x * blockDim.x + threadIdx.x] = 1; }
__global__ void work(float* x) { x[blockIdx.x * blockDim.x + threadIdx.x] *= 3; }
__global__ void racy(float* x) { *x = threadIdx.x; }

constexpr int kBlocks = 16, kThreads = 256, kBytes = kBlocks * kThreads * sizeof(float);
float *x, host[4];

void good() {
  init<<<kBlocks, kThreads>>>(x);
  work<<<kBlocks, kThreads>>>(x);
}

void refused() {
  init<<<kBlocks, kThreads>>>(x);
  for (int threads = 2048; threads < 2060; ++threads) work<<<2, threads>>>(x);  // refused
}

void faults() {
  init<<<kBlocks, kThreads>>>(x);
  work<<<kBlocks, kThreads>>>(nullptr);
  cudaDeviceSynchronize();
  work<<<kBlocks, kThreads>>>(x);  // It only gets the fault's code.
  cudaMemset(x, 0, 4);
}

void copy() {
  cudaMemcpy(host, &x, sizeof host, cudaMemcpyDeviceToHost);  // copy
}

void fill() {
  cudaMemset(host, 0, sizeof host);  // fill
}

void driver_copy() {
  cuMemcpyDtoH(host, 0, sizeof host);  // driver_copy
}

void graph() {
  cudaGraphLaunch(nullptr, nullptr);  // graph
}

void forked() {
  if (fork() == 0) {
    work<<<kBlocks, kThreads>>>(x);  // forked
    _exit(0);
  }
  wait(nullptr);
}

cublasHandle_t handle() {
  static cublasHandle_t made = nullptr;
  if (made == nullptr) cublasCreate(&made);
  return made;
}

void product() {
  const float one = 1;
  cublasSgemv(handle(), CUBLAS_OP_N, 8, 8, &one, x, 4, x + 64, 1, &one, x + 128, 1);  // product
}

void scales() {
  const float two = 2;
  cublasSscal(handle(), 8, &two, x, 1);
}

// The last kernel waits for a value that never comes.
void abandons() {
  cuStreamWaitValue32(nullptr, reinterpret_cast<CUdeviceptr>(x), 12345, CU_STREAM_WAIT_VALUE_EQ);
  work<<<kBlocks, kThreads>>>(x);
  _exit(0);
}

void overlong() { cudaMemset(x, 0, kBytes + 4); }

// Each of these fails, and none is work that was meant to run.
void queries() {
  void* too_large;
  cudaMalloc(&too_large, size_t{1} << 50);
  CUmemorytype type;
  cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, reinterpret_cast<CUdeviceptr>(host));
  cudaHostUnregister(host);
  cudaSetDevice(9);
  cudaDeviceEnablePeerAccess(0, 0);
}

// As a library does that has code for some GPUs only.
void probes() {
  CUmodule module;
  cuModuleLoadData(&module, ".version 8.7\n.target sm_120\n.entry k() { ret; }");
}

void stops() {
  CUdeviceptr address;
  size_t size;
  cuGraphicsResourceGetMappedPointer(&address, &size, nullptr);  // stops
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenarios{
      {"good", good},
      {"refused", refused},
      {"faults", faults},
      {"copy", copy},
      {"fill", fill},
      {"driver_copy", driver_copy},
      {"graph", graph},
      {"forked", forked},
      {"product", product},
      {"scales", scales},
      {"abandons", abandons},
      {"overlong", overlong},
      {"queries", queries},
      {"probes", probes},
      {"stops", stops},
      {"races", [] { racy<<<1, 64>>>(x); }},
      {"fails", [] { exit(3); }},
      {"becomes_nobody", [] { setuid(65534); }},
      {"names_gpu",
       [] {
         cudaDeviceProp gpu;
         cudaGetDeviceProperties(&gpu, 0);
         puts(gpu.name);
       }},
  };
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0) return puts("skipped"), 0;
  cudaMalloc(&x, kBytes);
  for (int i = 1; i < argc; ++i) {
    scenarios.at(argv[i])();
    cudaDeviceSynchronize();
  }
  cudaFree(x);
  puts("ran");
}
