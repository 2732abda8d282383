// Prints the status of many calls of cuBLAS and cuBLASLt, and a weighted sum of each buffer that one has changed.
// cublas_answers.txt has what cuBLAS 13.1 printed on an H100, without its own lines that start with " ** On entry".
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <cmath>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

constexpr auto N = CUBLAS_OP_N, T = CUBLAS_OP_T, H = CUBLAS_OP_C;
constexpr auto UP = CUBLAS_FILL_MODE_UPPER, LOW = CUBLAS_FILL_MODE_LOWER;
constexpr auto LEFT = CUBLAS_SIDE_LEFT, RIGHT = CUBLAS_SIDE_RIGHT;
constexpr auto UNIT = CUBLAS_DIAG_UNIT, ANY = CUBLAS_DIAG_NON_UNIT;
constexpr auto F16 = CUDA_R_16F, BF16 = CUDA_R_16BF, F32 = CUDA_R_32F, F64 = CUDA_R_64F, I8 = CUDA_R_8I,
               I32 = CUDA_R_32I;
constexpr auto C32 = CUDA_C_32F, C64 = CUDA_C_64F, E4 = CUDA_R_8F_E4M3, E5 = CUDA_R_8F_E5M2, U8 = CUDA_R_8U;
constexpr auto ALGO = CUBLAS_GEMM_DEFAULT;

struct Format {
  size_t bytes;
  int exponent_bits;  // 0 for an integer.
};

Format format_of(cudaDataType type) {
  switch (type) {
    case F64:
    case C64: return {8, 11};
    case F32:
    case C32: return {4, 8};
    case F16: return {2, 5};
    case BF16: return {2, 8};
    case E4: return {1, 4};
    case E5: return {1, 5};
    case I32: return {4, 0};
    default: return {1, 0};
  }
}

// For values that the type holds exactly.
void encode(cudaDataType type, double value, void* to) {
  const auto [bytes, exponent_bits] = format_of(type);
  const int fraction_bits = 8 * bytes - 1 - exponent_bits;
  long bits = value;
  if (exponent_bits != 0 && value != 0) {
    const long exponent = std::ilogb(value);
    bits = (long{value < 0} << (8 * bytes - 1)) | ((exponent + (1 << (exponent_bits - 1)) - 1) << fraction_bits) |
           long(std::ldexp(std::ldexp(std::abs(value), -exponent) - 1, fraction_bits));
  }
  std::memcpy(to, &bits, bytes);
}

double decode(cudaDataType type, const void* from) {
  const auto [bytes, exponent_bits] = format_of(type);
  const int fraction_bits = 8 * bytes - 1 - exponent_bits;
  long bits = 0;
  std::memcpy(&bits, from, bytes);
  if (exponent_bits == 0) return type == I32 ? int(bits) : type == U8 ? bits : static_cast<signed char>(bits);
  const long exponent = (bits >> fraction_bits) & ((1 << exponent_bits) - 1),
             fraction = bits & ((1L << fraction_bits) - 1);
  const double size = std::ldexp(fraction + (long{exponent != 0} << fraction_bits),
                                 std::max(exponent, 1L) - (1 << (exponent_bits - 1)) + 1 - fraction_bits);
  return (bits >> (8 * bytes - 1)) & 1 ? -size : size;
}

// Device memory that holds small whole numbers before each call. It converts to any pointer.
struct Buffer {
  static constexpr size_t kStride = 64;  // Between the members of a batch, in elements.
  char name;
  cudaDataType type = F32;
  std::vector<char> initial;
  char* data = nullptr;
  void* members = nullptr;

  template <class Element>
  operator Element*() const {
    return static_cast<Element*>(static_cast<void*>(data));
  }
  struct List {
    void* pointers;
    template <class Element>
    operator Element*() const {
      return static_cast<Element*>(pointers);
    }
  };
  List list() const { return {members}; }

  void hold(cudaDataType as, size_t count = 512) {
    if (data == nullptr) cudaMalloc(reinterpret_cast<void**>(&data), 1 << 20), cudaMalloc(&members, 16);
    const size_t bytes = format_of(type = as).bytes;
    initial.resize(count * bytes);
    unsigned state = static_cast<unsigned char>(name);
    for (size_t i = 0; i < count; ++i) {
      const int drawn = ((state = state * 1664525 + 1013904223) >> 16) % 6;
      encode(type, drawn < 3 ? drawn - 3 : drawn - 2, &initial[i * bytes]);
    }
    char* const pointers[] = {data + kStride * bytes * (type == C32 || type == C64 ? 2 : 1), data};
    cudaMemcpy(members, pointers, sizeof pointers, cudaMemcpyHostToDevice);
    restore();
  }
  void restore() const { cudaMemcpy(data, initial.data(), initial.size(), cudaMemcpyHostToDevice); }
  // The change, and the size by which to judge its rounding.
  void print_change() const {
    std::vector<char> now(initial.size());
    cudaMemcpy(now.data(), data, now.size(), cudaMemcpyDeviceToHost);
    if (now == initial) return;
    double sum = 0, squares = 0;
    for (size_t at = 0, i = 0; at < now.size(); at += format_of(type).bytes, ++i) {
      const double change = (decode(type, &now[at]) - decode(type, &initial[at])) * (i % 11 + 1);
      sum += change;
      squares += change * change;
    }
    std::printf(" %c=%.6g/%.4g", name, sum, std::sqrt(squares));
    restore();
  }
};

