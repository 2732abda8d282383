// Asks cuBLAS and cuBLASLt whether they take a combination of arguments.
//
// Each line of the input is a routine and its settings, such as "Lt a=e4m3 c=bf16 ops=NN". Whatever follows a colon is
// left out. The output repeats the line with the statuses: for "Lt", the heuristic's and then the product's. After a
// fault it prints "fault" and ends. cublas_refusals.txt is both an input, and what cuBLAS 13.1 printed on an H200.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <sstream>
#include <string>

struct Type {
  cudaDataType code;
  int bytes;
};

const std::map<std::string, Type> kTypes{
    {"f16", {CUDA_R_16F, 2}},      {"bf16", {CUDA_R_16BF, 2}},    {"f32", {CUDA_R_32F, 4}}, {"f64", {CUDA_R_64F, 8}},
    {"c32", {CUDA_C_32F, 8}},      {"c64", {CUDA_C_64F, 16}},     {"i8", {CUDA_R_8I, 1}},   {"ci8", {CUDA_C_8I, 2}},
    {"e4m3", {CUDA_R_8F_E4M3, 1}}, {"e5m2", {CUDA_R_8F_E5M2, 1}}, {"i32", {CUDA_R_32I, 4}}, {"u8", {CUDA_R_8U, 1}},
    {"c16", {CUDA_C_16F, 4}},      {"cbf16", {CUDA_C_16BF, 4}}};

const std::map<std::string, cublasComputeType_t> kComputeTypes{{"16f", CUBLAS_COMPUTE_16F},
                                                               {"16f-pedantic", CUBLAS_COMPUTE_16F_PEDANTIC},
                                                               {"32f", CUBLAS_COMPUTE_32F},
                                                               {"32f-pedantic", CUBLAS_COMPUTE_32F_PEDANTIC},
                                                               {"32f-16f", CUBLAS_COMPUTE_32F_FAST_16F},
                                                               {"32f-16bf", CUBLAS_COMPUTE_32F_FAST_16BF},
                                                               {"32f-tf32", CUBLAS_COMPUTE_32F_FAST_TF32},
                                                               {"32f-emulated", CUBLAS_COMPUTE_32F_EMULATED_16BFX9},
                                                               {"64f", CUBLAS_COMPUTE_64F},
                                                               {"64f-pedantic", CUBLAS_COMPUTE_64F_PEDANTIC},
                                                               {"32i", CUBLAS_COMPUTE_32I},
                                                               {"32i-pedantic", CUBLAS_COMPUTE_32I_PEDANTIC}};

const std::map<std::string, int> kEpilogues{
    {"none", CUBLASLT_EPILOGUE_DEFAULT},      {"bias", CUBLASLT_EPILOGUE_BIAS},
    {"relu", CUBLASLT_EPILOGUE_RELU},         {"relu-bias", CUBLASLT_EPILOGUE_RELU_BIAS},
    {"relu-aux", CUBLASLT_EPILOGUE_RELU_AUX}, {"relu-aux-bias", CUBLASLT_EPILOGUE_RELU_AUX_BIAS},
    {"gelu", CUBLASLT_EPILOGUE_GELU},         {"gelu-bias", CUBLASLT_EPILOGUE_GELU_BIAS},
    {"gelu-aux", CUBLASLT_EPILOGUE_GELU_AUX}, {"gelu-aux-bias", CUBLASLT_EPILOGUE_GELU_AUX_BIAS},
    {"drelu", CUBLASLT_EPILOGUE_DRELU},       {"drelu-bgrad", CUBLASLT_EPILOGUE_DRELU_BGRAD},
    {"dgelu", CUBLASLT_EPILOGUE_DGELU},       {"dgelu-bgrad", CUBLASLT_EPILOGUE_DGELU_BGRAD},
    {"bgrada", CUBLASLT_EPILOGUE_BGRADA},     {"bgradb", CUBLASLT_EPILOGUE_BGRADB}};

constexpr size_t kRegionBytes = 8 << 20;
const std::string kRegions[] = {"a", "b", "c", "d", "bias", "aux", "scales", "amax", "lists", "workspace"};
char* memory;
cublasHandle_t handle;
cublasLtHandle_t lt;

