// Prints the statuses of many calls of cuFFT, and a weighted sum of each result with the size by which to judge it.
// cufft_answers.txt has what cuFFT 12.0 printed on an H200.
#include <cufftXt.h>

#include <cmath>
#include <cstring>

#include "questions.h"

using Sizes = std::vector<long long>;

constexpr auto R16 = CUDA_R_16F, C16 = CUDA_C_16F, RB = CUDA_R_16BF, CB = CUDA_C_16BF;
constexpr auto R32 = CUDA_R_32F, C32 = CUDA_C_32F, R64 = CUDA_R_64F, C64 = CUDA_C_64F;
constexpr size_t kNumbers = 20000;

char *a, *b;
cudaStream_t stream;

bool is_real(cudaDataType type) { return type == R16 || type == RB || type == R32 || type == R64; }
size_t width(cudaDataType type) { return type == R64 || type == C64 ? 8 : type == R32 || type == C32 ? 4 : 2; }

void put(cudaDataType type, double value, char* to) {
  const float single = value;
  const _Float16 half = value;
  const void* from = width(type) == 8 ? static_cast<const void*>(&value) : &single;
  if (type == R16 || type == C16) from = &half;
  if (type == RB || type == CB) from = reinterpret_cast<const char*>(&single) + 2;
  std::memcpy(to, from, width(type));
}

double get(cudaDataType type, const char* from) {
  if (width(type) == 8) return *reinterpret_cast<const double*>(from);
  if (width(type) == 4) return *reinterpret_cast<const float*>(from);
  if (type == R16 || type == C16) return *reinterpret_cast<const _Float16*>(from);
  float single = 0;
  std::memcpy(reinterpret_cast<char*>(&single) + 2, from, 2);
  return single;
}

// Small whole numbers.
std::vector<char> signal_of(cudaDataType type, size_t count = kNumbers) {
  std::vector<char> bytes(count * width(type));
  unsigned state = 1;
  for (size_t i = 0; i < count; ++i)
    put(type, static_cast<int>(((state = state * 1664525 + 1013904223) >> 16) % 7) - 3, &bytes[i * width(type)]);
  return bytes;
}

void say_sum(cudaDataType type, const std::vector<char>& bytes) {
  double sum = 0, squares = 0;
  for (size_t i = 0; i < bytes.size() / width(type); ++i) {
    const double term = get(type, &bytes[i * width(type)]) * (i * i % 13 + i % 5 + 1);
    sum += term;
    squares += term * term;
  }
  std::printf(" %zu=%.14g/%.4g", width(type) * 8, sum, std::sqrt(squares));
}

void upload(void* to, const std::vector<char>& bytes) { cudaMemcpy(to, bytes.data(), bytes.size(), cudaMemcpyDefault); }

struct Side {
  Sizes embed;
  long long stride = 1, distance = 0;
};

struct Transform {
  cudaDataType from, to;
  Sizes n;
  long long batch = 1;
  Side in, out;
  bool in_place = false;
  int direction = CUFFT_FORWARD;

  // Calls `visit(offset, column, is_first_row)` for each element.
  template <class Visit>
  void walk(const Side& side, bool real, Visit visit) const {
    Sizes extent = n;
    if (!real && (is_real(from) || is_real(to))) extent.back() = n.back() / 2 + 1;
    Sizes embed = side.embed.empty() ? extent : side.embed;
    if (side.embed.empty() && real && in_place) embed.back() = n.back() / 2 * 2 + 2;
    long long count = 1, stored = 1;
    for (size_t axis = 0; axis < n.size(); ++axis) count *= extent[axis], stored *= embed[axis];
    for (long long i = 0; i < batch * count; ++i) {
      long long offset = i / count * (side.embed.empty() ? stored : side.distance), rest = i % count;
      for (long long axis = n.size() - 1, step = side.embed.empty() ? 1 : side.stride; axis >= 0; --axis) {
        offset += rest % extent[axis] * step;
        rest /= extent[axis];
        step *= embed[axis];
      }
      visit(offset, i % extent.back(), i % count < extent.back());
    }
  }

  cufftResult plan(cufftHandle handle, size_t* work) {
    const auto first = [](Sizes& sizes) { return sizes.empty() ? nullptr : sizes.data(); };
    return cufftXtMakePlanMany(handle, n.size(), n.data(), first(in.embed), in.stride, in.distance, from,
                               first(out.embed), out.stride, out.distance, to, batch, work, is_real(from) ? to : from);
  }

