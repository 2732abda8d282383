// Uses of cuSPARSE beside streams and graphs. `fixed` corrects a scenario's bug, which a comment marks.
#include <cuda_runtime_api.h>
#include <cusparse.h>

#include <algorithm>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

constexpr auto N = CUSPARSE_OPERATION_NON_TRANSPOSE, T = CUSPARSE_OPERATION_TRANSPOSE;
constexpr auto F64 = CUDA_R_64F;
constexpr auto X32 = CUSPARSE_INDEX_32I;
constexpr auto ZERO = CUSPARSE_INDEX_BASE_ZERO;
const double kOne = 1, kZero = 0;

using Indices = std::vector<int>;
using Values = std::vector<double>;

cusparseHandle_t h;
// The program holds on to all that it allocates, so nothing leaks.
auto& held = *new std::vector<void*>;

template <class Element = double>
Element* fresh(size_t count) {
  cudaMalloc(&held.emplace_back(), count * sizeof(Element));
  return static_cast<Element*>(held.back());
}

template <class Element>
Element* upload(const std::vector<Element>& values, size_t spare = 0) {
  Element* const copy = fresh<Element>(values.size() + spare);
  cudaMemcpy(copy, values.data(), values.size() * sizeof(Element), cudaMemcpyHostToDevice);
  cudaDeviceSynchronize();
  return copy;
}

Values download(const double* values, size_t count) {
  Values copy(count);
  cudaDeviceSynchronize();
  if (const int error = cudaMemcpy(copy.data(), values, count * sizeof(double), cudaMemcpyDeviceToHost)) {
    std::printf("error %d\n", error);
    std::exit(0);
  }
  return copy;
}

cusparseDnVecDescr_t vector(double* values, int64_t size) {
  cusparseDnVecDescr_t made;
  cusparseCreateDnVec(&made, size, values, F64);
  return made;
}

cusparseDnMatDescr_t by_rows(double* values, int rows, int columns) {
  cusparseDnMatDescr_t made;
  cusparseCreateDnMat(&made, rows, columns, columns, values, F64, CUSPARSE_ORDER_ROW);
  return made;
}

// Its columns are unsorted and may repeat, and its values are whole, so sums are exact in any order.
struct Csr {
  int rows, columns;
  Indices offsets{0}, indices;
  Values values;

  static Csr drawn(std::mt19937& random, int rows, int columns) {
    Csr a{rows, columns};
    for (int row = 0; row < rows; ++row) {
      for (int left = std::min<int>(random() % 5, columns); left > 0; --left) {
        a.indices.push_back(random() % columns);
        a.values.push_back(int(random() % 7) - 3);
      }
      a.offsets.push_back(a.indices.size());
    }
    return a;
  }

  cusparseSpMatDescr_t uploaded() const {
    cusparseSpMatDescr_t made;
    cusparseCreateCsr(&made, rows, columns, values.size(), upload(offsets), upload(indices), upload(values), X32, X32,
                      ZERO, F64);
    return made;
  }

  // By rows, as `b` is.
  Values times(const Values& b, int width, bool is_transposed = false) const {
    Values product((is_transposed ? columns : rows) * width);
    for (int row = 0; row < rows; ++row) {
      for (int at = offsets[row]; at < offsets[row + 1]; ++at) {
        const int i = is_transposed ? indices[at] : row, k = is_transposed ? row : indices[at];
        for (int j = 0; j < width; ++j) product[i * width + j] += values[at] * b[k * width + j];
      }
    }
    return product;
  }
};

Values multiplied(cusparseOperation_t operation, cusparseSpMatDescr_t a, const Values& b, int rows, int width) {
  double* const c = fresh(rows * width);
  cusparseSpMM(h, operation, N, &kOne, a, by_rows(upload(b), b.size() / width, width), &kZero, by_rows(c, rows, width),
               F64, {}, fresh(32));
  return download(c, rows * width);
}