class Question {
 public:
  explicit Question(const std::string& line) {
    std::istringstream words(line);
    words >> routine;
    for (std::string word; words >> word;) settings_[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  }

  bool has(const std::string& key) const { return settings_.count(key) != 0; }
  std::string word(const std::string& key, const std::string& usual) const {
    return has(key) ? settings_.at(key) : usual;
  }
  int number(const std::string& key, int usual = 0) const { return has(key) ? std::stoi(settings_.at(key)) : usual; }

  // B and C have A's type unless they are given one, and D has C's.
  Type type(const std::string& key) const {
    if (has(key)) return kTypes.at(settings_.at(key));
    if (key == "a" || key == "scale") return kTypes.at("f32");
    return type(key == "d" ? "c" : "a");
  }
  cublasComputeType_t compute() const { return kComputeTypes.at(word("compute", "32f")); }
  cublasOperation_t operation(int index) const {
    return cublasOperation_t(std::string("NTC").find(word("ops", "TN")[index]));
  }

  // "a+=8" puts A 8 bytes past a multiple of 256.
  char* pointer(const std::string& name) const {
    const size_t region = std::find(std::begin(kRegions), std::end(kRegions), name) - kRegions;
    return memory + region * kRegionBytes + number(name + "+");
  }
  uint32_t alignment(const std::string& name) const {
    const int offset = 256 + number(name + "+");
    return offset & -offset;
  }

  std::string routine;

 private:
  std::map<std::string, std::string> settings_;
};

// A leading dimension is a multiple of 128, and "lda=2" adds 2 to it. "stridea=2" does the same for a batch.
struct Matrix {
  Matrix(const Question& asked, const std::string& name) : type(asked.type(name).code), data(asked.pointer(name)) {
    const int index = name[0] - 'a';
    rows = name == "b" ? asked.number("k", 128) : asked.number("m", 128);
    columns = name == "a" ? asked.number("k", 128) : asked.number("n", 128);
    if (index < 2 && asked.operation(index) != CUBLAS_OP_N) std::swap(rows, columns);
    order = asked.word("orders", "cccc")[index] == 'r' ? CUBLASLT_ORDER_ROW : CUBLASLT_ORDER_COL;
    const bool is_in_rows = order == CUBLASLT_ORDER_ROW;
    leading = ((is_in_rows ? columns : rows) + 127) / 128 * 128 + asked.number("ld" + name);
    if (asked.has("tight")) leading = is_in_rows ? columns : rows;
    stride = (leading * (is_in_rows ? rows : columns) + 127) / 128 * 128 + asked.number("stride" + name);
    batch = asked.number("batch", 1);
    if (!asked.has("lists")) return;
    char* members[] = {data, data + stride * asked.type(name).bytes};
    data = asked.pointer("lists") + 256 * index;
    cudaMemcpy(data, members, sizeof members, cudaMemcpyHostToDevice);
    batch_mode = CUBLASLT_BATCH_MODE_POINTER_ARRAY;
  }

  cublasLtMatrixLayout_t layout() {
    cublasLtMatrixLayoutInit(&opaque, type, rows, columns, leading);
    cublasLtMatrixLayoutSetAttribute(&opaque, CUBLASLT_MATRIX_LAYOUT_ORDER, &order, 4);
    cublasLtMatrixLayoutSetAttribute(&opaque, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch, 4);
    cublasLtMatrixLayoutSetAttribute(&opaque, CUBLASLT_MATRIX_LAYOUT_BATCH_MODE, &batch_mode, 4);
    if (batch > 1) cublasLtMatrixLayoutSetAttribute(&opaque, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride, 8);
    return &opaque;
  }