  // The spectrum of a real signal is Hermitian.
  std::vector<char> input() const {
    std::vector<char> bytes = signal_of(from);
    if (!is_real(to)) return bytes;
    walk(in, false, [&](long long offset, long long column, bool is_first_row) {
      if (column == 0 || column * 2 == n.back())
        std::memset(&bytes[(2 * offset + is_first_row) * width(from)], 0, (2 - is_first_row) * width(from));
    });
    return bytes;
  }

  // In place, what lies between the elements of a real transform's result is undefined.
  template <class Execute>
  void run(Execute execute) const {
    char* const result = in_place ? a : b;
    cudaMemset(b, 0, kNumbers * 8);
    upload(a, input());
    const int status = execute(a, result);
    say(status);
    if (status != 0) return;
    std::vector<char> bytes = download<char>(result, kNumbers * width(to)), kept(bytes.size());
    if (!in_place || from == to) return say_sum(to, bytes);
    const size_t size = width(to) * (is_real(to) ? 1 : 2);
    walk(out, is_real(to), [&](long long at, auto...) { std::memcpy(&kept[at * size], &bytes[at * size], size); });
    say_sum(to, kept);
  }

  void operator()() {
    cufftHandle handle;
    size_t work;
    cufftCreate(&handle);
    const int status = plan(handle, &work);
    say(status);
    if (status == 0) run([&](void* from, void* to) { return cufftXtExec(handle, from, to, direction); });
    cufftDestroy(handle);
  }
};

std::string joined(const Sizes& sizes) {
  std::string line;
  for (const long long size : sizes) line += (line.empty() ? "" : "x") + std::to_string(size);
  return line;
}

#define TRANSFORM(...) ask(#__VA_ARGS__, Transform{__VA_ARGS__})

void shapes() {
  const Sizes shapes[] = {{1},     {2},    {7},    {64},   {90},      {131},     {1009},
                          {6, 10}, {5, 7}, {1, 9}, {8, 1}, {4, 5, 6}, {3, 37, 3}};
  for (const auto [real, complex] : {std::pair{R32, C32}, {R64, C64}}) {
    for (const Sizes& n : shapes) {
      for (const bool in_place : {false, true}) {
        if (in_place && real == R64) continue;
        const std::string name = format("%zu %s%s", width(real) * 8, joined(n).c_str(), in_place ? " in place" : "");
        ask("c2c " + name, Transform{complex, complex, n, 2, {}, {}, in_place, in_place ? 1 : -1});
        ask("r2c " + name, Transform{real, complex, n, 3, {}, {}, in_place});
        ask("c2r " + name, Transform{complex, real, n, 2, {}, {}, in_place, 1});
      }
    }
  }
}

