// Uses of cuFFT beside kernels, streams and graphs. `fixed` corrects a scenario's bug, which a comment marks.
#include <cufftXt.h>

#include <cstdio>
#include <string>
#include <vector>

constexpr int kLength = 64;

__global__ void fill(float* values, float value, int stride = 1) { values[threadIdx.x * stride] = value; }

void print(const void* values) {
  float first = 0;
  const int error = cudaMemcpy(&first, values, sizeof first, cudaMemcpyDeviceToHost);
  std::printf(error == 0 ? "%g\n" : "error %.0f\n", error == 0 ? first : error);
}

// The spectrum of ones on two GPUs, whose first element is their count.
void on_two_gpus(cufftType type) {
  cufftHandle plan;
  int gpus[] = {1, 0};
  size_t work[2];
  cudaLibXtDesc* data;
  cufftCreate(&plan);
  cufftXtSetGPUs(plan, 2, gpus);
  cufftMakePlan2d(plan, kLength, 32, type, work);
  cufftXtMalloc(plan, &data, CUFFT_XT_FORMAT_INPLACE);
  std::vector<float> values(kLength * 64, 1);
  cufftXtMemcpy(plan, data, values.data(), CUFFT_COPY_HOST_TO_DEVICE);
  cufftXtExecDescriptor(plan, data, data, CUFFT_FORWARD);
  cudaPointerAttributes second;
  cudaPointerGetAttributes(&second, data->descriptor->data[0]);
  cufftXtMemcpy(plan, values.data(), data, CUFFT_COPY_DEVICE_TO_HOST);
  std::printf("%g %g on GPU %d\n", values[0], values[2], second.device);
  cufftXtFree(data);
}

int main(int count, char** words) {
  const std::string scenario = words[1];
  const bool fixed = count > 2;
  cudaStream_t first, second;
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  // The program holds on to all that it allocates, so nothing leaks.
  static float* signal;
  static cufftComplex* spectrum;
  cudaMalloc(&signal, 2 * kLength * sizeof *signal);
  cudaMalloc(&spectrum, (kLength / 2 + (scenario != "short" || fixed)) * sizeof *spectrum);
  int n = kLength;
  cufftHandle plan;
  cufftPlanMany(&plan, 1, &n, &n, scenario == "gaps" ? 2 : 1, 2 * n, &n, 1, n, CUFFT_R2C, 1);
  cufftSetStream(plan, first);
  fill<<<1, n, 0, first>>>(signal, 2, scenario == "gaps" && fixed ? 2 : 1);

  if (scenario == "short") {
    cufftExecR2C(plan, signal, spectrum);  // short: out-of-bounds
  } else if (scenario == "gaps") {
    cufftExecR2C(plan, signal, spectrum);  // gaps: uninitialized
  } else if (scenario == "race") {
    cufftSetStream(plan, fixed ? first : second);
    cufftExecR2C(plan, signal, spectrum);  // race: stream-race
  } else if (scenario == "offset") {
    cufftExecR2C(plan, signal + !fixed, spectrum);  // offset: api-error
  } else if (scenario == "graph") {
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
    // In place, and nothing has written the padding.
    cufftExecR2C(plan, signal, reinterpret_cast<cufftComplex*>(signal));
    cudaStreamEndCapture(first, &graph);
    cudaGraphInstantiate(&instance, graph);
    cufftDestroy(plan);
    for (const float value : {1, 3}) {
      fill<<<1, n, 0, first>>>(signal, value);
      cudaGraphLaunch(instance, first);
      cudaStreamSynchronize(first);
      print(signal);
    }
  } else if (scenario == "null" || scenario == "huge") {
    if (scenario == "huge") cufftPlan1d(&plan, kLength, CUFFT_R2C, 1 << 30);
    cufftExecR2C(plan, scenario == "null" ? nullptr : signal, spectrum);
    cudaDeviceSynchronize();
    print(signal);
  } else if (scenario == "two") {
    on_two_gpus(CUFFT_C2C);
    on_two_gpus(CUFFT_R2C);
  } else if (scenario == "callback") {
    cufftXtSetCallback(plan, nullptr, CUFFT_CB_LD_REAL, nullptr);
  }
  cudaDeviceSynchronize();
}