cusparseSpMatDescr_t multiplied(cusparseSpMatDescr_t a, cusparseSpMatDescr_t b, int rows, int columns) {
  int* const offsets = fresh<int>(rows + 1);
  cusparseSpMatDescr_t c;
  cusparseCreateCsr(&c, rows, columns, 0, offsets, nullptr, nullptr, X32, X32, ZERO, F64);
  cusparseSpGEMMDescr_t plan;
  cusparseSpGEMM_createDescr(&plan);
  size_t bytes;
  for (const auto step : {cusparseSpGEMM_workEstimation, cusparseSpGEMM_compute}) {
    step(h, N, N, &kOne, a, b, &kZero, c, F64, {}, plan, &bytes, nullptr);
    step(h, N, N, &kOne, a, b, &kZero, c, F64, {}, plan, &bytes, fresh<char>(bytes));
  }
  int64_t size, count;
  cusparseSpMatGetSize(c, &size, &size, &count);
  cusparseCsrSetPointers(c, offsets, fresh<int>(count + 1), fresh(count + 1));
  cusparseSpGEMM_copy(h, N, N, &kOne, a, b, &kZero, c, F64, {}, plan);
  return c;
}

// Counts the laws that fail. Some sizes take several tiles.
int broken_laws(unsigned seed) {
  std::mt19937 random(seed);
  const auto size = [&] { return int(1 + random() % (random() % 3 == 0 ? 700 : 12)); };
  const auto drawn = [&](int count) {
    Values values(count);
    for (double& value : values) value = int(random() % 9) - 4;
    return values;
  };
  const int m = size(), k = size(), n = size(), width = size();
  const Csr a = Csr::drawn(random, m, k), b = Csr::drawn(random, k, n);
  const Values x = drawn(n * width), y = drawn(m * width), bx = b.times(x, width);
  int broken = multiplied(N, b.uploaded(), x, k, width) != bx;
  broken += multiplied(T, a.uploaded(), y, k, width) != a.times(y, width, true);
  const cusparseSpMatDescr_t ab = multiplied(a.uploaded(), b.uploaded(), m, n);
  const Values abx = a.times(bx, width);
  broken += multiplied(N, ab, x, m, width) != abx;

  // To dense, and back as CSC.
  const cusparseDnMatDescr_t dense = by_rows(fresh(m * n), m, n);
  cusparseSpMatDescr_t csc;
  cusparseCreateCsc(&csc, m, n, 0, fresh<int>(n + 1), fresh<int>(m * 16), fresh(m * 16), X32, X32, ZERO, F64);
  cusparseSparseToDense(h, ab, dense, {}, fresh(32));
  cusparseDenseToSparse_analysis(h, dense, csc, {}, fresh(32));
  cusparseDenseToSparse_convert(h, dense, csc, {}, held.back());
  broken += multiplied(N, csc, x, m, width) != abx;

  // A solve undoes a product with the lower triangle, and passes over the upper.
  const Csr whole = Csr::drawn(random, m, m);
  Csr lower{m, m}, both{m, m};
  for (int row = 0; row < m; ++row) {
    for (Csr* each : {&lower, &both}) {
      each->indices.push_back(row), each->values.push_back(4);
      for (int at = whole.offsets[row]; at < whole.offsets[row + 1]; ++at) {
        if (whole.indices[at] < row || (each == &both && whole.indices[at] > row && at == whole.offsets[row]))
          each->indices.push_back(whole.indices[at]), each->values.push_back(whole.values[at]);
      }
      each->offsets.push_back(each->indices.size());
    }
  }
  if (both.values.size() > size_t(m) * m) return broken;
  double* const solution = fresh(m * width);
  const cusparseDnMatDescr_t sides = by_rows(upload(lower.times(y, width)), m, width),
                             result = by_rows(solution, m, width);
  const cusparseSpMatDescr_t triangle = both.uploaded();
  cusparseSpSMDescr_t plan;
  cusparseSpSM_createDescr(&plan);
  cusparseSpSM_analysis(h, N, N, &kOne, triangle, sides, result, F64, {}, plan, fresh(32));
  cusparseSpSM_solve(h, N, N, &kOne, triangle, sides, result, F64, {}, plan);
  return broken + (download(solution, m * width) != y);
}

