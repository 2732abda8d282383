// Usage: nans [fixed]. Each scenario makes a NaN and stores it, and with `fixed` it does not.
// A comment `scenario: words` marks the line that its finding names first. Any words start its summary.
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <math_constants.h>
#include <mma.h>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <vector>

bool fixed;

template <class T>
struct Array {
  Array(size_t count, T value) : Array(std::vector<T>(count, value)) {}
  explicit Array(const std::vector<T>& values) : count(values.size()) {
    cudaMalloc(&data, count * sizeof(T));
    cudaMemcpy(data, values.data(), count * sizeof(T), cudaMemcpyDefault);
  }
  Array(const Array&) = delete;
  ~Array() { cudaFree(data); }
  operator T*() const { return data; }

  void fetch() const {
    std::vector<T> values(count);
    cudaMemcpy(values.data(), data, count * sizeof(T), cudaMemcpyDefault);
  }

  size_t count;
  T* data = nullptr;
};

// All ones, but for the element of thread 7.
template <class T = float>
Array<T> planted(double value, size_t count = 32) {
  std::vector<T> values(count, T(1.0));
  if (!fixed) values[7] = T(value);
  return Array<T>(values);
}

template <class T, class Function>
__global__ void each(const T* in, T* out, Function function) {
  out[threadIdx.x] = function(in[threadIdx.x]);
}

template <class T = float, class Function>
void apply(double value, Function function) {
  each<T><<<1, 32>>>(planted<T>(value), Array<T>(32, T(0.0)), function);
}

void functions() {
  apply(0, [] __device__(float x) { return (x + x) / sinf(x); });  // division: 0 / 0
  apply(-4, [] __device__(float x) { return sqrtf(x); });          // root: sqrt(-4)
  apply(-4, [] __device__(float x) { return rsqrtf(x); });         // inverse_root: rsqrt(-4)
  apply(-3, [] __device__(float x) { return logf(x); });           // logarithm: log(-3)
  apply(-3, [] __device__(float x) { return powf(x, x / 2); });    // power: pow(-3, -1.5)
  apply(2, [] __device__(float x) { return acosf(x); });           // arccosine:
  apply(0, [] __device__(float x) {
    const float logarithm = logf(x);  // entropy: log(0) makes an infinity
    return x * logarithm;
  });
  apply(100, [] __device__(float x) {
    const float power = expf(x);  // sigmoid: exp(100) makes an infinity, and then inf / inf
    return power / (power + 1);
  });
  apply(0, [] __device__(float x) {
    const float scale = 3 / x;  // scale: 3 / 0 makes an infinity
    return x * scale;
  });
  apply(1e30, [] __device__(float x) {
    const float square = __fmul_rn(x, x);  // variance: 1e+30 * 1e+30 makes an infinity, and then inf - inf
    return __fsub_rn(square, __shfl_sync(~0U, square, 7));
  });
  apply(-INFINITY, [] __device__(float x) { return x - fmaxf(x, 2 * x); });  // masked_row: -inf + inf
}

void doubles() {
  apply<double>(0, [] __device__(double x) { return (x + x) / (x * x); });  // double_division: 0 / 0
  apply<double>(-4, [] __device__(double x) { return sqrt(x); });           // double_root: sqrt(-4)
  apply<double>(-3, [] __device__(double x) { return log(x); });            // double_logarithm: log(-3)
  apply<double>(2, [] __device__(double x) { return asin(x); });            // double_arcsine:
  apply<double>(0, [] __device__(double x) { return fmod(x + 1, x); });     // double_remainder:
  apply<double>(800, [] __device__(double x) {
    const double power = exp(x);  // double_sigmoid: exp(800) makes an infinity
    return power / (power + 1);
  });
}

void halves() {
  apply(70000, [] __device__(float x) {
    const __half2 pair = __floats2half2_rn(1, x);  // conversion: half(70000) makes an infinity, and then inf - inf
    return __high2float(__hsub2(pair, __lowhigh2highlow(__high2half2(pair))));
  });
  apply(1e30, [] __device__(float x) {
    const __nv_bfloat162 pair = __floats2bfloat162_rn(1, x);
    const __nv_bfloat162 square = __hmul2_rn(pair, pair);  // packed: 1.00026e+30 * 1.00026e+30
    return __high2float(__hmul2_rn(square, __floats2bfloat162_rn(x, 0)));
  });
}

__global__ void through_memory(const float* in, float* out, int turn) {
  __shared__ float tile[32];
  float own[4];
  for (int i = 0; i < 4; ++i) own[(i + turn) % 4] = i == 0 ? sqrtf(in[threadIdx.x]) : 0;  // memory: sqrt(-1)
  tile[threadIdx.x] = own[turn];
  __syncthreads();
  out[threadIdx.x] = __shfl_xor_sync(~0U, tile[31 - threadIdx.x], 1);
}

