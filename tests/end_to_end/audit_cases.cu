// Programs whose only launch fails on a T4, each in its own way, and a kernel that must not be taken for one.
#if defined(TRAP)
__global__ void kernel(int* data) {
#if __CUDA_ARCH__ < 800
  __trap();
#endif
  *data = 1;
}
#elif defined(GUARDED_TRAP)
__global__ void kernel(int* data) {
  if (threadIdx.x > 7) return;
#if __CUDA_ARCH__ < 800
  __trap();
#endif
  data[threadIdx.x] = 1;
}
#elif defined(LATER_INSTRUCTION)
__global__ void kernel(int* data) { asm("redux.sync.add.s32 %0, %0, 0xffffffff;" : "+r"(*data)); }
#elif defined(TOO_MUCH_SHARED)
__global__ void kernel(int* data) {
  __shared__ int tile[20000];
  tile[threadIdx.x] = *data;
  __syncthreads();
  *data = tile[*data & 31];
}
#else
__global__ void kernel(int* data) { *data = 1; }

__global__ void checks_its_argument(int count) {
  if (count < 0) __trap();
}

__global__ void serves_until_told(volatile int* mailbox) {
  while (true) {
    if (mailbox[0] < 0) __trap();
    mailbox[1] = mailbox[0];
  }
}
#endif

int main() {
  int* data = nullptr;
  cudaMalloc(&data, 128);
  kernel<<<1, 32>>>(data);
  return cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess;
}
