// Connected components of a binary image by lock-free union-find, with areas and bounding boxes.
#include "case.h"

constexpr int kWidth = 96, kHeight = 80, kPixels = kWidth * kHeight;

struct Region {
  int area, left, right, bottom;
};

__device__ int find(const volatile int* parents, int node) {
  for (int parent = parents[node]; parent != node; parent = parents[node]) node = parent;
  return node;
}

// The smaller index always becomes the root, so the labels do not depend on the order of the unions.
__device__ void unite(int* parents, int a, int b) {
  while (true) {
    a = find(parents, a);
    b = find(parents, b);
    if (a == b || atomicCAS(&parents[max(a, b)], max(a, b), min(a, b)) == max(a, b)) return;
  }
}

__global__ void join_neighbours(const unsigned char* image, int* parents) {
  const int x = threadIdx.x, y = blockIdx.x, pixel = y * kWidth + x;
  if (!image[pixel]) return;
  if (x > 0 && image[pixel - 1]) unite(parents, pixel, pixel - 1);
  if (y > 0 && image[pixel - kWidth]) unite(parents, pixel, pixel - kWidth);
}

__global__ void measure(const unsigned char* image, const int* parents, int* labels, Region* regions) {
  const int x = threadIdx.x, y = blockIdx.x, pixel = y * kWidth + x;
  const int label = labels[pixel] = image[pixel] ? find(parents, pixel) : -1;
  if (label < 0) return;
  atomicAdd(&regions[label].area, 1);
  atomicMin(&regions[label].left, x);
  atomicMax(&regions[label].right, x);
  atomicMax(&regions[label].bottom, y);
}

int main() {
  Rng rng(20);
  Buffer<unsigned char> image(generate<unsigned char>(kPixels, [&](size_t) { return rng.below(100) < 57; }));
  Buffer<int> parents(generate<int>(kPixels, [](size_t i) { return i; })), labels(kPixels);
  Buffer<Region> regions(std::vector<Region>(kPixels, {0, kWidth, 0, 0}));
  join_neighbours<<<kHeight, kWidth>>>(image, parents);
  measure<<<kHeight, kWidth>>>(image, parents, labels, regions);
  digest("labels", labels);
  digest("regions", regions);
}