Buffer a{'a'}, b{'b'}, c{'c'}, d{'d'}, e{'e'}, p{'p'};
cublasHandle_t h;
cublasLtHandle_t lt;
std::string group;

// Scalars of the host's, and a place for results.
struct Scalar {
  alignas(16) char bytes[40]{};
  cudaDataType type;

  void hold(cudaDataType as, double real, double imaginary) {
    *this = {};
    encode(type = as, real, bytes);
    encode(type, imaginary, bytes + format_of(type).bytes);
  }
  template <class Element>
  operator Element*() {
    return static_cast<Element*>(static_cast<void*>(bytes));
  }
} alpha, beta, zero, result;
int number = 0;

void use(const std::string& name, cudaDataType inputs, cudaDataType outputs, cudaDataType scalars, size_t count = 512) {
  group = name;
  a.hold(inputs, count), b.hold(inputs, count), c.hold(outputs, count), d.hold(outputs, count), e.hold(outputs, count);
  p.hold(I32);
  alpha.hold(scalars, 2, -1), beta.hold(scalars, -1, 3), result.hold(outputs, 7, 7);
}

void show(const std::string& call, int status) {
  std::printf("%s %s -> %d", group.c_str(), call.c_str(), status);
  for (const Buffer* buffer : {&a, &b, &c, &d, &e, &p}) buffer->print_change();
  for (const size_t part : {0, 1}) {
    const double value = decode(result.type, result.bytes + part * format_of(result.type).bytes);
    if (value != 7) std::printf(" result=%.6g/%.4g", value, std::abs(value));
  }
  if (number != 77) std::printf(" number %d", number);
  if (const int error = cudaGetLastError()) std::printf(" error %d", error);
  std::printf("\n");
  result.hold(result.type, 7, 7);
  number = 77;
}
#define ASK(...) show(#__VA_ARGS__, cublas##__VA_ARGS__)

void vectors() {
  use("real", F32, F32, F32);
  ASK(Saxpy(h, 9, alpha, a, 2, c, -3));
  ASK(Saxpy(h, 9, alpha, a, 0, c, 1));
  ASK(Saxpy(h, -1, alpha, a, 1, c, 1));
  ASK(Sscal(h, 9, alpha, c, 2));
  ASK(Sscal(h, 9, alpha, c, -2));
  ASK(Scopy(h, 9, a, -2, c, 3));
  ASK(Sswap_64(h, 9, a, 1, c, -1));
  ASK(Sdot(h, 9, a, -2, b, 3, result));
  ASK(Sdot(h, 0, a, 1, b, 1, result));

  ASK(Snrm2(h, 9, a, 2, result));
  ASK(Snrm2(h, 9, a, -2, result));
  ASK(Sasum(h, 9, a, 2, result));
  ASK(Sasum(h, 9, a, -2, result));
  ASK(Isamax(h, 30, a, 2, &number));
  ASK(Isamin(h, 30, a, 1, &number));
  ASK(Isamax(h, 30, a, 0, &number));
  ASK(Srot(h, 9, a, 1, c, 2, alpha, beta));
  ASK(Srotg(h, alpha, beta, result, zero));
  std::printf("rotg r=%.6g/1 z=%.6g/1 s=%.6g/1\n", decode(F32, alpha), decode(F32, beta), decode(F32, zero));
  zero = {};
  for (const float flag : {-2, -1, 0, 1}) {
    const float parameters[] = {flag, 2, 3, 5, 7};
    ASK(Srotm(h, 9, a, 1, c, 2, parameters));
  }
  ASK(SetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE));
  ASK(Saxpy(h, 9, b, a, 1, c, 1));
  ASK(Sdot(h, 9, a, 1, b, 1, c));
  ASK(Sdot(h, 0, a, 1, b, 1, c));
  ASK(Isamax(h, 30, a, 1, p));
  ASK(Sgemm(h, N, N, 3, 4, 5, d, a, 3, b, 5, e, c, 3));
  ASK(SetPointerMode(h, CUBLAS_POINTER_MODE_HOST));
  use("complex", C64, C64, C64);
  ASK(Zaxpy(h, 9, alpha, a, 2, c, 1));
  ASK(Zdscal(h, 9, alpha, c, 1));
  ASK(Zdotu(h, 9, a, 1, b, 2, result));
  ASK(Zdotc(h, 9, a, 1, b, 2, result));
  ASK(Dznrm2(h, 9, a, 1, result));
  ASK(Dzasum(h, 9, a, 1, result));
  ASK(Izamax(h, 30, a, 1, &number));
  ASK(Zrot(h, 9, a, 1, c, 2, alpha, beta));
  ASK(Zdrot(h, 9, a, 1, c, 2, alpha, beta));
  ASK(Zrotg(h, alpha, beta, zero, result));
  std::printf("rotg r=%.6g/1 b=%.6g/1 c=%.6g/1\n", decode(F64, alpha), decode(F64, beta), decode(F64, zero));
  zero = {};
  use("half", F16, F16, F32);
  ASK(DotEx(h, 9, a, F16, 1, b, F16, 1, result, F16, F32));
  ASK(DotEx(h, 9, a, F16, 1, b, F16, 1, result, F16, F16));
  ASK(DotEx(h, 9, a, F16, 1, b, F16, 1, result, F32, F32));
  ASK(AxpyEx(h, 9, alpha, F32, a, F16, 1, c, F16, 1, F32));
  ASK(ScalEx(h, 9, alpha, F32, c, F16, 1, F32));
  ASK(Nrm2Ex(h, 9, a, F16, 1, result, F16, F32));
  ASK(AsumEx(h, 9, a, F16, 1, result, F16, F32));
  ASK(IamaxEx(h, 30, a, F16, 1, &number));
  ASK(RotEx(h, 9, a, F16, 1, c, F16, 1, zero, zero, F16, F32));
  ASK(CopyEx(h, 9, a, F16, 1, c, F16, 2));
  ASK(HSHgemvStridedBatched(h, T, 3, 4, alpha, a, 5, 32, b, 1, 8, beta, c, 2, 16, 3));
}