void layouts() {
  TRANSFORM(C32, C32, {8}, 3, {{8}, 3, 1}, {{8}, 1, 8});
  TRANSFORM(C32, C32, {8}, 3, {{8}, 3, 1}, {{8}, 3, 1}, true);
  TRANSFORM(C32, C32, {8}, 3, {{1}, 2, 40}, {{1}, 3, 50});
  TRANSFORM(C32, C32, {8}, 3, {{0}, 2, 40}, {{0}, 3, 50});
  TRANSFORM(C32, C32, {8}, 3, {{}, 2, 40}, {{}, 3, 50});
  TRANSFORM(C32, C32, {8}, 3, {{}, 0, 0}, {{}, 0, 0});
  TRANSFORM(C32, C32, {8}, 3, {{8}, 2, 40}, {{}, 3, 50});
  TRANSFORM(C32, C32, {8}, 3, {{}, 2, 40}, {{8}, 3, 50});
  TRANSFORM(C32, C32, {8}, 3, {{8}, 1, 2}, {{8}, 1, 8});
  TRANSFORM(C32, C32, {8}, 3, {{8}, 1, 0}, {{8}, 1, 8});
  TRANSFORM(C32, C32, {8}, 1, {{8}, 1, 0}, {{8}, 1, 0});
  TRANSFORM(C32, C32, {8}, 1, {{8}, 0, 8}, {{8}, 1, 8});
  TRANSFORM(C32, C32, {8}, 1, {{8}, 1, 8}, {{8}, 0, 8});
  TRANSFORM(C32, C32, {8}, 1, {{8}, 1, -8}, {{8}, 1, 8});
  TRANSFORM(C32, C32, {8}, 1, {{-8}, 1, 8}, {{8}, 1, 8});
  TRANSFORM(C32, C32, {4, 6}, 2, {{5, 9}, 2, 100}, {{4, 7}, 3, 200});
  TRANSFORM(C32, C32, {4, 6}, 2, {{1, 9}, 2, 100}, {{0, 7}, 3, 200});
  TRANSFORM(C32, C32, {4, 6}, 2, {{4, 5}, 1, 100}, {{4, 6}, 1, 100});
  TRANSFORM(C32, C32, {4, 6}, 2, {{4, 0}, 1, 100}, {{4, 6}, 1, 100});
  TRANSFORM(C64, C64, {3, 4, 5}, 2, {{3, 6, 7}, 2, 1}, {{9, 4, 8}, 1, 300}, false, 1);
  TRANSFORM(R32, C32, {16}, 4, {{16}, 1, 4}, {{9}, 4, 1});
  TRANSFORM(R32, C32, {16}, 3, {{16}, 1, 17}, {{9}, 1, 9});
  TRANSFORM(R32, C32, {15}, 3, {{15}, 3, 1}, {{8}, 2, 20});
  TRANSFORM(R32, C32, {16}, 3, {{18}, 1, 18}, {{9}, 1, 9}, true);
  TRANSFORM(R64, C64, {4, 6}, 2, {{4, 11}, 2, 100}, {{4, 5}, 1, 30});
  TRANSFORM(R32, C32, {4, 6}, 2, {{4, 8}, 1, 32}, {{4, 4}, 1, 16}, true);
  TRANSFORM(R32, C32, {4, 6}, 2, {{4, 6}, 1, 24}, {{4, 6}, 1, 24});
  TRANSFORM(C32, R32, {16}, 3, {{9}, 3, 1}, {{16}, 2, 33}, false, 1);
  TRANSFORM(C64, R64, {4, 7}, 2, {{4, 6}, 1, 30}, {{4, 9}, 2, 80}, false, 1);
  TRANSFORM(C32, R32, {3, 4, 6}, 2, {{3, 4, 4}, 1, 48}, {{3, 4, 8}, 1, 96}, true, 1);
  TRANSFORM(R32, C32, {8}, 1, {}, {}, false, 1);
  TRANSFORM(R32, C32, {8}, 1, {}, {}, false, 0);
  TRANSFORM(C32, R32, {8}, 1, {}, {}, false, -1);
  TRANSFORM(C32, C32, {8}, 1, {}, {}, false, 0);
  TRANSFORM(C32, C32, {8}, 1, {}, {}, false, 2);
  TRANSFORM(C32, C32, {2, 2, 2, 2});
  TRANSFORM(C32, C32, {});
  TRANSFORM(C32, C32, {0});
  TRANSFORM(C32, C32, {4, -1});
  TRANSFORM(C32, C32, {4, 0});
  TRANSFORM(C32, C32, {8}, 0);
  TRANSFORM(C32, C32, {8}, -1);
  TRANSFORM(R32, R32, {8});
  TRANSFORM(C32, C64, {8});
  TRANSFORM(R32, C64, {8});
  TRANSFORM(C16, C32, {8});
  TRANSFORM(CUDA_C_8I, CUDA_C_8I, {8});
}

void sixteen_bits() {
  for (const auto [real, complex] : {std::pair{R16, C16}, {RB, CB}}) {
    for (const Sizes& n : {Sizes{1}, {2}, {64}, {12}, {8, 16}, {8, 6}, {1, 8}, {4, 4, 8}}) {
      const std::string name = (real == R16 ? "half " : "bfloat ") + joined(n);
      ask("c2c " + name, Transform{complex, complex, n, 2});
      ask("r2c " + name, Transform{real, complex, n, 2});
      ask("c2r " + name, Transform{complex, real, n, 2, {}, {}, false, 1});
    }
  }
  TRANSFORM(C16, C16, {8}, 3, {{8}, 3, 1}, {{8}, 2, 20});
  TRANSFORM(R16, C16, {8}, 3, {{8}, 2, 20}, {{5}, 1, 5});
  TRANSFORM(R16, C16, {8}, 3, {{8}, 1, 20}, {{5}, 2, 20});
  TRANSFORM(R16, C16, {8}, 3, {{8}, 1, 9}, {{5}, 1, 5});
  TRANSFORM(R16, C16, {8}, 3, {}, {}, true);
  TRANSFORM(C16, R16, {8}, 3, {{5}, 1, 5}, {{8}, 2, 20}, false, 1);
}