  cudaDataType type;
  char* data;
  int rows, columns, order, batch, batch_mode = CUBLASLT_BATCH_MODE_STRIDED;
  int64_t leading, stride;
  cublasLtMatrixLayoutOpaque_t opaque;
};

// Neither 0 nor too large in any type.
alignas(16) const unsigned char kFactor[16] = {60, 60, 60, 60, 60, 60, 60, 60};
alignas(16) const unsigned char kZero[16] = {};

void describe_product(const Question& asked, cublasLtMatmulDesc_t how) {
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    cublasLtMatmulDescSetAttribute(how, attribute, &value, sizeof value);
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, asked.operation(0));
  set(CUBLASLT_MATMUL_DESC_TRANSB, asked.operation(1));
  set(CUBLASLT_MATMUL_DESC_POINTER_MODE, asked.number("pointers"));
  set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, int8_t(asked.number("fast")));

  const std::string epilogue = asked.word("epilogue", "none");
  const auto mentions = [&](const char* part) { return epilogue.find(part) != std::string::npos; };
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, kEpilogues.at(epilogue));
  if (mentions("bias") || mentions("bgrad")) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, asked.pointer("bias"));
  if (asked.has("bias")) set(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, asked.type("bias").code);
  if (mentions("aux") || epilogue[0] == 'd') {
    const int64_t leading = (asked.number("m", 128) + 127) / 128 * 128 + asked.number("ldaux");
    set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, asked.pointer("aux"));
    set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, leading);
    if (asked.has("batch")) set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE, leading * asked.number("n", 128));
  }
  if (asked.has("aux")) set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE, asked.type("aux").code);

  // "scaled=abx" gives scales to A, B and the auxiliary matrix, and "modes=45" says how A's and B's are laid out.
  const std::map<char, cublasLtMatmulDescAttributes_t> scales{{'a', CUBLASLT_MATMUL_DESC_A_SCALE_POINTER},
                                                              {'b', CUBLASLT_MATMUL_DESC_B_SCALE_POINTER},
                                                              {'c', CUBLASLT_MATMUL_DESC_C_SCALE_POINTER},
                                                              {'d', CUBLASLT_MATMUL_DESC_D_SCALE_POINTER},
                                                              {'x', CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER}};
  for (const char name : asked.word("scaled", "")) set(scales.at(name), asked.pointer("scales"));
  set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, asked.word("modes", "00")[0] - '0');
  set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, asked.word("modes", "00")[1] - '0');
  for (const char name : asked.word("amax", "")) {
    set(name == 'd' ? CUBLASLT_MATMUL_DESC_AMAX_D_POINTER : CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_AMAX_POINTER,
        asked.pointer("amax"));
  }
}

void ask_lt(const Question& asked) {
  Matrix a(asked, "a"), b(asked, "b"), c(asked, "c"), d(asked, "d");
  cublasLtMatmulDescOpaque_t how;
  cublasLtMatmulDescInit(&how, asked.compute(), asked.type("scale").code);
  describe_product(asked, &how);

  const size_t workspace = asked.number("workspace", 32 << 20);
  cublasLtMatmulPreferenceOpaque_t wishes;
  cublasLtMatmulPreferenceInit(&wishes);
  cublasLtMatmulPreferenceSetAttribute(&wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace, 8);
  for (int i = 0; i < 4; ++i) {
    const uint32_t alignment = asked.alignment(kRegions[i]);
    const auto attribute = cublasLtMatmulPreferenceAttributes_t(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES + i);
    cublasLtMatmulPreferenceSetAttribute(&wishes, attribute, &alignment, 4);
  }
  cublasLtMatmulHeuristicResult_t found;
  int count = 0;
  std::cout << ' '
            << cublasLtMatmulAlgoGetHeuristic(lt, &how, a.layout(), b.layout(), c.layout(), d.layout(), &wishes, 1,
                                              &found, &count);

  const int mode = asked.number("pointers");
  const void* alpha = mode == CUBLASLT_POINTER_MODE_HOST ? kFactor : (const void*)asked.pointer("scales");
  const void* beta = asked.has("beta") ? kFactor : kZero;
  if (mode == CUBLASLT_POINTER_MODE_DEVICE || mode == CUBLASLT_POINTER_MODE_DEVICE_VECTOR) beta = alpha;
  std::cout << ' '
            << cublasLtMatmul(lt, &how, alpha, a.data, a.layout(), b.data, b.layout(), beta, c.data, c.layout(), d.data,
                              d.layout(), nullptr, asked.pointer("workspace"), workspace, nullptr);
}

cublasStatus_t ask_transform(const Question& asked) {
  Matrix a(asked, "a"), b(asked, "b"), c(asked, "c");
  cublasLtMatrixTransformDescOpaque_t how;
  cublasLtMatrixTransformDescInit(&how, asked.type("scale").code);
  const bool adds = asked.has("beta");
  return cublasLtMatrixTransform(lt, &how, kFactor, a.data, a.layout(), adds ? kFactor : kZero, adds ? b.data : nullptr,
                                 adds ? b.layout() : nullptr, c.data, c.layout(), nullptr);
}

