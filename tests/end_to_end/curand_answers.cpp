// Prints the statuses of many calls of cuRAND, and a hash of each result. Results that go through a logarithm get a
// weighted sum instead, with the size by which to judge it. curand_answers.txt has what cuRAND 10.4 printed on an H200.
#include <curand.h>
#include <curand_discrete.h>

#include <cmath>
#include <numeric>

#include "questions.h"

constexpr auto XORWOW = CURAND_RNG_PSEUDO_XORWOW, MRG = CURAND_RNG_PSEUDO_MRG32K3A, MTGP = CURAND_RNG_PSEUDO_MTGP32,
               MT = CURAND_RNG_PSEUDO_MT19937, PHILOX = CURAND_RNG_PSEUDO_PHILOX4_32_10,
               SOBOL = CURAND_RNG_QUASI_SOBOL32, SCRAMBLED = CURAND_RNG_QUASI_SCRAMBLED_SOBOL32,
               SOBOL64 = CURAND_RNG_QUASI_SOBOL64, SCRAMBLED64 = CURAND_RNG_QUASI_SCRAMBLED_SOBOL64;

void* buffer;
curandGenerator_t g;
cudaStream_t stream;

template <class T>
T* to() {
  return static_cast<T*>(buffer);
}

void say_hash(size_t words, const void* from = buffer) {
  unsigned hash = 2166136261;
  for (const unsigned word : download<unsigned>(from, words)) hash = ((hash << 5 | hash >> 27) ^ word) * 16777619;
  std::printf(" %08x", hash);
}

template <class T>
void say_sum(size_t count) {
  double sum = 0, squares = 0;
  size_t i = 0;
  for (const double value : download<T>(buffer, count)) {
    const double term = value * (++i % 11 + 1);
    sum += term;
    squares += term * term;
  }
  std::printf(" %zu=%.15g/%.4g", sizeof(T) * 8, sum, std::sqrt(squares));
}

bool succeeds(int status) { return say(status), status == 0; }

void bits(size_t n) {
  if (succeeds(curandGenerate(g, to<unsigned>(), n))) say_hash(n);
}
void long_bits(size_t n) {
  if (succeeds(curandGenerateLongLong(g, to<unsigned long long>(), n))) say_hash(2 * n);
}
void uniform(size_t n) {
  if (succeeds(curandGenerateUniform(g, to<float>(), n))) say_hash(n);
}
void uniform64(size_t n) {
  if (succeeds(curandGenerateUniformDouble(g, to<double>(), n))) say_hash(2 * n);
}
void normal(size_t n, float deviation = 2.5f) {
  if (succeeds(curandGenerateNormal(g, to<float>(), n, 1.25f, deviation))) say_sum<float>(n);
}
void normal64(size_t n) {
  if (succeeds(curandGenerateNormalDouble(g, to<double>(), n, -1.25, 2.5))) say_sum<double>(n);
}
void log_normal(size_t n) {
  if (succeeds(curandGenerateLogNormal(g, to<float>(), n, 0.5f, 0.75f))) say_sum<float>(n);
}
void log_normal64(size_t n) {
  if (succeeds(curandGenerateLogNormalDouble(g, to<double>(), n, 0.5, 0.75))) say_sum<double>(n);
}
void poisson(size_t n, double lambda) {
  if (succeeds(curandGeneratePoisson(g, to<unsigned>(), n, lambda))) say_hash(n);
}
void seed(unsigned long long value) { say(curandSetPseudoRandomGeneratorSeed(g, value)); }
void offset(unsigned long long value) { say(curandSetGeneratorOffset(g, value)); }
void order(int value) { say(curandSetGeneratorOrdering(g, curandOrdering_t(value))); }
void dimensions(unsigned value) { say(curandSetQuasiRandomGeneratorDimensions(g, value)); }
void seeds() { say(curandGenerateSeeds(g)); }

// Captures a draw, and replays it three times. Of the last two it may tell only whether they gave new numbers.
void replayed(size_t n, bool hashes_all = false, cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
  curandSetStream(g, stream);
  cudaGraphExec_t graph = capture(
      stream, [&] { say(curandGenerateUniform(g, to<float>(), n)); }, mode);
  for (int i = 0; i < 3 && graph != nullptr; ++i) {
    const std::vector<float> before = download<float>(buffer, n);
    cudaGraphLaunch(graph, stream);
    i == 0 || hashes_all ? say_hash(n) : say(download<float>(buffer, n) != before);
  }
}

#define ASK(type, ...)                                                       \
  ask(format("%d: ", type) + #__VA_ARGS__, [&] {                             \
    if (!succeeds(curandCreateGenerator(&g, curandRngType_t(type)))) return; \
    __VA_ARGS__;                                                             \
    say(curandDestroyGenerator(g));                                          \
  })

// Legacy ordering is quicker to seed on the host, for MRG32k3a above all.
#define ASK_SOON(type, ...) ASK(type, type == MRG ? order(103) : void(), __VA_ARGS__)

