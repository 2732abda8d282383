// Small operands on the device, and a way to print what a call of cuSPARSE does to them.
#pragma once

#define DISABLE_CUSPARSE_DEPRECATED
#include <cuda_runtime_api.h>
#include <cusparse.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

using Numbers = std::vector<double>;

constexpr auto N = CUSPARSE_OPERATION_NON_TRANSPOSE, T = CUSPARSE_OPERATION_TRANSPOSE,
               H = CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE;
constexpr auto COL = CUSPARSE_ORDER_COL, ROW = CUSPARSE_ORDER_ROW;
constexpr auto ZERO = CUSPARSE_INDEX_BASE_ZERO, ONE = CUSPARSE_INDEX_BASE_ONE;
constexpr auto X32 = CUSPARSE_INDEX_32I, X64 = CUSPARSE_INDEX_64I;
constexpr auto CSR = CUSPARSE_FORMAT_CSR, CSC = CUSPARSE_FORMAT_CSC, COO = CUSPARSE_FORMAT_COO,
               BSR = CUSPARSE_FORMAT_BSR, BELL = CUSPARSE_FORMAT_BLOCKED_ELL, SELL = CUSPARSE_FORMAT_SLICED_ELLPACK;

struct Type {
  const char* name;
  cudaDataType id;
  int bytes, exponent_bits, parts;  // An integer has no exponent.

  operator cudaDataType() const { return id; }
};
constexpr Type F32{"f32", CUDA_R_32F, 4, 8, 1}, F64{"f64", CUDA_R_64F, 8, 11, 1}, F16{"f16", CUDA_R_16F, 2, 5, 1},
    BF16{"bf16", CUDA_R_16BF, 2, 8, 1}, C32{"c32", CUDA_C_32F, 4, 8, 2}, C64{"c64", CUDA_C_64F, 8, 11, 2},
    C16{"c16", CUDA_C_16F, 2, 5, 2}, CB16{"cb16", CUDA_C_16BF, 2, 8, 2}, I8{"i8", CUDA_R_8I, 1, 0, 1},
    I32{"i32", CUDA_R_32I, 4, 0, 1}, I64{"i64", CUDA_R_64I, 8, 0, 1};

// For values that the type holds exactly, and NaN.
inline void encode(const Type& type, double value, void* to) {
  const int fraction_bits = 8 * type.bytes - 1 - type.exponent_bits;
  long bits = std::isnan(value) ? -1 : long(value);
  if (type.exponent_bits != 0 && value != 0 && !std::isnan(value)) {
    const long exponent = std::ilogb(value);
    bits = (long{value < 0} << (8 * type.bytes - 1)) |
           ((exponent + (1 << (type.exponent_bits - 1)) - 1) << fraction_bits) |
           long(std::ldexp(std::ldexp(std::abs(value), -exponent) - 1, fraction_bits));
  }
  std::memcpy(to, &bits, type.bytes);
}

// Infinities count as NaN.
inline double decode(const Type& type, const void* from) {
  const int fraction_bits = 8 * type.bytes - 1 - type.exponent_bits, spare_bits = 64 - 8 * type.bytes;
  long bits = 0;
  std::memcpy(&bits, from, type.bytes);
  if (type.exponent_bits == 0) return bits << spare_bits >> spare_bits;
  const long highest = (1 << type.exponent_bits) - 1, exponent = (bits >> fraction_bits) & highest;
  const double size = std::ldexp((bits & ((1L << fraction_bits) - 1)) + (long{exponent != 0} << fraction_bits),
                                 std::max(exponent, 1L) - highest / 2 - fraction_bits);
  return exponent == highest ? NAN : bits << spare_bits < 0 ? -size : size;
}

// It converts to any pointer.
struct Pointer {
  void* address = nullptr;

  template <class Element>
  operator Element*() const {
    return static_cast<Element*>(address);
  }
};

struct Array {
  std::string name;
  Type type;
  std::vector<char> initial;
  char* data;
};

inline cusparseHandle_t h;
inline Pointer work;  // A workspace of 1 MB.
inline std::vector<Array> arrays;
inline char *arena, *unused;
inline std::string line;

inline Pointer room(size_t bytes) { return {(unused += (bytes / 256 + 1) * 256) - (bytes / 256 + 1) * 256}; }

// Each part of a complex element is a number.
inline Pointer device(const std::string& name, const Type& type, const Numbers& numbers) {
  std::vector<char> bytes(numbers.size() * type.bytes);
  for (size_t i = 0; i < numbers.size(); ++i) encode(type, numbers[i], &bytes[i * type.bytes]);
  const Pointer data = room(bytes.size());
  cudaMemcpy(data, bytes.data(), bytes.size(), cudaMemcpyHostToDevice);
  arrays.push_back({name, type, bytes, data});
  return data;
}