void matrix_and_vector() {
  use("real", F32, F32, F32);
  ASK(Sgemv(h, N, 3, 4, alpha, a, 5, b, -2, beta, c, 2));
  ASK(Sgemv(h, N, 3, 0, alpha, a, 5, b, 1, beta, c, 1));
  ASK(Sgemv(h, N, 3, 4, alpha, a, 2, b, 1, beta, c, 1));
  ASK(Sgemv(h, N, 3, 4, alpha, a, 3, b, 0, beta, c, 1));
  ASK(SgemvBatched(h, T, 3, 4, alpha, a.list(), 5, b.list(), 1, beta, c.list(), 2, 2));
  ASK(Sger(h, 3, 4, alpha, a, 0, b, 2, c, 5));
  ASK(Sger(h, 3, 4, alpha, a, 1, b, 2, c, 5));
  ASK(Ssbmv(h, LOW, 6, 2, alpha, a, 4, b, 1, beta, c, 1));
  ASK(Ssbmv(h, LOW, 6, 2, alpha, a, 2, b, 1, beta, c, 1));
  ASK(Sspr2(h, UP, 5, alpha, a, 1, b, 1, c));
  use("complex", C64, C64, C64);
  for (const auto op : {N, T, H}) {
    ASK(Zgemv(h, op, 3, 4, alpha, a, 5, b, 1, beta, c, 1));
    ASK(Zgbmv(h, op, 6, 5, 2, 1, alpha, a, 5, b, 1, beta, c, 1));
  }
  ASK(Zgeru(h, 3, 4, alpha, a, 1, b, 2, c, 5));
  ASK(Zgerc(h, 3, 4, alpha, a, 1, b, 2, c, 5));
  for (const auto fill : {UP, LOW}) {
    const auto op = fill == UP ? H : N;
    ASK(Zsymv(h, fill, 4, alpha, a, 5, b, 1, beta, c, 1));
    ASK(Zhemv(h, fill, 4, alpha, a, 5, b, 1, beta, c, 1));
    ASK(Zhbmv(h, fill, 6, 2, alpha, a, 4, b, 1, beta, c, 1));
    ASK(Zhpmv(h, fill, 4, alpha, a, b, 1, beta, c, 1));
    ASK(Ztrmv(h, fill, op, UNIT, 4, a, 5, c, 2));
    ASK(Ztbmv(h, fill, op, ANY, 6, 2, a, 4, c, 1));
    ASK(Ztpmv(h, fill, op, UNIT, 4, a, c, 1));
    ASK(Ztrsv(h, fill, op, ANY, 4, a, 5, c, -1));
    ASK(Ztbsv(h, fill, op, UNIT, 6, 2, a, 4, c, 1));
    ASK(Ztpsv(h, fill, op, ANY, 4, a, c, 1));
    ASK(Zsyr(h, fill, 4, alpha, a, 1, c, 5));
    ASK(Zher(h, fill, 4, alpha, a, 1, c, 5));
    ASK(Zhpr(h, fill, 4, alpha, a, 1, c));
    ASK(Zsyr2(h, fill, 4, alpha, a, 1, b, 1, c, 5));
    ASK(Zher2(h, fill, 4, alpha, a, 1, b, 1, c, 5));
    ASK(Zhpr2(h, fill, 4, alpha, a, 1, b, 1, c));
    ASK(Ztpttr(h, fill, 4, a, c, 5));
    ASK(Ztrttp(h, fill, 4, a, 5, c));
  }
}

