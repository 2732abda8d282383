// Uses of cuBLAS beside kernels, streams and graphs. `fixed` corrects a scenario's bug, which a comment marks.
#include <cublasLt.h>
#include <cublas_v2.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

constexpr int kSide = 24, kCount = kSide * kSide;
constexpr auto N = CUBLAS_OP_N;
const float kOne = 1, kZero = 0;

__global__ void fill(float* values, float value) { values[threadIdx.x] = value; }
__global__ void point(float** list, float* a, float* c) { list[0] = a, list[1] = c; }

float* filled(float value, cudaStream_t stream = nullptr, int count = kCount) {
  float* values;
  cudaMalloc(&values, count * sizeof(float));
  if (value != 0) fill<<<1, count, 0, stream>>>(values, value);
  return values;
}

void print(const float* values) {
  float first = 0;
  const int error = cudaMemcpy(&first, values, sizeof first, cudaMemcpyDeviceToHost);
  std::printf(error == 0 ? "%g\n" : "error %.0f\n", error == 0 ? first : error);
}

int main(int count, char** words) {
  const std::string scenario = words[1];
  const bool fixed = count > 2;
  cublasHandle_t h;
  cublasCreate(&h);
  cudaStream_t first, second;
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  // The program holds on to all that it allocates, so nothing leaks.
  static float *a = filled(2), *c = filled(0), *other = filled(0), **list;
  cudaDeviceSynchronize();
  cublasSetStream(h, first);
  const int n = kSide;

  if (scenario == "graph") {  // Scalars and pointers on the device are read at each replay.
    cudaMalloc(&list, 2 * sizeof *list);
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE);
    cudaMemsetAsync(other, 0, 8, first);
    cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
    point<<<1, 1, 0, first>>>(list, a, c);
    cublasSgemmBatched(h, N, N, n, n, n, other, list, n, list, n, other + 1, list + 1, n, 1);
    cudaStreamEndCapture(first, &graph);
    cudaGraphInstantiate(&instance, graph);
    for (const float alpha : {1, 3}) {
      fill<<<1, 1, 0, first>>>(other, alpha);
      cudaGraphLaunch(instance, first);
      cudaStreamSynchronize(first);
      print(c);
    }
  } else if (scenario == "large") {  // Many tiles, for several threads.
    constexpr int kLarge = 1100;
    std::vector<float> values(kLarge * kLarge);
    for (size_t i = 0; i < values.size(); ++i) values[i] = 1.0f / (i % 997 + 1) - 0.01f;
    static float *x = filled(0, first, values.size()), *y = filled(0, first, values.size());
    cublasSetMatrix(kLarge, kLarge, 4, values.data(), kLarge, x, kLarge);
    cudaDeviceSynchronize();
    cublasSgemm(h, N, CUBLAS_OP_T, kLarge, kLarge, 300, &kOne, x, kLarge, x, kLarge, &kZero, y, kLarge);
    float norm = 0;
    cublasSnrm2(h, values.size(), y, 1, &norm);
    std::printf("%a\n", norm);
    return 0;
  } else if (scenario == "product") {
    cublasSgemm(h, N, N, n, n, n, &kOne, a, n, a, n, &kZero, c, n);
  } else if (scenario == "bounds") {
    cublasSgemm(h, N, N, n, n, n, &kOne, a, n, a, fixed ? n : n + 1, &kZero, c, n);  // bounds: out-of-bounds
  } else if (scenario == "beta") {
    cublasSgemm(h, N, N, n, n, n, &kOne, a, n, a, n, fixed ? &kZero : &kOne, c, n);  // beta: uninitialized
  } else if (scenario == "gap") {  // What lies between the columns is neither written nor read.
    cublasSgemm(h, N, N, 5, n, n, &kOne, a, n, a, n, &kZero, c, n);
    cublasSgemv(h, N, fixed ? 5 : 6, n, &kOne, c, n, a, 1, &kZero, other, 1);  // gap: uninitialized
  } else if (scenario == "race") {  // Two streams may share a matrix, row by row.
    cublasSgemm(h, N, N, fixed ? 5 : 6, n, n, &kOne, a, n, a, n, &kZero, c, n);
    cublasSetStream(h, second);
    cublasSgemm(h, N, N, 5, n, n, &kOne, a, n, a, n, &kZero, c + 5, n);  // race: stream-race
  } else if (scenario == "kernel_race") {
    fill<<<1, kCount, 0, fixed ? first : second>>>(a, 3);
    cublasScopy(h, kCount, a, 1, c, 1);  // kernel_race: stream-race
  } else if (scenario == "freed") {
    if (!fixed) cudaFree(a);
    cublasScopy(h, kCount, a, 1, c, 1);  // freed: use-after-free
  } else if (scenario == "skewed") {
    const float* skewed = reinterpret_cast<float*>(reinterpret_cast<char*>(a) + (fixed ? 4 : 2));
    cublasScopy(h, 4, skewed, 1, c, 1);  // skewed: misaligned
  } else if (scenario == "host") {
    std::vector<float> on_host(kCount);
    cublasScopy(h, kCount, a, 1, on_host.data(), 1);
    cudaDeviceSynchronize();
    std::printf("%g\n", on_host[0]);
  } else if (scenario == "huge") {
    constexpr int64_t kHuge = INT64_MAX / 3;
    cublasSgemm_64(h, N, N, kHuge, kHuge, kHuge, &kOne, a, kHuge, a, kHuge, &kZero, c, kHuge);
  } else if (scenario == "huge_triangle") {
    cublasStrsv(h, CUBLAS_FILL_MODE_LOWER, N, CUBLAS_DIAG_UNIT, 1 << 30, a, 1 << 30, c, 1);
  } else if (scenario == "pivots") {
    cudaMalloc(&list, 2 * sizeof *list);
    point<<<1, 1, 0, first>>>(list, a, c);
    int info = 0;
    cublasSgetrsBatched(h, N, n, 1, list, n, reinterpret_cast<int*>(a), list + 1, n, &info, 1);
  } else if (scenario == "refused") {
    std::printf("%d\n", cublasSgemm(h, N, N, n, n, n, &kOne, a, n - 1, a, n, &kZero, c, n));
    std::printf("%d\n", cublasSscal(h, n, a, c, 1));
    return 0;
  } else if (scenario == "unknown") {
    cublasSrotmg(h, a, a, a, a, a);
  }
  cudaDeviceSynchronize();
  if (scenario != "graph") print(c);
}