// Whole numbers from -3 to 3, but not 0.
inline Numbers drawn(unsigned seed, size_t count) {
  Numbers numbers(count);
  for (double& number : numbers) {
    const int choice = ((seed = seed * 1664525 + 1013904223) >> 16) % 6;
    number = choice < 3 ? choice - 3 : choice - 2;
  }
  return numbers;
}

inline Pointer filled(const std::string& name, const Type& type, size_t count) {
  return device(name, type, drawn(name[0], count * type.parts));
}

inline Pointer host(const Type& type, double real, double imaginary = 0) {
  alignas(16) static char scalars[16][16];
  static int next = 0;
  char* const scalar = scalars[next++ % 16];
  encode(type, real, scalar);
  encode(type, imaginary, scalar + type.bytes);
  return {scalar};
}

inline void note(long value) { line += " " + std::to_string(value); }
// Notes a status, and says whether to go on.
inline bool ok(int status) { return note(status), status == 0; }

// Integers in full; of other numbers, how many are NaN, a weighted sum, and the size by which to judge its rounding.
inline void note_changes() {
  std::stable_sort(arrays.begin(), arrays.end(), [](const Array& a, const Array& b) { return a.name < b.name; });
  for (Array& array : arrays) {
    std::vector<char> now(array.initial.size());
    if (cudaMemcpy(now.data(), array.data, now.size(), cudaMemcpyDeviceToHost) != 0 || now == array.initial) continue;
    double sum = 0, squares = 0;
    int nans = 0;
    std::string all;
    char text[64];
    for (size_t i = 0; i < now.size() / array.type.bytes; ++i) {
      const double value = decode(array.type, &now[i * array.type.bytes]), weighted = value * (i % 11 + 1);
      std::isnan(value) ? ++nans : (sum += weighted, squares += weighted * weighted);
      all += (std::snprintf(text, sizeof text, i == 0 ? "%g" : ",%g", value), text);
    }
    std::snprintf(text, sizeof text, "%.6g/%.4g%s", sum, std::sqrt(squares), nans != 0 ? " with NaN" : "");
    line += " " + array.name + "=" + (array.type.exponent_bits == 0 ? all : text);
    if (std::getenv("ALL_VALUES") != nullptr && array.type.exponent_bits != 0) line += "{" + all + "}";
    array.initial = now;
  }
}

struct Progress {
  int next;
  bool is_done;
};
inline Progress* progress;
inline int asked = 0;

inline void ask(const std::string& label, const std::function<void()>& calls) {
  if (asked++ < progress->next) return;
  progress->next = asked;
  std::printf("%s ->", label.c_str());
  std::fflush(stdout);
  alarm(20);
  unused = arena;
  arrays.clear();
  line.clear();
  cusparseSetPointerMode(h, CUSPARSE_POINTER_MODE_HOST);
  calls();
  if (cudaDeviceSynchronize() != cudaSuccess) _exit(1);
  note_changes();
  std::printf("%s\n", line.c_str());
  std::fflush(stdout);
}

// A new process takes over after a question that has ended one.
inline void ask_all(void (*questions)()) {
  progress = static_cast<Progress*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  for (int before = -1; !progress->is_done && progress->next != before;) {
    before = progress->next;
    if (fork() == 0) {
      if (cusparseCreate(&h) != 0 || cudaMalloc(reinterpret_cast<void**>(&arena), 64 << 20) != 0) _exit(1);
      cudaMalloc(&work.address, 1 << 20);
      questions();
      progress->is_done = true;
      std::exit(0);
    }
    wait(nullptr);
    if (!progress->is_done) std::puts(" fails"), std::fflush(stdout);
  }
}

struct Shape {
  cusparseFormat_t format = CSR;
  int rows = 6, columns = 8;
  Type type = F32;
  cusparseIndexBase_t base = ZERO;
  cusparseIndexType_t index = X32;
  int side = 2;  // Of blocks and slices.
  cusparseOrder_t order = ROW;
  int batch = 1;
  bool is_unsorted = false, has_duplicates = false;
  bool is_dominant = false;  // It has a symmetric pattern and a large real diagonal.
  int missing_pivot = -1, zero_pivot = -1;
  std::string name = "A";
};

