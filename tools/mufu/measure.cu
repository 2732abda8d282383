// Measures the special function unit. It runs the same on a card and under warpglass.
//
//   measure digests STRIDE [FUNCTION...]   a digest of every STRIDE-th input of each binade (1 covers all 2^32)
//   measure dump FUNCTION BINADE           the 2^23 results of one binade, as raw words
//
// A binade is the top nine bits of the input: its sign and exponent.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

enum Function { kRcp, kRsq, kSqrt, kEx2, kLg2, kSin, kCos, kTanh, kRcp64h, kRsq64h, kFunctions };
const char* const kNames[] = {"rcp", "rsq", "sqrt", "ex2", "lg2", "sin", "cos", "tanh", "rcp64h", "rsq64h"};
constexpr uint32_t kBinades = 512, kBinadeSize = 1U << 23;

// With .ftz, ptxas adds nothing around the instruction but the multiplication by 1/(2 pi) for sine and cosine.
template <Function function>
__device__ uint32_t evaluate(uint32_t input) {
  float x = __uint_as_float(input);
  double wide = __hiloint2double(input, 0);
  if (function == kRcp) asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  if (function == kRsq) asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  if (function == kSqrt) asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  if (function == kEx2) asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  if (function == kLg2) asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
  if (function == kSin) asm("sin.approx.ftz.f32 %0, %0;" : "+f"(x));
  if (function == kCos) asm("cos.approx.ftz.f32 %0, %0;" : "+f"(x));
  if (function == kTanh) asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  if (function == kRcp64h) asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(wide));
  if (function == kRsq64h) asm("rsqrt.approx.ftz.f64 %0, %0;" : "+d"(wide));
  return function >= kRcp64h ? __double2hiint(wide) : __float_as_uint(x);
}

// The mix is one-to-one in the result, so a single wrong result always changes the sum.
template <Function function>
__global__ void digest(uint32_t stride, unsigned long long* sums) {
  unsigned long long sum = 0;
  for (uint32_t mantissa = threadIdx.x * stride; mantissa < kBinadeSize; mantissa += blockDim.x * stride) {
    const uint32_t input = blockIdx.x * kBinadeSize + mantissa;
    sum += static_cast<unsigned long long>(evaluate<function>(input)) * (input * 0x9e3779b9U | 1U);
  }
  atomicAdd(&sums[blockIdx.x], sum);
}

template <Function function>
__global__ void dump(uint32_t binade, uint32_t* results) {
  const uint32_t mantissa = blockIdx.x * blockDim.x + threadIdx.x;
  results[mantissa] = evaluate<function>(binade * kBinadeSize + mantissa);
}

template <class T, class Launch>
std::vector<T> collect(size_t count, Launch launch) {
  std::vector<T> host(count);
  T* device = nullptr;
  cudaMalloc(&device, count * sizeof(T));
  cudaMemset(device, 0, count * sizeof(T));
  launch(device);
  cudaMemcpy(host.data(), device, count * sizeof(T), cudaMemcpyDeviceToHost);
  cudaFree(device);
  if (const cudaError_t status = cudaGetLastError(); status != cudaSuccess) {
    std::fprintf(stderr, "%s\n", cudaGetErrorName(status));
    std::exit(1);
  }
  return host;
}

template <Function function = kRcp>
void measure(const std::vector<std::string>& arguments) {
  if constexpr (function < kFunctions) {
    if (arguments[0] == "dump" && arguments[1] == kNames[function]) {
      const auto results = collect<uint32_t>(kBinadeSize, [&](uint32_t* device) {
        dump<function><<<kBinadeSize / 256, 256>>>(std::stoi(arguments.at(2)), device);
      });
      std::fwrite(results.data(), sizeof results[0], results.size(), stdout);
    }
    bool wanted = arguments.size() == 2;
    for (const std::string& argument : arguments) wanted = wanted || argument == kNames[function];
    if (arguments[0] == "digests" && wanted) {
      const auto sums = collect<unsigned long long>(kBinades, [&](unsigned long long* device) {
        digest<function><<<kBinades, 256>>>(std::stoi(arguments[1]), device);
      });
      // Eight binades to a line keep the record short and still place a fault.
      for (uint32_t first = 0; first < kBinades; first += 8) {
        unsigned long long line = 0;
        for (uint32_t i = 0; i < 8; ++i) line = line * 0x100000001b3ULL + sums[first + i];
        std::printf("%s %u %016llx\n", kNames[function], first, line);
      }
    }
    measure<Function(function + 1)>(arguments);
  }
}

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fputs("usage: measure digests STRIDE [FUNCTION...] | measure dump FUNCTION BINADE\n", stderr);
    return 2;
  }
  measure({argv + 1, argv + argc});
}