void matrices() {
  use("real", F32, F32, F32);
  ASK(Sgemm(h, T, N, 3, 4, 5, alpha, a, 6, b, 7, beta, c, 4));
  ASK(Sgemm_64(h, N, H, 3, 4, 5, alpha, a, 6, b, 7, zero, c, 4));
  ASK(Sgemm(h, N, N, 3, 4, 0, alpha, a, 3, b, 1, beta, c, 4));
  ASK(Sgemm(h, N, N, 3, 4, 0, alpha, a, 3, b, 0, beta, c, 4));
  ASK(Sgemm(h, N, N, 0, 4, 5, alpha, a, 0, b, 5, beta, c, 0));
  ASK(Sgemm(h, N, N, 3, 4, 5, zero, nullptr, 3, nullptr, 5, beta, c, 3));
  ASK(Sgemm(h, N, N, 3, 4, 5, alpha, a, 2, b, 5, beta, c, 3));
  ASK(Sgemm(h, N, N, 3, -4, 5, alpha, a, 3, b, 5, beta, c, 3));
  ASK(Sgemm(h, cublasOperation_t(7), N, 3, 4, 5, alpha, a, 5, b, 5, beta, c, 3));
  ASK(Sgemm(h, N, N, 3, 4, 5, nullptr, a, 3, b, 5, beta, c, 3));
  ASK(Sgemm(nullptr, N, N, 3, 4, 5, alpha, a, 3, b, 5, beta, c, 3));
  ASK(SgemmBatched(h, N, T, 3, 4, 5, alpha, a.list(), 3, b.list(), 4, beta, c.list(), 3, 2));
  ASK(SgemmStridedBatched(h, N, N, 3, 4, 5, alpha, a, 3, 0, b, 5, 21, beta, c, 3, 13, 3));
  ASK(SgemmStridedBatched(h, N, N, 3, 4, 5, alpha, a, 3, 0, b, 5, 21, beta, c, 3, 13, -1));
  const cublasOperation_t ops[] = {N, T};
  const int sizes[] = {3, 4}, lds[] = {4, 5}, ones[] = {1, 1};
  ASK(SgemmGroupedBatched(h, ops, ops, sizes, sizes, sizes, alpha, a.list(), lds, b.list(), lds, beta, c.list(), lds, 2,
                          ones));
  ASK(Sgeam(h, T, N, 3, 4, alpha, a, 5, beta, c, 3, c, 3));
  ASK(Sgeam(h, T, N, 4, 4, alpha, c, 4, beta, b, 4, c, 4));
  ASK(Sgeam(h, T, N, 3, 4, alpha, a, 5, zero, nullptr, 3, c, 3));
  ASK(Sgeam(h, T, N, 3, 4, alpha, a, 5, zero, nullptr, 1, c, 3));
  ASK(Sgeam(h, T, T, 4, 4, alpha, a, 5, zero, c, 4, c, 4));
  ASK(Sdgmm(h, LEFT, 3, 4, a, 5, b, -2, c, 3));
  ASK(Sdgmm(h, RIGHT, 3, 4, a, 5, b, 0, c, 3));
  ASK(Ssyrk(h, UP, H, 4, 3, alpha, a, 5, beta, c, 5));
  ASK(Ssyrk(h, CUBLAS_FILL_MODE_FULL, N, 4, 3, alpha, a, 5, beta, c, 5));
  ASK(Strsm(h, LEFT, UP, N, ANY, 4, 3, zero, a, 5, c, 5));
  use("complex", C64, C64, C64);
  ASK(Zgemm(h, H, T, 3, 4, 5, alpha, a, 6, b, 7, beta, c, 4));
  ASK(Zgemm3m(h, N, H, 3, 4, 5, alpha, a, 6, b, 7, beta, c, 4));
  ASK(Zgeam(h, H, T, 3, 4, alpha, a, 5, beta, b, 6, c, 3));
  ASK(Zdgmm(h, RIGHT, 3, 4, a, 5, b, 2, c, 3));
  ASK(Zsyrk(h, UP, H, 4, 3, alpha, a, 5, beta, c, 5));
  ASK(Zherk(h, UP, T, 4, 3, alpha, a, 5, beta, c, 5));
  for (const auto fill : {UP, LOW}) {
    const auto plain = fill == UP ? T : N, adjoint = fill == UP ? H : N;
    ASK(Zsyrk(h, fill, plain, 4, 3, alpha, a, 5, beta, c, 5));
    ASK(Zherk(h, fill, adjoint, 4, 3, alpha, a, 5, beta, c, 5));
    ASK(Zsyr2k(h, fill, plain, 4, 3, alpha, a, 5, b, 6, beta, c, 5));
    ASK(Zher2k(h, fill, adjoint, 4, 3, alpha, a, 5, b, 6, beta, c, 5));
    ASK(Zsyrkx(h, fill, plain, 4, 3, alpha, a, 5, b, 6, beta, c, 5));
    ASK(Zherkx(h, fill, adjoint, 4, 3, alpha, a, 5, b, 6, beta, c, 5));
    for (const auto side : {LEFT, RIGHT}) {
      ASK(Zsymm(h, side, fill, 4, 3, alpha, a, 5, b, 6, beta, c, 5));
      ASK(Zhemm(h, side, fill, 4, 3, alpha, a, 5, b, 6, beta, c, 5));
      ASK(Ztrmm(h, side, fill, adjoint, UNIT, 4, 3, alpha, a, 5, b, 6, c, 5));
      ASK(Ztrmm(h, side, fill, plain, ANY, 4, 3, alpha, a, 5, c, 5, c, 5));
      ASK(Ztrsm(h, side, fill, adjoint, ANY, 4, 3, alpha, a, 5, c, 5));
      ASK(ZtrsmBatched(h, side, fill, plain, UNIT, 4, 3, alpha, a.list(), 5, c.list(), 5, 2));
    }
  }
}