template <class T>
T* as(void* pointer) {
  return static_cast<T*>(pointer);
}
int c2c(cufftHandle h, void* from = a, void* to = b, int direction = CUFFT_FORWARD) {
  return cufftExecC2C(h, as<cufftComplex>(from), as<cufftComplex>(to), direction);
}
int r2c(cufftHandle h, void* from = a, void* to = b) { return cufftExecR2C(h, as<float>(from), as<cufftComplex>(to)); }
int c2r(cufftHandle h, void* from = a, void* to = b) { return cufftExecC2R(h, as<cufftComplex>(from), as<float>(to)); }
int z2z(cufftHandle h, void* from = a, void* to = b) {
  return cufftExecZ2Z(h, as<cufftDoubleComplex>(from), as<cufftDoubleComplex>(to), CUFFT_INVERSE);
}
int d2z(cufftHandle h, void* from = a, void* to = b) {
  return cufftExecD2Z(h, as<double>(from), as<cufftDoubleComplex>(to));
}
int z2d(cufftHandle h, void* from = a, void* to = b) {
  return cufftExecZ2D(h, as<cufftDoubleComplex>(from), as<double>(to));
}

cufftHandle h;
size_t work;
long long value;
int number, n[] = {6, 10, 4, 2}, wide[] = {7, 12, 5};
long long n64[] = {6, 10, 4, 2};

// `h` is a new handle, or a plan of 64 points. Each argument is a call, whose status is printed.
#define FRESH(...) ask("fresh: " #__VA_ARGS__, [] { cufftCreate(&h), say_all({__VA_ARGS__}); })
#define PLANNED(type, ...) \
  ask(#type ": " #__VA_ARGS__, [] { cufftPlan1d(&h, 64, CUFFT_##type, 1), say_all({__VA_ARGS__}); })
#define RESULT(plan, execute, ...)                                                         \
  ask(#plan " " #execute, [] {                                                             \
    cufftCreate(&h), say(plan);                                                            \
    Transform{__VA_ARGS__}.run([](void* from, void* to) { return execute(h, from, to); }); \
  })

void say_all(std::initializer_list<long long> numbers) {
  for (const long long each : numbers) say(each);
}

