// Reads one product from each line, computes it on fixed random numbers, and prints the line with a hash of the result.
// cublas_roundings.txt has what cuBLAS 13.1 printed on an H200. After a "#" is why the stand-in's bits differ.
//
//   call, types of A and D, compute type, operations, m, n, k, options
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <vector>

struct Type {
  cudaDataType code;
  int bytes, exponent_bits, parts = 1;
};

const std::map<std::string, Type> kTypes{{"f32", {CUDA_R_32F, 4, 8}},      {"c32", {CUDA_C_32F, 4, 8, 2}},
                                         {"f16", {CUDA_R_16F, 2, 5}},      {"bf16", {CUDA_R_16BF, 2, 8}},
                                         {"e4m3", {CUDA_R_8F_E4M3, 1, 4}}, {"e5m2", {CUDA_R_8F_E5M2, 1, 5}}};
const std::map<std::string, cublasComputeType_t> kComputeTypes{{"32f", CUBLAS_COMPUTE_32F},
                                                               {"pedantic", CUBLAS_COMPUTE_32F_PEDANTIC},
                                                               {"16f", CUBLAS_COMPUTE_16F},
                                                               {"pedantic16", CUBLAS_COMPUTE_16F_PEDANTIC},
                                                               {"tf32", CUBLAS_COMPUTE_32F_FAST_TF32},
                                                               {"fast16f", CUBLAS_COMPUTE_32F_FAST_16F},
                                                               {"fast16bf", CUBLAS_COMPUTE_32F_FAST_16BF}};