void factorisations() {
  use("complex", C64, C64, C64);
  int* const info = static_cast<int*>(p) + 20;
  ASK(ZgetrfBatched(h, 3, a.list(), 5, p, info, 2));
  ASK(ZgetrfBatched(h, 3, a.list(), 5, nullptr, info, 2));
  ASK(ZgetrfBatched(h, 3, a.list(), 2, p, info, 2));
  for (const auto op : {N, T, H}) {
    cublasZgetrfBatched(h, 3, a.list(), 5, p, info, 2);
    ASK(ZgetrsBatched(h, op, 3, 2, a.list(), 5, p, c.list(), 4, &number, 2));
  }
  ASK(ZgetrsBatched(h, N, 3, 2, a.list(), 2, p, c.list(), 4, &number, 2));
  ASK(ZgetrsBatched(h, N, 3, 2, a.list(), 3, p, c.list(), 2, &number, 2));
  cublasZgetrfBatched(h, 3, a.list(), 5, p, info, 2);
  ASK(ZgetriBatched(h, 3, a.list(), 5, p, c.list(), 4, info, 2));
  ASK(ZmatinvBatched(h, 4, a.list(), 5, c.list(), 4, info, 2));
  ASK(ZmatinvBatched(h, 33, a.list(), 33, c.list(), 33, info, 2));
  ASK(ZgeqrfBatched(h, 5, 3, a.list(), 6, c.list(), &number, 2));
  ASK(ZgeqrfBatched(h, 3, 4, a.list(), 6, c.list(), &number, 2));
  ASK(ZgeqrfBatched(h, 5, 3, a.list(), 4, c.list(), &number, 2));
  ASK(ZgelsBatched(h, N, 5, 3, 2, a.list(), 6, c.list(), 5, &number, info, 2));
  ASK(ZgelsBatched(h, N, 3, 5, 2, a.list(), 6, c.list(), 5, &number, info, 2));
  ASK(ZgelsBatched(h, T, 5, 3, 2, a.list(), 6, c.list(), 5, &number, info, 2));
  use("real", F64, F64, F64);
  ASK(DgeqrfBatched(h, 3, 3, a.list(), 6, c.list(), &number, 2));
  ASK(DgelsBatched(h, N, 5, 3, 2, a.list(), 6, c.list(), 5, &number, nullptr, 2));
  cudaMemset(a.data + 5 * sizeof(double), 0, 3 * sizeof(double));
  ASK(DgetrfBatched(h, 3, a.list(), 5, p, info, 2));
}

cudaDataType scalar_for(int compute, cudaDataType input) {
  if (compute == CUBLAS_COMPUTE_16F) return F16;
  if (compute == CUBLAS_COMPUTE_32I) return I32;
  return input == C32 || input == C64 || input == F64 ? input : F32;
}

// cublasLtMatmul, with D = op(A) * B of m by n.
struct Matmul {
  cublasLtMatmulDescOpaque_t how;
  cublasLtMatrixLayoutOpaque_t of_a, of_b, of_c, of_d;