void planners() {
  RESULT(cufftPlan1d(&h, 30, CUFFT_C2C, 4), c2c, C32, C32, {30}, 4);
  RESULT(cufftPlan1d(&h, 30, CUFFT_R2C, 4), r2c, R32, C32, {30}, 4, {}, {}, true);
  RESULT(cufftPlan2d(&h, 6, 10, CUFFT_C2R), c2r, C32, R32, {6, 10});
  RESULT(cufftPlan3d(&h, 6, 10, 4, CUFFT_D2Z), d2z, R64, C64, {6, 10, 4});
  RESULT(cufftPlanMany(&h, 2, n, wide, 2, 200, n, 1, 60, CUFFT_Z2Z, 3), z2z, C64, C64, {6, 10});
  RESULT(cufftMakePlan1d(h, 9, CUFFT_Z2D, 2, &work), z2d, C64, R64, {9}, 2);
  RESULT(cufftMakePlan2d(h, 6, 10, CUFFT_R2C, &work), r2c, R32, C32, {6, 10});
  RESULT(cufftMakePlan3d(h, 6, 10, 4, CUFFT_C2C, &work), c2c, C32, C32, {6, 10, 4});
  RESULT(cufftMakePlanMany(h, 3, n, wide, 1, 500, wide, 1, 500, CUFFT_R2C, 2, &work), r2c, R32, C32, {6, 10, 4});
  RESULT(cufftMakePlanMany64(h, 2, n64, 0, 1, 0, 0, 1, 0, CUFFT_C2C, 2, &work), c2c, C32, C32, {6, 10});
  FRESH(cufftPlan1d(nullptr, 8, CUFFT_C2C, 1));
  FRESH(cufftPlan1d(&h, 0, CUFFT_C2C, 1), cufftDestroy(h));
  FRESH(cufftPlan1d(&h, -8, CUFFT_C2C, 1));
  FRESH(cufftPlan1d(&h, 8, CUFFT_C2C, 0));
  FRESH(cufftPlan1d(&h, 8, CUFFT_C2C, -1));
  FRESH(cufftPlan1d(&h, 8, cufftType(5), 1));
  FRESH(cufftPlan1d(&h, 0, cufftType(5), 1));
  FRESH(cufftPlan1d(&h, 1 << 30, CUFFT_Z2Z, 1 << 10));
  FRESH(cufftPlan2d(&h, 8, 0, CUFFT_C2C), cufftPlan2d(&h, -1, 8, CUFFT_C2C), cufftPlan2d(&h, 8, 8, cufftType(0)));
  FRESH(cufftPlan3d(&h, 8, 8, 0, CUFFT_C2C), cufftPlan3d(&h, 8, 8, 8, cufftType(0)));
  FRESH(cufftPlanMany(&h, 0, n, 0, 1, 0, 0, 1, 0, CUFFT_C2C, 1));
  FRESH(cufftPlanMany(&h, 4, n, 0, 1, 0, 0, 1, 0, CUFFT_C2C, 1));
  FRESH(cufftPlanMany(&h, 1, nullptr, 0, 1, 0, 0, 1, 0, CUFFT_C2C, 1));
  FRESH(cufftPlanMany(&h, 1, n, 0, 1, 0, 0, 1, 0, CUFFT_C2C, 0));
  FRESH(cufftPlanMany(&h, 1, n, n, 0, 6, n, 1, 6, CUFFT_C2C, 1));
  FRESH(cufftPlanMany(&h, 1, n, n, -1, 6, n, 1, 6, CUFFT_C2C, 1));
  FRESH(cufftPlanMany(&h, 1, n, n, 1, 6, n, -1, 6, CUFFT_C2C, 1));
  FRESH(cufftPlanMany(&h, 1, n, n, 1, -6, n, 1, 6, CUFFT_C2C, 2));
  FRESH(cufftPlanMany(&h, 1, n, n, 1, 6, n, 1, 0, CUFFT_C2C, 2));
  FRESH(cufftPlanMany(&h, 2, wide, wide, 1, 99, n, 1, 99, CUFFT_C2C, 2));
  FRESH(cufftMakePlan1d(h, 8, CUFFT_C2C, 1, nullptr));
  FRESH(cufftMakePlan2d(h, 8, 8, CUFFT_C2C, nullptr));
  FRESH(cufftMakePlanMany(h, 1, n, 0, 1, 0, 0, 1, 0, CUFFT_C2C, 1, nullptr));
  FRESH(cufftXtMakePlanMany(h, 1, n64, 0, 1, 0, C32, 0, 1, 0, C32, 1, nullptr, C32));
  FRESH(cufftXtMakePlanMany(h, 1, n64, 0, 1, 0, C32, 0, 1, 0, C32, 1, &work, C64));
  FRESH(cufftXtMakePlanMany(h, 1, n64, 0, 1, 0, R32, 0, 1, 0, C32, 1, &work, R32));
  FRESH(cufftXtMakePlanMany(h, 1, n64, 0, 1, 0, C32, 0, 1, 0, R32, 1, &work, R32));
  FRESH(cufftXtMakePlanMany(h, 1, n64, 0, 1, 0, C32, 0, 1, 0, C32, 1, &work, R32));
  FRESH(cufftMakePlan1d(h, 0, CUFFT_C2C, 1, &work), cufftMakePlan1d(h, 8, CUFFT_C2C, 1, &work), c2c(h));
  FRESH(cufftMakePlan1d(12345, 8, CUFFT_C2C, 1, &work));
  PLANNED(C2C, cufftMakePlan1d(h, 8, CUFFT_R2C, 1, &work), c2c(h), r2c(h));
}