__global__ void add_up(const float* in, float* sum) {
  atomicAdd(sum, in[threadIdx.x] * in[threadIdx.x]);  // atomic: the atomic sum 2.25e+38 + 2.25e+38 makes an infinity
}
__global__ void normalise(const float* sum, float* out) { out[threadIdx.x] = *sum / (*sum + threadIdx.x); }

__global__ void invert(const float* in, float* out) {
  out[threadIdx.x] = 1 / in[threadIdx.x];  // launches: 1 / 0 makes an infinity
}
__global__ void copy_and_scale(const float* in, float* out, float scale) {
  __shared__ float tile[32];
  __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], sizeof(float));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  out[threadIdx.x] = tile[threadIdx.x] * scale;
}

__global__ void print_root(const float* in) {
  const float root = sqrtf(in[threadIdx.x]);  // printed: sqrt(-9)
  if (threadIdx.x == 7) printf("%f\n", root);
}

__global__ void take_logarithms(const float* in, float* out) {
  out[threadIdx.x] = logf(in[threadIdx.x]);  // tested: log(-5)
}
__global__ void count_nans(const float* in, int* count) { atomicAdd(count, isnan(in[threadIdx.x]) ? 1 : 0); }

void memories() {
  const Array<float> out(32, 0);
  through_memory<<<1, 32>>>(planted(-1), out, 1);

  const Array<float> sum(1, 0);
  add_up<<<1, 32>>>(Array<float>(32, fixed ? 1 : 1.5e19), sum);
  normalise<<<1, 32>>>(sum, out);

  const Array<float> inverses(32, 0), copy(32, 0);
  invert<<<1, 32>>>(planted(0), inverses);
  cudaMemcpy(copy, inverses, 32 * sizeof(float), cudaMemcpyDefault);
  copy_and_scale<<<1, 32>>>(copy, out, 0);
  out.fetch();

  print_root<<<1, 32>>>(planted(-9));
  take_logarithms<<<1, 32>>>(planted(-5), out);
  count_nans<<<1, 32>>>(out, Array<int>(1, 0));
}

// Row 3 of A gets a NaN that is never stored, and row 0 an infinity, which meets a zero of B.
__global__ void multiply(const float* in, const __half* b, float* out) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) __half a[256];
  __shared__ __align__(32) float product[256];
  for (int i = threadIdx.x; i < 256; i += 32) {
    a[i] = __float2half(in[i]);  // mma: half(100000) makes an infinity, and then a matrix product
    if (i == 3 * 16) a[i] = __float2half(sqrtf(-in[i]));
  }
  __syncwarp();
  fragment<matrix_a, 16, 16, 16, __half, row_major> rows;
  fragment<matrix_b, 16, 16, 16, __half, row_major> columns;
  fragment<accumulator, 16, 16, 16, float> sums;
  fill_fragment(sums, 0);
  load_matrix_sync(rows, a, 16);
  load_matrix_sync(columns, b, 16);
  mma_sync(sums, rows, columns, sums);
  store_matrix_sync(product, sums, 16, mem_row_major);
  __syncwarp();
  out[threadIdx.x] = product[threadIdx.x];
}

#if __CUDA_ARCH__ == 900
// B is eight rows of two lines. Its column 0 gets a NaN that is stored, and column 1 one that is not.
__device__ void multiply_by_warpgroup(const float* in, float* out) {
  __shared__ __align__(128) __half b[128];
  b[threadIdx.x] = __float2half(sqrtf(in[threadIdx.x]));  // wgmma: sqrt(-2)
  if (threadIdx.x == 8) b[8] = __float2half(logf(-in[8]));
  asm volatile("fence.proxy.async;");
  __syncthreads();
  const uint64_t descriptor = (__cvta_generic_to_shared(b) >> 4 & 0x3fff) | 8 << 16 | 16ULL << 32;
  float d[4];
  asm volatile(
      "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, {%4, %4, %4, %4}, "
      "%5, 0, 1, 1, 0; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
      : "=f"(d[0]), "=f"(d[1]), "=f"(d[2]), "=f"(d[3])
      : "r"(0x3c003c00), "l"(descriptor));
  __shared__ __align__(128) float tile[128];
  tile[threadIdx.x] = d[0];
  asm volatile("fence.proxy.async;");
  __syncthreads();
  if (threadIdx.x != 0) return;
  asm volatile(
      "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 512; cp.async.bulk.commit_group; "
      "cp.async.bulk.wait_group 0;" ::"l"(out),
      "r"(static_cast<uint32_t>(__cvta_generic_to_shared(tile))));
}
#endif