  Matmul(int compute, int m, int n, int k, cublasOperation_t on_a = T) {
    cublasLtMatmulDescInit(&how, cublasComputeType_t(compute), alpha.type);
    set(CUBLASLT_MATMUL_DESC_TRANSA, on_a);
    cublasLtMatrixLayoutInit(&of_a, a.type, on_a == N ? m : k, on_a == N ? k : m, on_a == N ? m : k);
    cublasLtMatrixLayoutInit(&of_b, b.type, k, n, k);
    cublasLtMatrixLayoutInit(&of_c, c.type, m, n, m);
    cublasLtMatrixLayoutInit(&of_d, d.type, m, n, m);
  }
  template <class Value>
  Matmul& set(cublasLtMatmulDescAttributes_t attribute, Value value) {
    cublasLtMatmulDescSetAttribute(&how, attribute, &value, sizeof value);
    return *this;
  }
  template <class Value>
  Matmul& lay_out(const char* which, cublasLtMatrixLayoutAttribute_t attribute, Value value) {
    for (; *which != 0; ++which)
      cublasLtMatrixLayoutSetAttribute(*which == 'a'   ? &of_a
                                       : *which == 'b' ? &of_b
                                       : *which == 'c' ? &of_c
                                                       : &of_d,
                                       attribute, &value, sizeof value);
    return *this;
  }
  void ask(const std::string& name, const void* first = alpha.bytes, const void* second = beta.bytes) {
    static void* workspace = nullptr;
    size_t bytes = 1 << 22;
    if (workspace == nullptr) cudaMalloc(&workspace, bytes);
    cublasLtMatmulPreference_t wishes = nullptr;
    cublasLtMatmulPreferenceCreate(&wishes);
    cublasLtMatmulPreferenceSetAttribute(wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &bytes, sizeof bytes);
    cublasLtMatmulHeuristicResult_t found{};
    int count = 0;
    const int advice = cublasLtMatmulAlgoGetHeuristic(lt, &how, &of_a, &of_b, &of_c, &of_d, wishes, 1, &found, &count);
    cublasLtMatmulPreferenceDestroy(wishes);
    show(name + " -> " + std::to_string(advice),
         cublasLtMatmul(lt, &how, first, a, &of_a, b, &of_b, second, c, &of_c, d, &of_d,
                        count != 0 ? &found.algo : nullptr, workspace, bytes, nullptr));
  }
};

void types() {
  const cudaDataType pairs[][2] = {{F16, F16}, {F16, F32}, {BF16, BF16}, {BF16, F32}, {BF16, F16}, {F32, F32},
                                   {F64, F64}, {C32, C32}, {C64, C64},   {I8, I32},   {I8, F32},   {I8, I8}};
  for (const auto [in, out] : pairs) {
    for (const int compute : {CUBLAS_COMPUTE_16F, CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_COMPUTE_64F,
                              CUBLAS_COMPUTE_32I}) {
      use("types " + std::to_string(in) + " " + std::to_string(out) + " " + std::to_string(compute), in, out,
          scalar_for(compute, in));
      show("GemmEx", cublasGemmEx(h, T, N, 8, 4, 16, alpha, a, in, 16, b, in, 16, beta, c, out, 8,
                                  cublasComputeType_t(compute), ALGO));
      Matmul(compute, 8, 4, 16).ask("Lt");
    }
  }
  use("int8", I8, I32, I32);
  constexpr auto kWhole = CUBLAS_COMPUTE_32I;
  ASK(GemmEx(h, N, N, 8, 4, 16, alpha, a, I8, 8, b, I8, 16, beta, c, I32, 8, kWhole, ALGO));
  ASK(GemmEx(h, T, N, 7, 3, 5, alpha, a, I8, 8, b, I8, 8, beta, c, I32, 7, kWhole, ALGO));
  ASK(GemmEx(h, T, N, 8, 4, 5, alpha, a, I8, 5, b, I8, 5, beta, c, I32, 8, kWhole, ALGO));
  Matmul(kWhole, 8, 4, 5).ask("Lt odd");
  use("int8 scaled", I8, I8, F32);
  Matmul(kWhole, 16, 4, 16).ask("Lt");
  e.hold(F32);
  Matmul(kWhole, 16, 4, 16)
      .set(CUBLASLT_MATMUL_DESC_EPILOGUE, 6)
      .set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, e.data)
      .ask("Lt bias");
  use("half", F16, F16, F16);
  ASK(Hgemm(h, N, T, 3, 4, 5, alpha, a, 6, b, 7, beta, c, 4));
  ASK(GemmEx(h, N, T, 3, 4, 5, alpha, a, F16, 6, b, F16, 7, beta, c, F16, 4, cublasComputeType_t(F16), ALGO));
  use("bfloat", BF16, F32, F32);
  constexpr auto kSingle = CUBLAS_COMPUTE_32F;
  ASK(SgemmEx(h, N, T, 3, 4, 5, alpha, a, BF16, 6, b, BF16, 7, beta, c, F32, 4));
  ASK(GemmEx(h, N, T, 3, 4, 5, alpha, a, BF16, 6, b, BF16, 7, beta, c, F32, 4, cublasComputeType_t(F32), ALGO));
  ASK(GemmEx(h, N, T, 3, 4, 5, alpha, a, BF16, 6, b, BF16, 7, beta, c, F32, 4, kSingle, cublasGemmAlgo_t(55)));
  ASK(GemmBatchedEx(h, N, T, 3, 4, 5, alpha, a.list(), BF16, 6, b.list(), BF16, 7, beta, c.list(), F32, 4, 2, kSingle,
                    ALGO));
  ASK(GemmStridedBatchedEx(h, N, T, 3, 4, 5, alpha, a, BF16, 6, 32, b, BF16, 7, 40, beta, c, F32, 4, 16, 2, kSingle,
                           ALGO));
}

