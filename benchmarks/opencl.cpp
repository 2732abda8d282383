// Six of kernels/textbook.cu's kernels in OpenCL C, at the same sizes. A compiler makes SIMD code of these, which marks
// what an interpreter is up against. Prints each one's name and least processor time in milliseconds.
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <random>
#include <vector>

namespace {

const char* source = R"(
#define KERNEL(name) kernel void name(global const float* a, global const float* b, global float* out, int n)
KERNEL(saxpy) { out[get_global_id(0)] = 1.7f * a[get_global_id(0)] + b[get_global_id(0)]; }
KERNEL(mandelbrot) {
  const int pixel = get_global_id(0);
  const float c_re = 3.0f * (pixel % n) / n - 2.0f, c_im = 3.0f * (pixel / n) / n - 1.5f;
  float re = 0, im = 0;
  int steps = 0;
  for (; steps < 500 && re * re + im * im <= 4.0f; ++steps) {
    const float next = re * re - im * im + c_re;
    im = 2.0f * re * im + c_im;
    re = next;
  }
  out[pixel] = steps;
}
KERNEL(stencil) {
  const int x = get_group_id(0) % (n / 256) * 256 + get_local_id(0), y = get_group_id(0) / (n / 256);
  global const float* p = a + y * n + x;
  const bool edge = x == 0 || y == 0 || x == n - 1 || y == n - 1;
  out[get_global_id(0)] = edge ? *p : 0.2f * (p[0] + p[-1] + p[1] + p[-n] + p[n]);
}
KERNEL(nbody) {
  const float3 own = vload3(get_global_id(0), a);
  float sum = 0;
  for (int other = 0; other < n; ++other) {
    const float dx = a[3 * other] - own.x, dy = a[3 * other + 1] - own.y, dz = a[3 * other + 2] - own.z;
    sum += rsqrt(dx * dx + dy * dy + dz * dz + 0.01f);
  }
  out[get_global_id(0)] = sum;
}
KERNEL(hash) {
  uint x = get_global_id(0);
  for (int round = 0; round < 32; ++round) x = ((x ^ (x >> 15)) * 0x2c1b3c6du) + ((x << 7) | (x >> 25));
  out[get_global_id(0)] = x >> 8;
}
KERNEL(gather) { out[get_global_id(0)] = a[(uint)get_global_id(0) * 2654435761u >> 7 & n]; }
)";

void check(cl_int status, const char* step) {
  if (status == CL_SUCCESS) return;
  std::fprintf(stderr, "OpenCL cannot %s: error %d\n", step, status);
  std::exit(1);
}

struct Case {
  const char* name;
  size_t threads;
  cl_int argument;
};

}  // namespace

int main() {
  constexpr int kCount = 1 << 22;
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  cl_int status = CL_SUCCESS;
  check(clGetPlatformIDs(1, &platform, nullptr), "find a platform");
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr), "find a processor");
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
  check(status, "make a context");
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  check(clBuildProgram(program, 1, &device, "", nullptr, nullptr), "compile");

  std::mt19937 random(1);
  std::vector<float> values(kCount);
  for (float& value : values) value = std::uniform_real_distribution<float>()(random);
  std::vector<cl_mem> buffers(3);
  for (cl_mem& buffer : buffers)
    buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, kCount * sizeof(float), values.data(), nullptr);

  for (const Case& one : {Case{"saxpy", kCount, 0}, Case{"mandelbrot", 1 << 18, 512}, Case{"stencil", kCount, 2048},
                          Case{"nbody", 4096, 4096}, Case{"hash", 1 << 20, 0}, Case{"gather", kCount, kCount - 1}}) {
    cl_kernel kernel = clCreateKernel(program, one.name, nullptr);
    for (cl_uint i = 0; i < 3; ++i) check(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]), "pass a buffer");
    check(clSetKernelArg(kernel, 3, sizeof one.argument, &one.argument), "pass a number");
    const size_t block = 256;
    double least = 1e9;
    for (int run = 0; run < 4; ++run) {  // The first one compiles.
      const std::clock_t start = std::clock();
      check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &one.threads, &block, 0, nullptr, nullptr), "launch");
      check(clFinish(queue), "finish");
      least = std::min(least, 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    }
    std::printf("%s %.3f\n", one.name, least);
  }
}