struct Sparse : Shape {
  explicit Sparse(const Shape& shape) : Shape(shape) {
    const int block = format == BSR || format == BELL ? side : 1;
    const int lines = (format == CSC ? columns : rows) / block, length = (format == CSC ? rows : columns) / block;
    std::vector<Numbers> kept(lines);
    for (int i = 0; i < lines; ++i) {
      for (int j = 0; j < length; ++j) {
        const bool is_drawn = is_dominant ? (i + j) % 3 != 0 : (i * i + j * (i + name[0])) % 5 < 2 && i != 3;
        if (is_dominant && i == j ? i != missing_pivot : is_drawn) kept[i].push_back(j + base);
      }
      if (has_duplicates && !kept[i].empty()) kept[i].push_back(kept[i].back());
      if (is_unsorted) std::reverse(kept[i].begin(), kept[i].end());
      count += kept[i].size();
      widest = std::max<int>(widest, kept[i].size());
    }
    Numbers starts{double(base)}, indices, line_of;
    const int step = format == SELL ? side : 1;
    for (int i = 0; i < lines; i += step) {
      const size_t width = format == SELL || format == BELL ? widest : kept[i].size();
      for (size_t at = 0; at < width * step; ++at) {
        const Numbers& own = kept[i + at % step];
        indices.push_back(at / step < own.size() ? own[at / step] : -1);
        line_of.push_back(i + at % step + base);
      }
      starts.push_back(indices.size() + base);
    }
    stored = indices.size();
    Numbers numbers = drawn(name[0], stored * block * block * type.parts * batch);
    for (int at = 0; at < stored && is_dominant; ++at) {
      for (int k = 0; k < block && indices[at] == line_of[at]; ++k) {
        double* const pivot = &numbers[(at * block * block + k * (block + 1)) * type.parts];
        pivot[type.parts - 1] = 0;
        pivot[0] = indices[at] - base == zero_pivot ? 0 : 32;
      }
    }
    for (size_t at = 0; at < numbers.size() && format == BELL; ++at) {  // Padding holds zeros.
      const int element = at / type.parts, row = element / (widest * side), column = element % (widest * side);
      if (indices[row / side * widest + column / side] < 0) numbers[at] = 0;
    }
    const auto repeated = [&](const Numbers& one) {
      Numbers all;
      for (int member = 0; member < batch; ++member) all.insert(all.end(), one.begin(), one.end());
      return all;
    };
    outer = device(name + ".outer", index == X32 ? I32 : I64, repeated(format == COO ? line_of : starts));
    inner = device(name + ".inner", index == X32 ? I32 : I64, repeated(indices));
    values = device(name, type, numbers);
  }

  operator cusparseSpMatDescr_t() const {
    if (made != nullptr) return made;
    int status = 0;
    if (format == CSR || format == CSC) {
      status = (format == CSR ? cusparseCreateCsr : cusparseCreateCsc)(&made, rows, columns, count, outer, inner,
                                                                       values, index, index, base, type);
      if (batch != 1) ok(cusparseCsrSetStridedBatch(made, batch, (format == CSR ? rows : columns) + 1, count));
    } else if (format == COO) {
      status = cusparseCreateCoo(&made, rows, columns, count, outer, inner, values, index, base, type);
      if (batch != 1) ok(cusparseCooSetStridedBatch(made, batch, count));
    } else if (format == BSR) {
      status = cusparseCreateBsr(&made, rows / side, columns / side, count, side, side, outer, inner, values, index,
                                 index, base, type, order);
      if (batch != 1) ok(cusparseBsrSetStridedBatch(made, batch, rows / side + 1, count, count * side * side));
    } else if (format == BELL) {
      status = cusparseCreateBlockedEll(&made, rows, columns, side, widest * side, inner, values, index, base, type);
    } else {
      status = cusparseCreateSlicedEll(&made, rows, columns, count, stored, side, outer, inner, values, index, index,
                                       base, type);
    }
    if (status != 0) line += " create:" + std::to_string(status);
    return made;
  }

  int count = 0, stored = 0, widest = 0;
  Pointer outer, inner, values;
  mutable cusparseSpMatDescr_t made = nullptr;
};

inline cusparseDnVecDescr_t vector(const std::string& name, int size, const Type& type = F32) {
  cusparseDnVecDescr_t made = nullptr;
  cusparseCreateDnVec(&made, size, filled(name, type, size), type);
  return made;
}

// With gaps between its lines.
inline cusparseDnMatDescr_t matrix(const std::string& name, int rows, int columns, const Type& type = F32,
                                   cusparseOrder_t order = COL, int batch = 1) {
  const int leading = (order == COL ? rows : columns) + 2, stride = leading * (order == COL ? columns : rows);
  cusparseDnMatDescr_t made = nullptr;
  cusparseCreateDnMat(&made, rows, columns, leading, filled(name, type, stride * batch), type, order);
  if (batch != 1) cusparseDnMatSetStridedBatch(made, batch, stride);
  return made;
}

inline std::string word(const char* text) { return text; }
inline std::string word(const std::string& text) { return text; }
inline std::string word(int number) { return std::to_string(number); }
inline std::string word(const Type& type) { return type.name; }
inline std::string word(cusparseOperation_t operation) { return {"NTH"[operation]}; }
inline std::string word(cusparseOrder_t order) { return order == COL ? "col" : "row"; }
inline std::string word(cusparseFormat_t format) {
  const char* const names[] = {"", "csr", "csc", "coo", "", "bell", "bsr", "sell"};
  return names[format];
}
template <class... Words>
std::string words(const Words&... each) {
  return ((" " + word(each)) + ...).substr(1);
}
