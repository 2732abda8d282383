// Programs for a host in trouble, and programs that never end. The argument names one.
#include <dirent.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

__global__ void square(int* cells) { cells[threadIdx.x] = threadIdx.x * threadIdx.x; }

// The first warp waits for a flag that nobody raises, and the others for that warp. Block 0 gets away.
__global__ void stuck(volatile int* flag) {
  if (blockIdx.x == 0) {
    if (threadIdx.x == 0) printf("last words\n");
    return;
  }
  // clang-format off
  while (threadIdx.x < 32 && *flag == 0) {}  // THE SPIN
  // clang-format on
  __syncthreads();  // THE BARRIER
  flag[1] = 1;
}

// The blocks of these three run in gangs.
__global__ void spin_between(unsigned first, unsigned end) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  while (first <= thread && thread < end) asm volatile("");
  __syncthreads();
}
__global__ void stray_from(unsigned first, int* nowhere) {
  if (blockIdx.x * blockDim.x + threadIdx.x >= first) *nowhere = 1;
}

__global__ void stray_in_shared(unsigned stray, int* cells) {
  __shared__ int own[64];
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  own[(threadIdx.x + (thread == stray ? 640 : 0)) & 1023] = 1;
  __syncthreads();
  *cells = own[threadIdx.x];
}

int* zeroed(size_t bytes) {
  int* cells = nullptr;
  cudaMalloc(&cells, bytes);
  cudaMemset(cells, 0, bytes);
  return cells;
}

int threads_of_the_device() {
  int count = 0;
  DIR* tasks = opendir("/proc/self/task");
  while (const dirent* task = readdir(tasks)) count += task->d_name[0] != '.';
  closedir(tasks);
  return count - 1;
}

int main(int /*argc*/, char** argv) {
  const auto is = [&](const char* name) { return std::strcmp(argv[1], name) == 0; };
  int* cells = zeroed(is("large") ? 96 << 20 : 128);
  if (is("stuck") || is("killed")) stuck<<<4, 128>>>(cells);
  if (is("gang_spins")) spin_between<<<11, 64>>>(5 * 64 + 32, 7 * 64);
  if (is("gang_strays")) stray_from<<<11, 64>>>(9 * 64 + 37, nullptr);
  if (is("gang_strays_in_shared")) stray_in_shared<<<11, 64>>>(64 + 37, cells);
  if (is("killed")) {
    usleep(200000);
    raise(SIGKILL);
  }
  square<<<1, is("overrun") ? 33 : 32>>>(cells);
  int result = 0;
  cudaMemcpy(&result, cells + 7, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(cells);
  std::printf("%s %d\n", cudaGetErrorName(cudaGetLastError()), is("threads") ? threads_of_the_device() : result);
}