int main(int count, char** words) {
  const std::string scenario = words[1];
  const bool fixed = count > 2;
  cusparseCreate(&h);
  cudaStream_t first, second;
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  cusparseSetStream(h, first);

  // No entry is in the last column, and nothing is written to the last element of x.
  Csr a{3, 3, {0, 1, 3, 4}, {0, 1, 0, 1}, {2, 4, 3, 5}};
  if (scenario == "unwritten" && !fixed) a.indices[3] = 2;
  if (scenario == "column") a.indices[2] = 3;
  if (scenario == "negative") a.indices[2] = -1;
  if (scenario == "backwards") a.offsets[1] = 4;
  if (scenario == "beyond") a.offsets[3] = 1 << 30;
  if (scenario == "workspace") a.indices[3] = 2;
  const cusparseSpMatDescr_t matrix = a.uploaded();
  double *const x = upload(Values{1, 10}, 1), *const y = fresh(scenario == "bounds" && !fixed ? 2 : 3),
                *const work = fresh(32);
  const cusparseDnVecDescr_t in = vector(x, 3), out = vector(y, 3);

  if (scenario == "laws") {
    int broken = 0;
    for (unsigned seed = 0; seed < 40; ++seed) broken += broken_laws(seed);
    std::printf("%d\n", broken);
    return 0;
  } else if (scenario == "graph") {  // Scalars on the device, and the pattern, are read at each replay.
    double* const scalars = upload(Values{1, 0});
    cusparseSetPointerMode(h, CUSPARSE_POINTER_MODE_DEVICE);
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
    cusparseSpMV(h, N, scalars, matrix, in, scalars + 1, out, F64, {}, work);
    cudaStreamEndCapture(first, &graph);
    cusparseDestroySpMat(matrix);
    cudaGraphInstantiate(&instance, graph);
    cudaGraphLaunch(instance, first);
    std::printf("%g\n", download(y, 3)[1]);
    cudaMemcpyAsync(scalars, x + 1, sizeof(double), cudaMemcpyDeviceToDevice, first);
    cudaGraphLaunch(instance, first);
  } else if (scenario == "unwritten") {
    cusparseSpMV(h, N, &kOne, matrix, in, &kZero, out, F64, {}, work);  // unwritten: uninitialized
  } else if (scenario == "beta") {
    cusparseSpMV(h, N, &kOne, matrix, in, fixed ? &kZero : &kOne, out, F64, {}, work);  // beta: uninitialized
  } else if (scenario == "bounds") {
    cusparseSpMV(h, N, &kOne, matrix, in, &kZero, out, F64, {}, work);  // bounds: out-of-bounds
    cudaDeviceSynchronize();
    return 0;
  } else if (scenario == "race") {
    cudaMemsetAsync(x + (fixed ? 2 : 1), 0, sizeof(double), second);
    cusparseSpMV(h, N, &kOne, matrix, in, &kZero, out, F64, {}, work);  // race: stream-race
  } else if (scenario == "refused") {
    const cusparseDnVecDescr_t other = vector(x, fixed ? 3 : 2);
    cusparseSpMV(h, N, &kOne, matrix, other, &kZero, out, F64, {}, work);  // refused: api-error
    cudaDeviceSynchronize();
    return 0;
  } else if (scenario == "workspace") {
    const cusparseDnVecDescr_t sides = vector(upload(Values{2, 7, 5}), 3);
    cusparseSpSVDescr_t plan;
    cusparseSpSV_createDescr(&plan);
    cusparseSpSV_analysis(h, N, &kOne, matrix, sides, out, F64, {}, plan, work);
    if (!fixed) cudaFree(work);
    cusparseSpSV_solve(h, N, &kOne, matrix, sides, out, F64, {}, plan);  // workspace: use-after-free
  } else if (scenario == "huge") {
    cusparseSpMatDescr_t tall;
    int64_t* const position = upload(std::vector<int64_t>{0});
    cusparseCreateCoo(&tall, 1L << 50, 3, 1, position, position, x, CUSPARSE_INDEX_64I, ZERO, F64);
    cusparseSpMV(h, N, &kOne, tall, in, &kZero, vector(y, 1L << 50), F64, {}, work);
  } else if (scenario == "unknown") {
    cusparseLoggerSetLevel(1);
  } else {
    cusparseSpMV(h, N, &kOne, matrix, in, &kZero, out, F64, {}, work);
  }
  std::printf("%g\n", download(y, 3)[1]);
}
