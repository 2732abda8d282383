// Recursion, function pointers and virtual calls whose targets differ among the lanes of a warp.
#include <new>

#include "case.h"

__device__ unsigned paths(unsigned x, unsigned y, unsigned salt) {
  if (x == 0 || y == 0) return salt;
  return paths(x - 1, y, salt + 1) * 3 ^ paths(x, y - 1, salt * 5);
}

__device__ __noinline__ double descend_odd(unsigned n, double x);
__device__ __noinline__ double descend_even(unsigned n, double x) { return n ? descend_odd(n - 1, x * 1.1) - x : x; }
__device__ __noinline__ double descend_odd(unsigned n, double x) { return n ? descend_even(n - 1, x + 0.3) * x : -x; }

__global__ void recursion(unsigned* tree, double* mutual) {
  const unsigned t = threadIdx.x;
  tree[t] = paths(t % 5, t / 5 % 5, t);
  mutual[t] = descend_even(t % 13, t * 0.01);
}

using Operation = unsigned (*)(unsigned, unsigned);
__device__ unsigned mix(unsigned a, unsigned b) { return a * 33 ^ b; }
__device__ unsigned quotient(unsigned a, unsigned b) { return a / (b % 99 + 1); }
__device__ unsigned gcd(unsigned a, unsigned b) { return b ? gcd(b, a % b) : a; }
__device__ Operation operations[3] = {mix, quotient, gcd};

__global__ void through_pointers(Operation last, unsigned* out) {
  unsigned x = threadIdx.x * 2654435761u;
  for (int i = 0; i < 5; ++i) x += operations[(x >> 7) % 3](x, threadIdx.x + i);
  out[threadIdx.x] = last(x, 12);
}

struct Shape {
  __device__ virtual float area() const = 0;
  __device__ virtual float3 summary(float scale) const { return {area(), area() * scale, 0}; }
};
struct Disc : Shape {
  float radius;
  __device__ explicit Disc(float r) : radius(r) {}
  __device__ float area() const override { return 3.14159265f * radius * radius; }
};
struct Box : Shape {
  float width, height;
  __device__ Box(float w, float h) : width(w), height(h) {}
  __device__ float area() const override { return width * height; }
  __device__ float3 summary(float scale) const override { return {area(), width / scale, height}; }
};

// The objects are built by one kernel and called by another.
__global__ void build(double4_16a* storage, Shape** shapes) {
  const int t = threadIdx.x;
  if (t % 3)
    shapes[t] = new (&storage[t]) Disc(t * 0.37f);
  else
    shapes[t] = new (&storage[t]) Box(t * 0.11f, 7.7f);
}

__global__ void measure(Shape* const* shapes, float3* out) {
  out[threadIdx.x] = shapes[threadIdx.x * 7 % blockDim.x]->summary(1.7f);
}

int main() {
  constexpr int n = 75;
  CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  Buffer<unsigned> words(n);
  Buffer<double> doubles(n);
  recursion<<<1, n>>>(words, doubles);
  digest("tree_recursion", words);
  digest("mutual_recursion", doubles);

  Operation last;
  CHECK(cudaMemcpyFromSymbol(&last, operations, sizeof last, sizeof last));
  through_pointers<<<1, n>>>(last, words);
  digest("function_pointers", words);

  Buffer<double4_16a> storage(n);
  Buffer<Shape*> shapes(n);
  Buffer<float3> summaries(n);
  build<<<1, n>>>(storage, shapes);
  measure<<<1, n>>>(shapes, summaries);
  digest("virtual_calls", summaries);
}