void epilogues() {
  constexpr int kSingle = CUBLAS_COMPUTE_32F;
  for (const int code : {2, 4, 6, 32, 36, 130, 134, 136, 152, 160, 164, 192, 208, 256, 512}) {
    use("epilogue", F16, F16, F32);
    const bool has_mask = (code & 128) != 0 && (code & 96) == 0;
    p.hold(has_mask ? U8 : F16);
    Matmul matmul(kSingle, 16, 8, 8, N);
    if (code == CUBLASLT_EPILOGUE_BGRADB) matmul.set(CUBLASLT_MATMUL_DESC_TRANSB, T);
    matmul.set(CUBLASLT_MATMUL_DESC_EPILOGUE, code);
    if ((code & (4 | 16 | 256 | 512)) != 0) matmul.set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, e.data);
    if ((code & 128) != 0)
      matmul.set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, p.data)
          .set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, has_mask ? 128L : 24L);
    matmul.ask(std::to_string(code));
  }
  e.hold(F32);
  for (const int mode : {2, 3, 4})
    Matmul(kSingle, 16, 8, 8)
        .set(CUBLASLT_MATMUL_DESC_POINTER_MODE, mode)
        .ask("pointer mode " + std::to_string(mode), e.data, mode == 4 ? beta.bytes : e.data + 64);
  use("Lt", F32, F32, F32);
  const auto small = [] { return Matmul(kSingle, 8, 4, 4); };
  const auto biased = [&] {
    return small().set(CUBLASLT_MATMUL_DESC_EPILOGUE, 4).set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, e.data);
  };
  small()
      .lay_out("abcd", CUBLASLT_MATRIX_LAYOUT_ORDER, CUBLASLT_ORDER_ROW)
      .lay_out("a", CUBLASLT_MATRIX_LAYOUT_LD, 8L)
      .ask("rows");
  small().lay_out("d", CUBLASLT_MATRIX_LAYOUT_ORDER, CUBLASLT_ORDER_ROW).ask("D in rows");
  biased().lay_out("cd", CUBLASLT_MATRIX_LAYOUT_ORDER, CUBLASLT_ORDER_ROW).ask("bias in rows");
  biased()
      .set(CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE, 8L)
      .lay_out("abcd", CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 3)
      .lay_out("acd", CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 40L)
      .ask("batch");
  small()
      .lay_out("acd", CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 3)
      .lay_out("acd", CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 40L)
      .ask("uneven batch");
  small().lay_out("b", CUBLASLT_MATRIX_LAYOUT_ROWS, 3L).ask("misfit");
  small().lay_out("d", CUBLASLT_MATRIX_LAYOUT_LD, 7L).ask("short ld");
  biased().set(CUBLASLT_MATMUL_DESC_EPILOGUE, 2).ask("stray bias");
  biased().set(CUBLASLT_MATMUL_DESC_EPILOGUE, 1).ask("bias without epilogue");
  biased()
      .set(CUBLASLT_MATMUL_DESC_EPILOGUE, 6)
      .set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, p.data)
      .ask("stray aux");
  small().set(CUBLASLT_MATMUL_DESC_TRANSC, T).ask("C transposed");
  small().set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, e.data).ask("scaled");
  for (const int mode : {1, 2, 3, 4})
    small()
        .set(CUBLASLT_MATMUL_DESC_POINTER_MODE, mode)
        .ask("pointer mode " + std::to_string(mode), e.data, mode == 4 ? beta.bytes : e.data + 64);

  Matmul matmul = small();
  size_t bytes = 0;
  ASK(LtMatmulDescGetAttribute(&matmul.how, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, &number, 4, &bytes));
  ASK(LtMatmulDescGetAttribute(&matmul.how, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &number, 4, &bytes));
  ASK(LtMatmulDescGetAttribute(&matmul.how, CUBLASLT_MATMUL_DESC_TRANSA, &number, 8, &bytes));
  ASK(LtMatmulDescGetAttribute(&matmul.how, CUBLASLT_MATMUL_DESC_FAST_ACCUM, nullptr, 0, &bytes));
  std::printf("bytes %zu\n", bytes);
  ASK(LtMatmulDescSetAttribute(&matmul.how, CUBLASLT_MATMUL_DESC_TRANSA, zero, 8));
  ASK(LtMatmulDescSetAttribute(&matmul.how, cublasLtMatmulDescAttributes_t(99), zero, 4));
  ASK(LtMatrixLayoutSetAttribute(&matmul.of_b, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, zero, 4));
  ASK(LtMatrixLayoutDestroy(nullptr));
  cublasLtMatrixTransformDescOpaque_t turn;
  cublasLtMatrixTransformDescInit(&turn, F32);
  ASK(LtMatrixTransformDescSetAttribute(&turn, CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA, &T, 4));
  ASK(LtMatrixTransform(lt, &turn, alpha, a, &matmul.of_a, beta, c, &matmul.of_c, d, &matmul.of_d, nullptr));
  ASK(LtMatrixTransform(lt, &turn, alpha, a, &matmul.of_a, zero, nullptr, nullptr, d, &matmul.of_d, nullptr));
  small().set(CUBLASLT_MATMUL_DESC_EPILOGUE, 4).ask("null bias");
}

