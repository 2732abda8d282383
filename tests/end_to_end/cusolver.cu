// Uses of cuSOLVER beside kernels, streams and graphs. `fixed` corrects a scenario's bug, which a comment marks.
#include <cusolverDn.h>
#include <cusolverSp.h>

#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

constexpr int n = 12, kWork = 1 << 20;
constexpr auto LOWER = CUBLAS_FILL_MODE_LOWER;

// The lower triangle alone, with `diagonal` on its diagonal.
__global__ void fill_lower(float* a, float diagonal) {
  if (threadIdx.x >= threadIdx.y) a[threadIdx.x + threadIdx.y * n] = threadIdx.x == threadIdx.y ? diagonal : 1;
}

template <class T = float>
T* room(int count) {
  static std::vector<void*>& kept = *new std::vector<void*>;  // So that nothing leaks.
  cudaMalloc(&kept.emplace_back(), count * sizeof(T));
  return static_cast<T*>(kept.back());
}

template <class T>
T* uploaded(const std::vector<T>& values) {
  T* copy = room<T>(values.size());
  cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return copy;
}

template <class T>
void print(const T* values) {
  T first = 0;
  cudaDeviceSynchronize();
  const int error = cudaMemcpy(&first, values, sizeof first, cudaMemcpyDeviceToHost);
  std::printf(error == 0 ? "%.4g\n" : "error %.0f\n", error == 0 ? double(first) : error);
}

// Each solver's status, singularity and solution, for a matrix whose last diagonal entry is `corner`.
void solve_sparse(cusparseMatDescr_t description, int m, double corner, double tolerance = 1e-9) {
  cusolverSpHandle_t h;
  cusolverSpCreate(&h);
  const int base = cusparseGetMatIndexBase(description);
  std::vector<double> values{4, 2, 7, 2, 2, 1, 1, corner}, b{1, 2, 3}, x(3);
  std::vector<int> starts{0, 3, 6, 8}, columns{0, 1, 2, 0, 1, 2, 1, 2};
  for (auto* indices : {&starts, &columns})
    for (int& index : *indices) index += base;
  const auto show = [&](int status, int singularity) {
    std::printf(status != 0        ? "%d;"
                : singularity >= 0 ? "%d at %d;"
                                   : "%d %d %.5g %.5g %.5g;",
                status, singularity, x[0], x[1], x[2]);
  };
  int singularity = 9;
  for (const auto solve : {cusolverSpDcsrlsvqr, cusolverSpDcsrlsvchol}) {
    double* solution = uploaded(x);
    const int status = solve(h, m, 8, description, uploaded(values), uploaded(starts), uploaded(columns), uploaded(b),
                             tolerance, 0, solution, &singularity);
    cudaMemcpy(x.data(), solution, 24, cudaMemcpyDeviceToHost);
    show(status, singularity);
  }
  for (const auto solve : {cusolverSpDcsrlsvqrHost, cusolverSpDcsrlsvcholHost, cusolverSpDcsrlsvluHost}) {
    const int status = solve(h, m, 8, description, values.data(), starts.data(), columns.data(), b.data(), tolerance, 0,
                             x.data(), &singularity);
    show(status, singularity);
  }
  int is_symmetric = 9, p[] = {2, 0, 1}, q[] = {1, 2, 0};
  std::vector<int> map{0, 1, 2, 3, 4, 5, 6, 7}, buffer(1024);
  if (m > 0 && cusolverSpXcsrissymHost(h, m, 8, description, &starts[0], &starts[1], &columns[0], &is_symmetric) == 0) {
    cusolverSpXcsrpermHost(h, m, m, 8, description, &starts[0], &columns[0], p, q, &map[0], &buffer[0]);
    std::printf(" %d", is_symmetric);
    for (const auto& indices : {starts, columns, map}) {
      std::printf(" ");
      for (const int index : indices) std::printf("%d", index);
    }
  }
  std::printf("\n");
  cusolverSpDestroy(h);
}

int main(int count, char** words) {
  const std::string scenario = words[1];
  const bool fixed = count > 2;
  cusolverDnHandle_t h;
  cusolverDnCreate(&h);
  cudaStream_t first, second;
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  cusolverDnSetStream(h, first);
  float *a = room(n * n), *work = room(kWork), *b = uploaded(std::vector<float>(n, 1));
  int* info = room<int>(1);
  fill_lower<<<1, dim3(n, n)>>>(a, 25);
  cudaDeviceSynchronize();
  const auto VECTORS = CUSOLVER_EIG_MODE_VECTOR;

  if (scenario == "solve") {
    cusolverDnSpotrf(h, LOWER, n, a, n, work, kWork, info);
    cusolverDnSpotrs(h, LOWER, n, 1, a, n, b, n, info);
  } else if (scenario == "graph") {  // Each replay reads the matrix anew.
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
    cusolverDnSpotrf(h, LOWER, n, a, n, work, kWork, info);
    cudaStreamEndCapture(first, &graph);
    cudaGraphInstantiate(&instance, graph);
    for (const float diagonal : {49, 1}) {
      fill_lower<<<1, dim3(n, n), 0, first>>>(a, diagonal);
      cudaGraphLaunch(instance, first);
      print(a), print(info);
    }
    return 0;
  } else if (scenario == "bounds") {
    float* w = room(fixed ? n : n - 1);
    cusolverDnSsyevd(h, VECTORS, LOWER, n, a, n, w, work, kWork, info);  // bounds: out-of-bounds
  } else if (scenario == "triangle") {
    const auto fill = fixed ? LOWER : CUBLAS_FILL_MODE_UPPER;
    cusolverDnSpotrf(h, fill, n, a, n, work, kWork, info);  // triangle: uninitialized
  } else if (scenario == "race") {
    fill_lower<<<1, dim3(n, n), 0, fixed ? first : second>>>(a, 25);
    cusolverDnSsyevd(h, VECTORS, LOWER, n, a, n, b, work, kWork, info);  // race: stream-race
  } else if (scenario == "refused") {
    cusolverDnSpotrf(h, LOWER, n, a, fixed ? n : n - 1, work, kWork, info);  // refused: api-error
  } else if (scenario == "pivots") {
    cusolverDnSgetrs(h, CUBLAS_OP_N, n, 1, a, n, uploaded(std::vector<int>(n, 1 << 30)), b, n, info);
  } else if (scenario == "huge") {
    cusolverDnSgetrf(h, 1 << 30, 1 << 30, a, 1 << 30, work, nullptr, info);
  } else if (scenario == "unknown") {
    cusolverDnSsytri(h, LOWER, n, a, n, info, work, kWork, info);
  } else if (scenario == "sparse") {
    cusparseMatDescr_t description;
    cusparseCreateMatDescr(&description);
    for (const double corner : {3, 1, -1}) solve_sparse(description, 3, corner);
    solve_sparse(description, 3, -2.5);
    solve_sparse(description, 0, 3);
    cusparseSetMatIndexBase(description, CUSPARSE_INDEX_BASE_ONE);
    solve_sparse(description, 3, 3);
    cusparseSetMatType(description, CUSPARSE_MATRIX_TYPE_SYMMETRIC);
    solve_sparse(description, 3, 3);
    return 0;
  }
  print(b), print(info);
}