void executions() {
  FRESH(c2c(h), cufftXtExec(h, a, b, -1));
  FRESH(c2c(0), c2c(-1), c2c(12345));
  PLANNED(C2C, c2c(h, a, nullptr));
  PLANNED(C2C, c2c(h, a, b, 0), c2c(h, a, b, 5), c2c(h, a, b, -2));
  PLANNED(C2C, r2c(h), c2r(h), z2z(h), d2z(h), z2d(h));
  PLANNED(R2C, c2c(h), c2r(h), z2z(h), d2z(h), z2d(h));
  PLANNED(Z2D, c2c(h), r2c(h), c2r(h), z2z(h), d2z(h));
  PLANNED(C2C, c2c(h, a + 8, b + 8), c2c(h, a + 4), c2c(h, a, b + 4));
  PLANNED(R2C, r2c(h, a + 8), r2c(h, a + 4), r2c(h, a, b + 4));
  PLANNED(C2R, c2r(h, a + 4), c2r(h, a, b + 4));
  PLANNED(Z2Z, z2z(h, a + 8), z2z(h, a, b + 8));
  PLANNED(D2Z, d2z(h, a + 8), d2z(h, a, b + 8));
  FRESH(cufftPlan1d(&h, 15, CUFFT_R2C, 1), r2c(h, a + 4), r2c(h, a + 2));
  FRESH(cufftPlan1d(&h, 15, CUFFT_C2R, 1), c2r(h, a, b + 4));
  FRESH(cufftPlanMany(&h, 1, n, n, 2, 12, n, 1, 6, CUFFT_R2C, 1), r2c(h, a + 4));
  FRESH(cufftXtMakePlanMany(h, 1, n64 + 2, 0, 1, 0, R16, 0, 1, 0, C16, 1, &work, C16), cufftXtExec(h, a + 4, b + 4, -1),
        cufftXtExec(h, a + 2, b, -1));
  PLANNED(C2C, cufftDestroy(h), c2c(h), cufftDestroy(h), cufftSetStream(h, stream));
  ask("a graph", [] {
    cufftPlan1d(&h, 64, CUFFT_C2C, 2), cufftSetStream(h, stream);
    cudaGraphExec_t graph = capture(stream, [] { say(c2c(h)); });
    Transform{C32, C32, {64}, 2}.run([&](auto...) { return cudaDeviceSynchronize(), cudaGraphLaunch(graph, stream); });
  });
  ask("a plan in a capture", [] { capture(stream, [] { say(cufftPlan1d(&h, 64, CUFFT_C2C, 2)); }); });
  ask("a large plan in a capture", [] { capture(stream, [] { say(cufftPlan1d(&h, 1 << 16, CUFFT_C2C, 2)); }); });
  ask("a plan with no work area in a capture", [] {
    capture(stream, [] {
      say_all({cufftCreate(&h), cufftSetAutoAllocation(h, 0), cufftMakePlan1d(h, 64, CUFFT_C2C, 2, &work)});
    });
  });
}

