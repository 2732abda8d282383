// Drives the library of `--gpu native` without a card: mock_cupti LIBRARY SCENARIO WAY.
// The program plays CUPTI, and reports its own calls of the simulated driver. Ways are numbered as in results.cu.
#include <cuda.h>
#include <cupti.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

CUpti_CallbackFunc callback;
void* subscriber;

}  // namespace

extern "C" {
CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc function, void* data) {
  callback = function;
  subscriber = data;
  return CUPTI_SUCCESS;
}
CUptiResult cuptiEnableDomain(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain) { return CUPTI_SUCCESS; }
CUptiResult cuptiEnableCallback(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain, CUpti_CallbackId) {
  return CUPTI_SUCCESS;
}
}

template <class Parameters, class... Declared, class... Given>
void report(const char* name, CUresult (*function)(Declared...), Given... arguments) {
  const Parameters parameters{(Declared)arguments...};
  CUresult result = CUDA_SUCCESS;
  CUpti_CallbackData call{CUPTI_API_ENTER, name, &parameters, &result, "kernel"};
  callback(subscriber, CUPTI_CB_DOMAIN_DRIVER_API, 0, &call);
  result = function((Declared)arguments...);
  call.callbackSite = CUPTI_API_EXIT;
  callback(subscriber, CUPTI_CB_DOMAIN_DRIVER_API, 0, &call);
}
#define CALL(name, ...) report<name##_params>(#name, name, __VA_ARGS__)

__global__ void fill(float* p, int v) { p[threadIdx.x] = v + threadIdx.x; }
__global__ void point(float** p, int v) { p[threadIdx.x] = reinterpret_cast<float*>(p) + v; }
__global__ void say(float*, int v) { printf("thread %d says %d\n", threadIdx.x, v); }

template <class Kernel>
void launch(Kernel kernel, CUdeviceptr buffer, int value, int threads = 32) {
  CUfunction function = nullptr;
  cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(kernel));
  void* arguments[] = {&buffer, &value};
  CALL(cuLaunchKernel, function, 1, 1, 1, threads, 1, 1, 0, nullptr, arguments, nullptr);
}

void attach(const char* library) {
  setenv("WARPGLASS_CUPTI", "/", 1);  // A library with no name is the program itself.
  cudaFree(nullptr);
  reinterpret_cast<int (*)()>(dlsym(dlopen(library, RTLD_NOW), "InitializeInjection"))();
  CUpti_ModuleResourceData module{.cubinSize = 7, .pCubin = "vprintf"};
  const CUpti_ResourceData resource{.resourceDescriptor = &module};
  callback(subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED, &resource);
}

// The simulator reads its settings as the first kernel is registered, and must not record too.
__attribute__((constructor(101))) void take_the_settings() {
  setenv("WARPGLASS_NATIVE", getenv("WARPGLASS_INSTRUMENT"), 1);
  unsetenv("WARPGLASS_INSTRUMENT");
}

int main(int, char** argv) {
  attach(argv[1]);
  const std::string name = argv[2];
  const int way = std::atoi(argv[3]);
  CUdeviceptr scratch = 0, x = 0, managed = 0;
  float host[64] = {}, *pinned = nullptr;
  if (way == 1) CALL(cuMemAlloc_v2, &scratch, 4096);
  CALL(cuMemAlloc_v2, &x, 256);
  CALL(cuMemAllocManaged, &managed, 256, CU_MEM_ATTACH_GLOBAL);
  CALL(cuMemHostAlloc, &pinned, 256, 0);
  CALL(cuMemsetD8_v2, x, 0, 256);
  if (way == 1) launch(fill, scratch, 9);

  if (name == "device") {
    launch(fill, x, 1);
    if (way == 10) CALL(cuMemsetD8_v2, x, 0, 4);
    if (way == 11) CALL(cuMemcpyDtoD_v2, x, x + 4, 4);
    if (way == 20) launch(fill, x, 1, 2000);
  }
  if (name == "pointers") launch(point, x, way == 10 ? 2 : 1);
  if (name == "prints") launch(say, x, way == 10 ? 42 : 41);
  if (name == "in_place") {
    launch(fill, managed, 1);
    launch(fill, reinterpret_cast<CUdeviceptr>(pinned), way == 10 ? 2 : 1);
    if (way == 11) CALL(cuMemsetD8_v2, managed, 0, 4);
    if (way == 12) CALL(cuMemcpyHtoD_v2, managed, host, 4);
  }

  const CUDA_MEMCPY2D rows{.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                           .srcDevice = x,
                           .srcPitch = 32,
                           .dstMemoryType = CU_MEMORYTYPE_HOST,
                           .dstHost = host,
                           .dstPitch = 32,
                           .WidthInBytes = 32,
                           .Height = 8};
  if (way == 2) {
    CALL(cuMemcpy2D_v2, &rows);
  } else if (way == 3) {
    CALL(cuMemcpyAsync, pinned, x, 256, nullptr);
  } else {
    CALL(cuMemcpyDtoH_v2, host, x, way == 13 ? 64 : 256);
  }
  cuCtxSynchronize();
}
