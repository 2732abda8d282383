// Work for `warpglass.watch`, which test_watch.py calls through ctypes. No function waits for its kernel.
__global__ void fill(int* out) { out[blockIdx.x * blockDim.x + threadIdx.x] = 1; }  // :overrun

__global__ void spin(const volatile int* flag) {
  while (*flag == 0) {  // :spin
  }
}

__global__ void stuck() { asm volatile("bar.sync %0, 64;" ::"r"(1 + threadIdx.x / 32)); }

int* kept[256];  // So that `check` finds no leak.

int* zeros(int count) {
  static int next = 0;
  int*& at = kept[next++ % 256];
  cudaMalloc(&at, count * sizeof(int));
  cudaMemset(at, 0, count * sizeof(int));
  return at;
}

extern "C" {

int synchronize() { return cudaDeviceSynchronize(); }
void correct(int blocks) { fill<<<blocks, 64>>>(zeros(blocks * 64)); }
void overrun() { fill<<<1, 64>>>(zeros(63)); }
void too_large() { fill<<<1, 2048>>>(zeros(2048)); }
void fault() { fill<<<1, 1>>>(nullptr); }
void hang() { spin<<<2, 32>>>(zeros(1)); }
void deadlock() { stuck<<<1, 64>>>(); }

void replay(int times) {
  int* out = zeros(64);
  cudaGraph_t graph;
  cudaGraphExec_t instance;
  cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
  fill<<<1, 64, 0, cudaStreamPerThread>>>(out);
  cudaStreamEndCapture(cudaStreamPerThread, &graph);
  cudaGraphInstantiate(&instance, graph);
  while (times-- > 0) cudaGraphLaunch(instance, cudaStreamPerThread);
}
}