void settings() {
  FRESH(cufftCreate(nullptr), cufftDestroy(0), cufftDestroy(-1), cufftDestroy(h));
  FRESH(cufftGetVersion(&number), number, cufftGetVersion(nullptr));
  FRESH(cufftGetProperty(MAJOR_VERSION, &number), number, cufftGetProperty(MINOR_VERSION, &number), number);
  FRESH(cufftGetProperty(libraryPropertyType(7), &number), cufftGetProperty(PATCH_LEVEL, nullptr));
  FRESH(cufftSetStream(h, stream), cufftSetStream(12345, stream), cufftSetAutoAllocation(12345, 0));
  FRESH(cufftGetSize(h, &work), cufftGetSize(12345, &work));
  FRESH(cufftSetWorkArea(h, b), cufftSetWorkArea(12345, b));
  PLANNED(C2C, cufftGetSize(h, &work), long(work), cufftGetSize(h, nullptr));
  PLANNED(C2C, cufftSetWorkArea(h, nullptr), c2c(h), cufftSetWorkArea(h, b + 1), cufftSetAutoAllocation(h, 0));
  FRESH(cufftSetAutoAllocation(h, 0), cufftMakePlan1d(h, 64, CUFFT_C2C, 1, &work), long(work), c2c(h));
  FRESH(cufftSetAutoAllocation(h, 0), cufftMakePlan1d(h, 1 << 17, CUFFT_C2C, 1, &work), long(work), c2c(h));
  FRESH(cufftSetAutoAllocation(h, 0), cufftMakePlan1d(h, 1 << 17, CUFFT_C2C, 1, &work), cufftSetWorkArea(h, nullptr),
        cufftSetWorkArea(h, b + (1 << 20)), c2c(h));
  FRESH(cufftEstimate1d(64, CUFFT_C2C, 2, &work), long(work), cufftEstimate1d(0, CUFFT_C2C, 1, &work));
  FRESH(cufftEstimate1d(64, cufftType(1), 1, &work), cufftEstimate1d(64, CUFFT_C2C, 1, nullptr));
  FRESH(cufftEstimate2d(8, 8, CUFFT_R2C, &work), cufftEstimate3d(8, 8, 8, CUFFT_Z2Z, &work));
  FRESH(cufftEstimateMany(2, n, 0, 1, 0, 0, 1, 0, CUFFT_C2C, 2, &work));
  FRESH(cufftGetSize1d(h, 1 << 17, CUFFT_C2C, 2, &work), long(work), c2c(h),
        cufftMakePlan1d(h, 8, CUFFT_C2C, 1, &work));
  FRESH(cufftGetSize2d(h, 8, 8, CUFFT_C2C, &work), cufftGetSize3d(h, 8, 8, 8, CUFFT_C2C, &work));
  FRESH(cufftGetSize1d(12345, 8, CUFFT_C2C, 1, &work), cufftGetSize1d(h, 8, CUFFT_C2C, 1, nullptr));
  FRESH(cufftGetSizeMany(h, 2, n, 0, 1, 0, 0, 1, 0, CUFFT_C2C, 2, &work));
  FRESH(cufftGetSizeMany64(h, 2, n64, 0, 1, 0, 0, 1, 0, CUFFT_C2C, 2, &work));
  FRESH(cufftXtGetSizeMany(h, 2, n64, 0, 1, 0, C32, 0, 1, 0, C32, 1, &work, C32));
  PLANNED(C2C, cufftGetSize1d(h, 8, CUFFT_R2C, 1, &work), c2c(h));
  FRESH(cufftXtSetWorkAreaPolicy(h, CUFFT_WORKAREA_MINIMAL, &work));
  PLANNED(C2C, cufftXtSetWorkAreaPolicy(h, CUFFT_WORKAREA_MINIMAL, &work), long(work), c2c(h));
  PLANNED(C2C, cufftXtSetWorkAreaPolicy(h, CUFFT_WORKAREA_MINIMAL, nullptr));
  PLANNED(R2C, cufftXtSetWorkAreaPolicy(h, CUFFT_WORKAREA_MINIMAL, &work));
  PLANNED(C2C, cufftXtSetWorkAreaPolicy(h, CUFFT_WORKAREA_USER, &work),
          cufftXtSetWorkAreaPolicy(h, CUFFT_WORKAREA_PERFORMANCE, &work),
          cufftXtSetWorkAreaPolicy(h, cufftXtWorkAreaPolicy(3), &work));
  constexpr auto JIT = NVFFT_PLAN_PROPERTY_INT64_PATIENT_JIT, THREADS = NVFFT_PLAN_PROPERTY_INT64_MAX_NUM_HOST_THREADS;
  FRESH(cufftGetPlanPropertyInt64(h, JIT, &value), value, cufftSetPlanPropertyInt64(h, JIT, 7),
        cufftGetPlanPropertyInt64(h, JIT, &value), value, cufftResetPlanProperty(h, JIT),
        cufftGetPlanPropertyInt64(h, JIT, &value), value);
  FRESH(cufftGetPlanPropertyInt64(h, THREADS, &value), value, cufftSetPlanPropertyInt64(h, THREADS, 3),
        cufftGetPlanPropertyInt64(h, THREADS, &value), value, cufftSetPlanPropertyInt64(h, THREADS, -1));
  FRESH(cufftSetPlanPropertyInt64(h, cufftProperty(3), 1), cufftGetPlanPropertyInt64(h, cufftProperty(0), &value),
        cufftResetPlanProperty(h, cufftProperty(3)), cufftGetPlanPropertyInt64(h, JIT, nullptr));
  PLANNED(C2C, cufftSetPlanPropertyInt64(h, JIT, 1), cufftGetPlanPropertyInt64(h, JIT, &value),
          cufftResetPlanProperty(h, JIT));
}

int ordinals[16];  // One GPU may stand for several.
size_t works[16];
cudaLibXtDesc* descriptor;

// Prints the format, and each GPU's room and content. The end of that room may be unused.
void say_pieces(const cudaLibXtDesc* data, cudaDataType type, bool with_content) {
  say(data->subFormat);
  for (int gpu = 0; gpu < data->descriptor->nGPUs; ++gpu) {
    const size_t bytes = data->descriptor->size[gpu];
    say(bytes);
    if (with_content) say_sum(type, download<char>(data->descriptor->data[gpu], bytes * 3 / 4 / 8 * 8));
  }
}