void of_each_generator(int type) {
  ASK(type, bits(5), bits(10001), long_bits(7), uniform(90001), uniform64(5003), bits(0), long_bits(0), bits(3),
      normal(10), normal(9000), normal64(9000), log_normal(500), log_normal64(500), uniform(4100));
  ASK_SOON(type, seed(0x123456789abcdef), offset(12345), uniform(300), offset(1ull << 40), uniform(9));
  ASK_SOON(type, uniform(3), normal(4), normal(7), normal64(7), log_normal(7), log_normal64(7), uniform(3));
  ASK_SOON(type, poisson(999, 0.5), poisson(999, 30), poisson(999, 700), poisson(999, 3000), uniform(5));
  ASK_SOON(type, dimensions(3), uniform(300), uniform(301), normal(30), poisson(30, 4), dimensions(2), uniform(8));
  ASK_SOON(type, seeds(), uniform(10), seeds(), uniform(10));
  ASK(type, order(100), order(101), order(102), order(104), order(201), order(5), order(103), uniform(70000));
  if (type != MTGP) ASK_SOON(type, uniform(100), seed(7), uniform(100), seed(7), offset(0), uniform(100));
}

void graphs() {
  for (const int type : {XORWOW, SOBOL}) ASK(type, uniform(4096), replayed(8192, true), uniform(8));
  for (const int type : {XORWOW, MRG, PHILOX, SOBOL}) {
    ASK_SOON(type, seeds(), replayed(10));
    ASK_SOON(type, replayed(10, false, cudaStreamCaptureModeRelaxed), uniform(10));
    ASK_SOON(type, uniform(10), offset(0), replayed(10), uniform(10));
  }
  ASK(MTGP, replayed(65536));
  ASK(MTGP, uniform(10), seed(5), replayed(10));
  ASK(XORWOW, uniform(10), order(101), replayed(10));
  ASK(PHILOX, uniform(10), curandSetStream(g, stream), capture(stream, seeds));
  ASK(XORWOW, replayed(10));
}

// The table that a kernel's curand_discrete reads.
void distribution(double lambda) {
  curandDiscreteDistribution_t handle;
  if (!succeeds(curandCreatePoissonDistribution(lambda, &handle))) return;
  const auto head = download<curandDiscreteDistribution_st>(handle, 1)[0];
  std::printf(" %d %.17g %.17g", head.method, head.mean, head.stddev);
  if (head.method == CURAND_M2) {
    const auto range = download<curandDistributionM2Shift_st>(head.M2, 1)[0];
    const auto columns = download<curandHistogramM2_st>(range.histogram, 1)[0];
    say(range.shift), say(range.length), say_hash(range.length, columns.K);
    const std::vector<double> limits = download<double>(columns.V, range.length);
    std::printf(" %.7f", std::accumulate(limits.begin(), limits.end(), 0.0));
  }
  say(curandDestroyDistribution(handle));
}

int main(int count, char** arguments) {
  start_asking(count, arguments);
  cudaMalloc(&buffer, 1 << 20);
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  for (const int type : {XORWOW, MRG, MTGP, PHILOX, SOBOL, SCRAMBLED, SOBOL64, SCRAMBLED64}) of_each_generator(type);
  for (const int type : {100, 200, 7}) ASK(type, uniform(10));
  ASK(XORWOW, order(102), uniform(9000), order(100), uniform(9000));
  ASK(PHILOX, order(104), uniform(70000));
  ASK(MT, seed(3), offset(1), order(100), order(102), order(103), order(104), dimensions(2), long_bits(2));
  ASK(SOBOL, dimensions(0), dimensions(20001), dimensions(20000), uniform(20000));
  ASK(XORWOW, poisson(4, 0), poisson(4, -1), poisson(4, 400000), poisson(4, 400001), poisson(0, -1));
  ASK(XORWOW, normal(4, 0), normal(4, -1), normal(0), normal(1));
  ASK(XORWOW, say(curandCreateGenerator(nullptr, XORWOW)), say(curandGenerate(g, nullptr, 0)));
  ASK(XORWOW, say(curandGenerate(nullptr, to<unsigned>(), 4)), say(curandDestroyGenerator(nullptr)));
  for (const int type : {MTGP, PHILOX, SOBOL}) ASK(type, say(curandGenerateNormal(g, to<float>() + 1, 8, 0, 1)));
  for (const double lambda : {0.0, 0.02, 2.0, 7.25, 64.0, 800.0, 1999.5, 2000.0, 400000.0, 400001.0})
    ask(format("distribution %g", lambda), [&] { distribution(lambda); });
  ask("no distribution",
      [] { say(curandCreatePoissonDistribution(4, nullptr)), say(curandDestroyDistribution(nullptr)); });
  // A failure in a capture would also fail the library's next call.
  graphs();
}