void eight_bits() {
  constexpr int kSingle = CUBLAS_COMPUTE_32F;
  const auto scaled = [](int m, int n, int k, cublasOperation_t on_a = T) {
    return Matmul(kSingle, m, n, k, on_a)
        .set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, p.data)
        .set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, p.data + 4096);
  };
  for (const cudaDataType out : {F32, F16, BF16, E4, E5}) {
    use("fp8 " + std::to_string(out), E4, out == E4 || out == E5 ? BF16 : out, F32);
    b.hold(E5), d.hold(out), e.hold(out == F16 ? F16 : BF16), p.hold(F32, 2048);
    scaled(16, 16, 16).set(CUBLASLT_MATMUL_DESC_EPILOGUE, 4).set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, e.data).ask("bias");
    scaled(16, 16, 16).set(CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, p.data + 64).ask("D's scale");
    scaled(16, 16, 16).set(CUBLASLT_MATMUL_DESC_C_SCALE_POINTER, p.data + 64).ask("C's scale");
    scaled(16, 16, 16).set(CUBLASLT_MATMUL_DESC_AMAX_D_POINTER, p.data + 128).ask("amax");
  }
  use("fp8", E4, F32, F32, 256 * 640);
  p.hold(F32, 4096);
  scaled(16, 16, 16, N).ask("not transposed");
  scaled(16, 16, 24).ask("odd depth");
  scaled(16, 3, 16).ask("few columns");
  scaled(16, 16, 16).set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, char{1}).ask("fast");
  for (const auto [of_a, of_b] : {std::pair{3, 3}, {4, 4}, {4, 5}, {5, 4}, {5, 5}, {0, 3}}) {
    scaled(256, 256, 640)
        .set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, of_a)
        .set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, of_b)
        .ask("scale modes " + std::to_string(of_a) + " " + std::to_string(of_b), alpha, zero);
  }
}

void settings() {
  use("handle", F32, F32, F32);
  ASK(SetMathMode(h, cublasMath_t(CUBLAS_TF32_TENSOR_OP_MATH | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION)));
  ASK(GetMathMode(h, reinterpret_cast<cublasMath_t*>(&number)));
  ASK(SetMathMode(h, cublasMath_t(7)));
  ASK(SetMathMode(h, cublasMath_t(99)));
  ASK(SetMathMode(h, CUBLAS_DEFAULT_MATH));
  ASK(SetPointerMode(h, cublasPointerMode_t(2)));
  ASK(SetSmCountTarget(h, -1));
  ASK(SetWorkspace(h, e.data + 4, 1024));
  ASK(GetStream(h, nullptr));
  ASK(GetProperty(MAJOR_VERSION, &number));
  ASK(Destroy(nullptr));
  ASK(SetVector(3, 4, alpha, 1, c, 5));
  ASK(GetVector(2, 4, a, 3, result, 1));
  ASK(SetMatrix(2, 2, 4, alpha, 2, c, 5));
  ASK(SetMatrix(2, 2, 4, alpha, 1, c, 5));
  ASK(GetVector(2, 4, a, 0, result, 1));
  ASK(GetVector(2, 4, nullptr, 1, result, 1));
  for (const int status : {0, 1, 3, 7, 8, 11, 13, 14, 15, 16, 2})
    std::printf("%s: %s\n", cublasGetStatusName(cublasStatus_t(status)),
                cublasLtGetStatusString(cublasStatus_t(status)));

  cudaStream_t stream;
  cudaGraph_t graph;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cublasSetStream(h, stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  const int status = cublasSdot(h, 9, a, 1, b, 1, result);
  number = cudaStreamEndCapture(stream, &graph);
  show("a result for the host, in a capture", status);
}

int main() {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  if (cublasCreate(&h) != 0 || cublasLtCreate(&lt) != 0) return 1;
  number = 77;
  vectors();
  matrix_and_vector();
  matrices();
  factorisations();
  types();
  epilogues();
  eight_bits();
  settings();
}