void shared(int gpus, Transform transform, int format) {
  cufftCreate(&h), cufftXtSetGPUs(h, gpus, ordinals);
  const int status = transform.plan(h, works);
  say(status);
  if (status != 0) return;
  transform.in_place = true;
  const cudaDataType type = transform.to;
  std::vector<char> bytes = transform.input();
  say_all({long(works[0]), cufftXtMalloc(h, &descriptor, cufftXtSubFormat(format))});
  say(cufftXtMemcpy(h, descriptor, bytes.data(), CUFFT_COPY_HOST_TO_DEVICE));
  say_pieces(descriptor, type, true);
  transform.run([&](void* /*from*/, void* to) {
    const int status = cufftXtExecDescriptor(h, descriptor, descriptor, transform.direction);
    if (status != 0) return status;
    say_pieces(descriptor, type, !is_real(type));
    say(cufftXtMemcpy(h, bytes.data(), descriptor, CUFFT_COPY_DEVICE_TO_HOST));
    return upload(to, bytes), 0;
  });
  if (transform.batch == 1 && transform.from == type && descriptor->subFormat == CUFFT_XT_FORMAT_INPLACE_SHUFFLED) {
    cudaLibXtDesc* natural;
    cufftXtMalloc(h, &natural, CUFFT_XT_FORMAT_INPLACE);
    say(cufftXtMemcpy(h, natural, descriptor, CUFFT_COPY_DEVICE_TO_DEVICE));
    say_pieces(natural, type, true);
    say(cufftXtExecDescriptor(h, natural, descriptor, CUFFT_INVERSE));
    say_pieces(descriptor, type, true);
  }
  say_all({cufftXtFree(descriptor), cufftDestroy(h)});
}

#define SHARED(gpus, format, ...) \
  ask(#gpus " GPUs, format " #format ": " #__VA_ARGS__, [] { shared(gpus, {__VA_ARGS__}, format); })

void several_gpus() {
  SHARED(2, 2, C32, C32, {64});
  SHARED(4, 2, C64, C64, {2048});
  SHARED(2, 4, C32, C32, {256});
  SHARED(4, 4, C32, C32, {4096});
  SHARED(3, 2, C32, C32, {1024});
  SHARED(8, 2, C32, C32, {64});
  SHARED(2, 2, C32, C32, {100});
  SHARED(2, 2, R32, C32, {64});
  SHARED(3, 2, C32, C32, {35, 40});
  SHARED(2, 3, C32, C32, {33, 35}, 1, {}, {}, true, 1);
  SHARED(2, 2, C64, C64, {32, 33, 4});
  SHARED(2, 2, C32, C32, {16, 64});
  SHARED(2, 2, R32, C32, {32, 64});
  SHARED(2, 3, C32, R32, {32, 64}, 1, {}, {}, true, 1);
  SHARED(2, 3, R32, C32, {32, 33, 6});
  SHARED(2, 2, C64, R64, {32, 33, 6}, 1, {}, {}, true, 1);
  SHARED(2, 2, C32, C32, {10}, 5);
  SHARED(3, 2, C32, C32, {4, 6}, 7);
  SHARED(2, 2, R32, C32, {64}, 3);
  static int wrong[] = {0, 99};
  FRESH(cufftXtSetGPUs(h, 1, ordinals), cufftXtSetGPUs(h, 17, ordinals), cufftXtSetGPUs(h, 2, nullptr),
        cufftXtSetGPUs(h, 2, wrong), cufftXtMalloc(h, &descriptor, CUFFT_XT_FORMAT_INPLACE), cufftXtFree(nullptr));
  PLANNED(C2C, cufftXtSetGPUs(h, 2, ordinals));
  for (const int gpus : {2, 4, 8, 16}) {
    ask(format("factors on %d GPUs", gpus), [&] {
      for (int shift = 6; shift <= 28; ++shift) {
        cufftXt1dFactors factors{};
        cufftCreate(&h), cufftSetAutoAllocation(h, 0), cufftXtSetGPUs(h, gpus, ordinals);
        if (cufftMakePlan1d(h, 1 << shift, CUFFT_C2C, 1, works) == 0)
          cufftXtQueryPlan(h, &factors, CUFFT_QUERY_1D_FACTORS);
        std::printf(" %lldx%lld", factors.stringCount, factors.factor2);
        cufftDestroy(h);
      }
    });
  }
}

int main(int count, char** arguments) {
  start_asking(count, arguments);
  cudaMalloc(reinterpret_cast<void**>(&a), 4 << 20);
  cudaMalloc(reinterpret_cast<void**>(&b), 4 << 20);
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  shapes();
  layouts();
  sixteen_bits();
  planners();
  executions();
  settings();
  several_gpus();
}