cublasStatus_t ask_gemm(const Question& asked) {
  const Matrix a(asked, "a"), b(asked, "b"), c(asked, "c");
  const cublasOperation_t on_a = asked.operation(0), on_b = asked.operation(1);
  const int m = c.rows, n = c.columns, k = asked.number("k", 128);
  const int lda = a.leading, ldb = b.leading, ldc = c.leading;
  const void* beta = asked.has("beta") ? kFactor : kZero;
  const auto algorithm = cublasGemmAlgo_t(asked.number("algorithm", CUBLAS_GEMM_DEFAULT));
  const auto list = [](const Matrix& matrix) { return reinterpret_cast<void* const*>(matrix.data); };
  if (asked.routine == "SgemmEx") {
    return cublasSgemmEx(handle, on_a, on_b, m, n, k, (const float*)kFactor, a.data, a.type, lda, b.data, b.type, ldb,
                         (const float*)beta, c.data, c.type, ldc);
  }
  if (asked.routine == "CgemmEx") {
    return cublasCgemmEx(handle, on_a, on_b, m, n, k, (const cuComplex*)kFactor, a.data, a.type, lda, b.data, b.type,
                         ldb, (const cuComplex*)beta, c.data, c.type, ldc);
  }
  if (asked.routine == "GroupedEx") {
    return cublasGemmGroupedBatchedEx(handle, &on_a, &on_b, &m, &n, &k, kFactor, list(a), a.type, &lda, list(b), b.type,
                                      &ldb, beta, list(c), c.type, &ldc, 1, &c.batch, asked.compute());
  }
  if (asked.has("lists")) {
    return cublasGemmBatchedEx(handle, on_a, on_b, m, n, k, kFactor, list(a), a.type, lda, list(b), b.type, ldb, beta,
                               list(c), c.type, ldc, c.batch, asked.compute(), algorithm);
  }
  if (asked.has("batch")) {
    return cublasGemmStridedBatchedEx(handle, on_a, on_b, m, n, k, kFactor, a.data, a.type, lda, a.stride, b.data,
                                      b.type, ldb, b.stride, beta, c.data, c.type, ldc, c.stride, c.batch,
                                      asked.compute(), algorithm);
  }
  return cublasGemmEx(handle, on_a, on_b, m, n, k, kFactor, a.data, a.type, lda, b.data, b.type, ldb, beta, c.data,
                      c.type, ldc, asked.compute(), algorithm);
}

// The vectors have the types of A and B, a result or a factor has C's, and `scale` is the execution type.
cublasStatus_t ask_vectors(const Question& asked) {
  const cudaDataType x = asked.type("a").code, y = asked.type("b").code, scalar = asked.type("c").code;
  const cudaDataType execution = asked.type("scale").code;
  char *a = asked.pointer("a"), *b = asked.pointer("b");
  alignas(16) int result[4];
  const std::string& name = asked.routine;
  if (name == "AxpyEx") return cublasAxpyEx(handle, 8, kFactor, scalar, a, x, 1, b, y, 1, execution);
  if (name == "ScalEx") return cublasScalEx(handle, 8, kFactor, scalar, a, x, 1, execution);
  if (name == "DotEx") return cublasDotEx(handle, 8, a, x, 1, b, y, 1, result, scalar, execution);
  if (name == "DotcEx") return cublasDotcEx(handle, 8, a, x, 1, b, y, 1, result, scalar, execution);
  if (name == "Nrm2Ex") return cublasNrm2Ex(handle, 8, a, x, 1, result, scalar, execution);
  if (name == "AsumEx") return cublasAsumEx(handle, 8, a, x, 1, result, scalar, execution);
  if (name == "RotEx") return cublasRotEx(handle, 8, a, x, 1, b, y, 1, kFactor, kFactor, scalar, execution);
  if (name == "CopyEx") return cublasCopyEx(handle, 8, a, x, 1, b, y, 1);
  if (name == "SwapEx") return cublasSwapEx(handle, 8, a, x, 1, b, y, 1);
  return cublasIamaxEx(handle, 8, a, x, 1, result);
}

int main() {
  const size_t bytes = std::size(kRegions) * kRegionBytes + (32 << 20);
  if (cudaMalloc((void**)&memory, bytes) != cudaSuccess || cublasCreate(&handle) != 0 || cublasLtCreate(&lt) != 0)
    return 2;
  cudaMemset(memory, 0, bytes);
  for (std::string line; std::getline(std::cin, line);) {
    line = line.substr(0, line.find(':'));
    const Question asked(line);
    std::cout << line << ':';
    if (asked.routine == "Lt") {
      ask_lt(asked);
    } else if (asked.routine == "Transform") {
      std::cout << ' ' << ask_transform(asked);
    } else if (asked.routine.find("emm") != std::string::npos || asked.routine == "GroupedEx") {
      std::cout << ' ' << ask_gemm(asked);
    } else {
      std::cout << ' ' << ask_vectors(asked);
    }
    const bool has_faulted = cudaDeviceSynchronize() != cudaSuccess;
    std::cout << (has_faulted ? " fault" : "") << std::endl;
    if (has_faulted) return 1;
  }
}