__global__ void on_hopper(const float* in, float* out) {
#if __CUDA_ARCH__ == 900
  multiply_by_warpgroup(in, out);
#endif
}

void products() {
  multiply<<<1, 32>>>(planted(1e5, 256), Array<__half>(256, __half(0.0)), Array<float>(32, 0));
  on_hopper<<<1, 128>>>(planted(-2, 128), Array<float>(128, 0));

  cublasHandle_t handle;
  cublasCreate(&handle);
  const Array<__half> a(64, __half(fixed ? 1.0 : 300.0)), c(64, __half(0.0));
  const __half one = 1.0, zero = 0.0;
  cublasHgemm(handle, {}, {}, 8, 8, 8, &one, a, 8, a, 8, &zero, c, 8);  // cublas: a result of inputs as large as 300
  each<__half><<<1, 32>>>(c, a, [] __device__(__half x) { return x * __half(0.0); });
  cublasDestroy(handle);
}

// Query q attends to the keys before it, so the first has none, and its row is 0 / 0 until it is masked.
__global__ void masked_attention(const float* scores, const float* values, float* out) {
  const int query = blockIdx.x, key = threadIdx.x;
  const float score = key < query ? scores[key] : -INFINITY;
  float largest = score;
  for (int step = 16; step != 0; step /= 2) largest = fmaxf(largest, __shfl_xor_sync(~0U, largest, step));
  float weight = expf(score - largest), sum = weight * values[key];
  for (int step = 16; step != 0; step /= 2) {
    weight += __shfl_xor_sync(~0U, weight, step);
    sum += __shfl_xor_sync(~0U, sum, step);
  }
  if (key == 0) out[query] = query == 0 ? 0 : sum / weight;
}

template <class Function>
void leave_alone(float value, Function function) {
  const Array<float> out(32, 0);
  each<float><<<1, 32>>>(Array<float>(32, value), out, function);
  out.fetch();
}

__global__ void clear_negative(const float* signs, float* values) {
  values[threadIdx.x] = signs[threadIdx.x] < 0 ? 0 : 2 * values[threadIdx.x];
}

void harmless() {
  const Array<float> ones(32, 1), out(32, 0);
  masked_attention<<<32, 32>>>(ones, ones, out);
  out.fetch();

  leave_alone(-1, [] __device__(float x) { return fmaxf(sqrtf(x), 0); });
  leave_alone(0, [] __device__(float x) { return sqrtf(x) + x / 3 + 1 / (1 / x) + expf(logf(x)); });
  leave_alone(200, [] __device__(float x) { return 1 / (1 + expf(x)) + tanhf(x) + powf(-x, x / 100); });
  leave_alone(1e30, [] __device__(float x) { return x * x; });
  leave_alone(NAN, [] __device__(float x) {
    return x / x + logf(x) + sqrtf(x) + powf(x, 0.5F) + fmodf(x, x) + float(1.0 / x);
  });
  leave_alone(-1, [] __device__(float x) { return x < 0 ? CUDART_NAN_F : x; });
  leave_alone(-1, [] __device__(float x) { return isnan(sqrtf(x)) ? NAN : x; });
  leave_alone(-1, [] __device__(float x) { return __int_as_float(__float_as_int(x) | 0x7fffffff); });

  // A later launch masks what an earlier one has stored.
  const Array<float> roots(32, 0);
  each<float><<<1, 32>>>(ones, roots, [] __device__(float x) { return sqrtf(-x); });
  each<float><<<1, 32>>>(roots, roots, [] __device__(float x) { return 2 * x; });
  count_nans<<<1, 32>>>(roots, Array<int>(1, 0));
  each<float><<<1, 32>>>(roots, out, [] __device__(float x) { return fminf(x, 1); });
  each<float><<<1, 32>>>(ones, roots, [] __device__(float x) { return logf(-x); });
  each<float><<<1, 32>>>(roots, out, [] __device__(float x) { return isnan(x) ? 0 : sinf(x); });
  out.fetch();

  each<float><<<1, 32>>>(planted(-1), roots, [] __device__(float x) { return rsqrtf(x); });
  each<float><<<1, 4>>>(roots, out, [] __device__(float x) { return x; });

  each<float><<<1, 32>>>(planted(-1), roots, [] __device__(float x) { return log2f(x); });
  clear_negative<<<1, 32>>>(planted(-1), roots);

  float* fresh = nullptr;
  cudaMalloc(&fresh, 32 * sizeof(float));
  each<float><<<1, 32>>>(fresh, fresh, [] __device__(float x) { return rsqrtf(-fabsf(x)); });
  cudaFree(fresh);
}

int main(int count, char**) {
  fixed = count > 1;
  functions();
  doubles();
  halves();
  memories();
  products();
  harmless();
  return cudaDeviceSynchronize();
}