uint64_t mixed(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// Numbers of either sign from 1/8 to 2, with random fractions.
struct Buffer {
  Buffer(Type type, size_t count, uint64_t seed) : bytes(count * type.parts * type.bytes) {
    const int fraction_bits = 8 * type.bytes - 1 - type.exponent_bits;
    for (size_t i = 0; i < count * type.parts; ++i) {
      const uint64_t random = mixed((seed << 40) + i), exponent = (1 << (type.exponent_bits - 1)) - 1 - (random >> 62);
      const uint64_t bits = (random >> 61 & 1) << (8 * type.bytes - 1) | exponent << fraction_bits |
                            (random & ((1 << fraction_bits) - 1));
      std::memcpy(&bytes[i * type.bytes], &bits, type.bytes);
    }
    cudaMalloc(&data, bytes.size());
    cudaMemcpy(data, bytes.data(), bytes.size(), cudaMemcpyHostToDevice);
  }
  ~Buffer() { cudaFree(data); }

  std::vector<unsigned char> bytes;
  void* data = nullptr;
};

struct Product {
  explicit Product(const std::string& line) {
    std::istringstream words(line);
    std::string a_name, d_name, compute_name, operations;
    words >> call >> a_name >> d_name >> compute_name >> operations >> m >> n >> k;
    for (std::string option; words >> option;) options.insert(option);
    a = kTypes.at(a_name), d = kTypes.at(d_name), compute = kComputeTypes.at(compute_name);
    on_a = operations[0] == 'T' ? CUBLAS_OP_T : CUBLAS_OP_N, on_b = operations[1] == 'T' ? CUBLAS_OP_T : CUBLAS_OP_N;
    lda = on_a == CUBLAS_OP_T ? k : m, ldb = on_b == CUBLAS_OP_T ? n : k;
    batch = has("batch") ? 3 : 1;
    in_half = compute == CUBLAS_COMPUTE_16F || compute == CUBLAS_COMPUTE_16F_PEDANTIC;
    alpha[0] = in_half ? (has("alpha") ? 0x3d33 : 0x3c00) : (has("alpha") ? 0x3fa66666 : 0x3f800000);  // 1.3, or 1.
    beta[0] = has("beta") ? (in_half ? 0x399a : 0x3f333333) : 0;                                       // 0.7, or 0.
  }

  bool has(const char* option) const { return options.count(option) != 0; }

  std::string call;
  Type a, d;
  cublasComputeType_t compute;
  cublasOperation_t on_a, on_b;
  int m, n, k, lda, ldb, batch;
  bool in_half;
  uint32_t alpha[2]{}, beta[2]{};
  std::set<std::string> options;
};

cublasHandle_t handle;
constexpr size_t kWorkspaceBytes = 32 << 20;
void* workspace;

int with_cublas(const Product& p, void* a, void* b, void* d) {
  cublasSetWorkspace(handle, workspace, p.has("workspace") ? kWorkspaceBytes : 0);
  cublasSetMathMode(handle, p.has("tf32_math")       ? CUBLAS_TF32_TENSOR_OP_MATH
                            : p.has("tensor_math")   ? CUBLAS_TENSOR_OP_MATH
                            : p.has("pedantic_math") ? CUBLAS_PEDANTIC_MATH
                                                     : CUBLAS_DEFAULT_MATH);
  const auto algorithm = p.has("tensor_algorithm") ? CUBLAS_GEMM_DEFAULT_TENSOR_OP : CUBLAS_GEMM_DEFAULT;
  const auto *alpha = reinterpret_cast<const float*>(p.alpha), *beta = reinterpret_cast<const float*>(p.beta);
  if (p.call == "Sgemm") {
    return cublasSgemm(handle, p.on_a, p.on_b, p.m, p.n, p.k, alpha, static_cast<float*>(a), p.lda,
                       static_cast<float*>(b), p.ldb, beta, static_cast<float*>(d), p.m);
  }
  if (p.call == "Ssyrk") {
    return cublasSsyrk(handle, CUBLAS_FILL_MODE_LOWER, p.on_a, p.m, p.k, alpha, static_cast<float*>(a), p.lda, beta,
                       static_cast<float*>(d), p.m);
  }
  if (p.batch == 1) {
    return cublasGemmEx(handle, p.on_a, p.on_b, p.m, p.n, p.k, alpha, a, p.a.code, p.lda, b, p.a.code, p.ldb, beta, d,
                        p.d.code, p.m, p.compute, algorithm);
  }
  return cublasGemmStridedBatchedEx(handle, p.on_a, p.on_b, p.m, p.n, p.k, alpha, a, p.a.code, p.lda, p.m * p.k, b,
                                    p.a.code, p.ldb, p.k * p.n, beta, d, p.d.code, p.m, p.m * p.n, p.batch, p.compute,
                                    algorithm);
}

int with_cublas_lt(const Product& p, void* a, void* b, void* d) {
  const bool is_fp8 = p.a.bytes == 1;
  const Type single = kTypes.at("f32"), bias_type = is_fp8 && p.d.bytes != 2 ? kTypes.at("bf16") : p.d;
  const size_t scales = size_t(p.m + p.n) * (p.k / 128 + 4);
  const Buffer bias(bias_type, p.m, 4), a_scale(single, scales, 5), b_scale(single, scales, 6), d_scale(single, 1, 7);
  cublasLtMatmulDescOpaque_t matmul;
  cublasLtMatmulDescInit(&matmul, p.compute, p.in_half ? CUDA_R_16F : CUDA_R_32F);
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    cublasLtMatmulDescSetAttribute(&matmul, attribute, &value, sizeof value);
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, p.on_a);
  set(CUBLASLT_MATMUL_DESC_TRANSB, p.on_b);
  const int epilogue = p.has("bias") * CUBLASLT_EPILOGUE_BIAS | p.has("relu") * CUBLASLT_EPILOGUE_RELU |
                       p.has("gelu") * CUBLASLT_EPILOGUE_GELU;
  if (epilogue != 0) set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
  if (p.has("bias")) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.data);
  if (p.has("fast")) set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, int8_t{1});
  if (p.has("scaled") || p.has("rows") || p.has("blocks")) {
    set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, a_scale.data);
    set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, b_scale.data);
    if (p.d.bytes == 1) set(CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, d_scale.data);
  }
  if (p.has("rows") || p.has("blocks")) {
    const auto mode =
        p.has("rows") ? CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F : CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F;
    set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, mode);
    set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, mode);
  }
  cublasLtMatrixLayoutOpaque_t of_a, of_b, of_c, of_d;
  cublasLtMatrixLayoutInit(&of_a, p.a.code, p.lda, p.m + p.k - p.lda, p.lda);
  cublasLtMatrixLayoutInit(&of_b, is_fp8 ? CUDA_R_8F_E4M3 : p.a.code, p.ldb, p.k + p.n - p.ldb, p.ldb);
  cublasLtMatrixLayoutInit(&of_c, p.d.bytes == 1 ? CUDA_R_16BF : p.d.code, p.m, p.n, p.m);
  cublasLtMatrixLayoutInit(&of_d, p.d.code, p.m, p.n, p.m);
  const int status = cublasLtMatmul(reinterpret_cast<cublasLtHandle_t>(handle), &matmul, p.alpha, a, &of_a, b, &of_b,
                                    p.beta, p.d.bytes == 1 ? nullptr : d, &of_c, d, &of_d, nullptr, workspace,
                                    p.has("workspace") ? kWorkspaceBytes : 0, nullptr);
  cudaDeviceSynchronize();
  return status;
}

int main() {
  cublasCreate(&handle);
  cudaMalloc(&workspace, kWorkspaceBytes);
  for (std::string line; std::getline(std::cin, line);) {
    line = line.substr(0, line.find(':'));
    const Product p(line);
    const Buffer a(p.a, size_t(p.m) * p.k * p.batch, 1);
    const Buffer b(p.a.bytes == 1 ? kTypes.at("e4m3") : p.a, size_t(p.k) * p.n * p.batch, 2);
    Buffer d(p.d, size_t(p.m) * p.n * p.batch, 3);
    const int status = (p.call == "Lt" ? with_cublas_lt : with_cublas)(p, a.data, b.data, d.data);
    if (cudaMemcpy(d.bytes.data(), d.data, d.bytes.size(), cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
    uint64_t hash = 0;
    for (const unsigned char byte : d.bytes) hash = mixed(hash + byte + 1);
    std::printf(status == 0 ? "%s: %08x\n" : "%s: status %d\n", line.c_str(), status == 0 ? unsigned(hash) : status);
  }
}
