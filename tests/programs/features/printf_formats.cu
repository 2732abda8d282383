// Device printf: conversions, flags, widths and return values, from one thread and from several lanes of one warp.
#include "case.h"

__constant__ char constant_text[] = "from constant memory";

__global__ void formats(int n, double x, const char* global_text, int* returned) {
  printf("signed %d %i %5d|%-5d|%05d %+d % d %.4d\n", -n, n, n, n, -n, n, n, n);
  printf("unsigned %u %o %#o %x %#X %08x\n", -n, n, n, n, n * 1000, n);
  printf("sizes %hd %hu %ld %lu %lld %llx\n", short(-n), static_cast<unsigned short>(-n), -(long(n) << 33),
         static_cast<unsigned long>(-n), -(1ll << 62), 0xfedcba9876543210ull + n);
  printf("fixed %f %.0f %#.0f %10.3f|%-10.2f|%+.12f %f\n", x, x, x, x, x, x, float(x));
  printf("exponent %e %.2E %g %G %#g %a %A\n", x, x * 1e200, x * 1e-9, x * 1e20, 2.0, x, -x);
  printf("special %f %e %g %f\n", x / (n - 42), -x / (n - 42), -0.0, fabs(__longlong_as_double(0x7ff8ll << 48)));
  printf("text %c%3c|%s|%8s|%-8s|%.3s 100%%\n", 'a' + n % 26, 'z', "literal", "right", "left", "truncated");
  printf("spaces %s, %s\n", global_text, constant_text);
  printf("pointer %p\n", reinterpret_cast<void*>(size_t(n) << 20));
  printf("star %*d|\n", 6, n);
  returned[0] = printf("no_arguments\n");
  returned[1] = printf("mixed %c %f %d %lld %s\n", 'q', 1.5f, n, 7ll, "end");
  printf("no_newline ");
  printf("%d\n", n);
}

// The __syncwarp calls order the statements; within one statement the lanes of a converged warp print in order.
__global__ void lanes() {
  const int lane = threadIdx.x;
  printf("all_lanes %2d %.2f\n", lane, lane / 8.0f);
  __syncwarp();
  if (lane % 5 == 2) printf("some_lanes %d %s\n", lane, lane % 2 ? "odd" : "even");
  __syncwarp();
  for (int turn = 3; turn >= 0; --turn) {
    if (lane == turn * 3) printf("in_turn %d\n", lane);
    __syncwarp();
  }
}

int main() {
  const char text[] = "from global memory";
  Buffer<char> global_text(std::vector<char>(text, text + sizeof text));
  Buffer<int> returned(2);
  formats<<<1, 1>>>(42, 1234.56789, global_text, returned);
  CHECK(cudaDeviceSynchronize());
  std::printf("returned %d %d\n", returned.read()[0], returned.read()[1]);
  lanes<<<1, 12>>>();
  CHECK(cudaDeviceSynchronize());
}
