// Programs for `compare`: results SCENARIO WAY. Each prints a checksum of all that its host has read.
// Way 0 is the plain one. Ways 1 to 9 get the same results otherwise, and ways from 10 on have one mistake.
#include <cublas_v2.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

constexpr int kCount = 64, kHalf = kCount / 2;
constexpr size_t kBytes = kCount * sizeof(float);
constexpr cudaMemcpyKind kAny = cudaMemcpyDefault;

__global__ void fill(float* p, float v) { p[threadIdx.x] = v + threadIdx.x; }
__global__ void negate(float* p) { p[threadIdx.x] = -1; }
__global__ void twice(const float* in, float* out) { out[threadIdx.x] = 2 * in[threadIdx.x]; }
__global__ void fill_twice(float* p, float v) { p[threadIdx.x] = 2 * (v + threadIdx.x); }
__global__ void both(const float* in, float* up, float* down) {
  up[threadIdx.x] = in[threadIdx.x] + 1;
  down[threadIdx.x] = in[threadIdx.x] - 1;
}
__global__ void odd_only(float* p, bool writes_zeros) {
  if (threadIdx.x % 2 == 1 || writes_zeros) p[threadIdx.x] = threadIdx.x % 2;
}
__global__ void say(int v) { printf("thread %d says %d\n", threadIdx.x, v); }
__global__ void say_all(int v, int step) {
  for (int i = 0; i < 4; ++i) printf("thread %d says %d\n", step > 0 ? i : 3 - i, v);
}
__global__ void point(float** table, float* first, float* second) {
  table[threadIdx.x] = (threadIdx.x % 2 == 0 ? first : second) + threadIdx.x;
}
__global__ void follow(float** table, float* out) { out[threadIdx.x] = *table[threadIdx.x]; }
__global__ void move(const int4* in, int4* out) { out[threadIdx.x] = in[threadIdx.x]; }
__global__ void count(int* out, int v) { out[threadIdx.x] = v; }
__global__ void signal(float* p, float v, volatile int* flag) {
  for (int i = 0; i < kCount; ++i) p[i] = v;
  __threadfence_system();
  *flag = 1;
}
__global__ void gather(int* slots, int* next) { slots[atomicAdd(next, 1)] = blockIdx.x; }
__global__ void add_up(const int* slots, float* out) {
  int sum = 0;
  for (int i = 0; i < 8; ++i) sum += slots[i];
  *out = sum;
}
struct Scored {
  float score;
  int index;
};
__global__ void score(Scored* out, float v, int shift) {
  const volatile Scored own{v * threadIdx.x, static_cast<int>(threadIdx.x) + shift};
  volatile Scored& place = out[threadIdx.x];
  place.score = own.score + v;
  place.index = own.index + shift;
}

__device__ float variable[kCount];
__managed__ float managed_variable[kCount];
__global__ void fill_variable(float v) { variable[threadIdx.x] = v; }
__global__ void fill_managed_variable(float v) { managed_variable[threadIdx.x] = v; }

int way;
double checksum;
float host[4 * kCount];

void read(const float* values, int count = kCount) {
  for (int i = 0; i < count; ++i) checksum = 1.001 * checksum + values[i];
}

void fetch(const float* from) {
  cudaMemcpy(host, from, kBytes, kAny);
  read(host);
}

void wait_and_read(const float* values) {
  cudaDeviceSynchronize();
  read(values);
}

template <class T = float>
T* on_device(size_t bytes = kBytes) {
  T* memory = nullptr;
  cudaMalloc(&memory, bytes);
  cudaMemset(memory, 0, bytes);
  return memory;
}

float* managed(size_t bytes = kBytes) {
  float* memory = nullptr;
  cudaMallocManaged(&memory, bytes);
  memset(memory, 0, bytes);
  return memory;
}

float* pinned() {
  float* memory = nullptr;
  cudaMallocHost(&memory, kBytes);
  memset(memory, 0, kBytes);
  return memory;
}

float* registered() {
  auto* memory = static_cast<float*>(aligned_alloc(4096, 4096));
  memset(memory, 0, 4096);
  cudaHostRegister(memory, 4096, cudaHostRegisterMapped);
  return memory;
}

void launches() {
  float *x = on_device(), *y = on_device(), *z = on_device();
  if (way == 0) fill<<<1, kCount>>>(y, 1), twice<<<1, kCount>>>(y, x);
  if (way == 1) fill_twice<<<1, kCount>>>(x, 1);
  if (way == 2) fill<<<1, kCount>>>(z, 9), fill<<<1, kCount>>>(x, 1), twice<<<1, kCount>>>(x, x);
  if (way == 3) fill_twice<<<1, kHalf>>>(x, 1), fill_twice<<<1, kHalf>>>(x + kHalf, 1 + kHalf);
  if (way == 4) fill_twice<<<1, kCount>>>(y, 1), cudaMemcpy(x, y, kBytes, kAny);
  if (way == 10) fill<<<1, kCount>>>(y, 1), twice<<<1, kCount>>>(y, y);
  if (way == 11) fill_twice<<<1, kCount>>>(y, 1), cudaMemcpy(x, y, kCount, kAny);
  if (way == 12) fill<<<1, kCount>>>(y, 1), twice<<<1, kCount>>>(y, x), cudaMemset(x, 0, 4);
  fetch(x);
}

void offset() {
  float* x = on_device();
  for (int chunk = 0; chunk < 2; ++chunk) fill<<<1, kHalf>>>(x + (way == 10 ? 0 : kHalf * chunk), 100 * chunk);
  fetch(x);
}

void order() {
  float* x = on_device();
  if (way == 10) negate<<<1, kHalf>>>(x);
  fill<<<1, kHalf>>>(x, 1);
  if (way != 10) negate<<<1, kHalf>>>(x);
  fetch(x);
}

void two_outputs() {
  float *x = on_device(), *y = on_device(), *z = on_device(), *first = host, *second = host + 2 * kCount;
  fill<<<1, kCount>>>(z, 5);
  both<<<1, kCount>>>(z, way == 10 ? y : x, way == 10 ? x : y);
  if (way == 11) std::swap(x, y);
  if (way == 1) cudaMemcpy(second, y, kBytes, kAny);
  cudaMemcpy(first, x, kBytes, kAny);
  if (way != 1 && way != 12) cudaMemcpy(second, y, kBytes, kAny);
  read(host, 4 * kCount);
}

void copies() {
  float *x = on_device(), *to = way == 4 ? pinned() : way == 5 ? managed() : way == 6 ? registered() : host;
  fill<<<1, kCount>>>(x, 1);
  const auto copy = [&](int to_half, int from_half) {
    cudaMemcpy(to + kHalf * to_half, x + kHalf * from_half, kBytes / 2, kAny);
  };
  if (way == 0 || (way >= 4 && way <= 6)) cudaMemcpyAsync(to, x, kBytes, kAny);
  if (way == 1) copy(0, 0), copy(1, 1);
  if (way == 2) copy(1, 1), copy(0, 0);
  if (way == 3) cudaMemcpy2D(to, 32, x, 32, 32, 8, kAny);
  for (int tile = 0; tile < 2 && way == 7; ++tile) cudaMemcpy2D(to + 4 * tile, 32, x + 4 * tile, 32, 16, 8, kAny);
  for (int round = 0; round < 3 && way == 8; ++round) cudaMemcpy(to, x, kBytes, kAny);
  if (way == 9) {
    cudaMemcpy3DParms box{.srcPtr = {x, 32, 32, 2}, .dstPtr = {to, 32, 32, 2}, .extent = {32, 2, 4}, .kind = kAny};
    cudaMemcpy3D(&box);
  }
  if (way == 10) cudaMemcpy(to, x, kCount, kAny);
  if (way == 11) copy(0, 0), copy(0, 1);
  if (way == 12) copy(1, 0), copy(0, 1);
  if (way == 13) copy(0, 0), copy(1, 0);
  if (way == 14) cudaMemcpy2D(to, 64, x, 32, 32, 8, kAny);
  if (way == 15) cudaMemcpy(to, x, 1 << 20, cudaMemcpyDeviceToHost);
  wait_and_read(to);
}

void rounds() {
  float* x = on_device();
  for (const int value : {1, way == 10 ? 2 : 1, 2}) fill<<<1, kCount>>>(x, value), fetch(x);
}

void symbols() {
  fill_variable<<<1, kCount>>>(3);
  if (way == 10) cudaMemcpyToSymbol(variable, host, 4);
  cudaMemcpyFromSymbol(host, variable, kBytes);
  read(host);
}

void managed_symbols() {
  fill_managed_variable<<<1, kCount>>>(way == 10 ? 4 : 3);
  float* x = on_device();
  fill<<<1, kCount>>>(x, 1);
  fetch(x);
  read(managed_variable);
}

void arrays() {
  float* x = on_device();
  cudaArray_t array = nullptr;
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaMallocArray(&array, &format, 8, 8);
  fill<<<1, kCount>>>(x, 1);
  cudaMemcpy2DToArray(array, 0, 0, x, 32, 32, 8, kAny);
  if (way == 10) cudaMemcpy2DToArray(array, 0, 1, x, 32, 32, 1, kAny);
  way == 1 ? cudaMemcpy(host, x, kBytes, kAny) : cudaMemcpy2DFromArray(host, 32, array, 0, 0, 32, 8, kAny);
  read(host);
}

void graphs() {
  float *x = on_device(), *to = pinned();
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  if (way != 1) cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  fill<<<1, kCount, 0, stream>>>(x, 1);
  if (way == 10) cudaMemsetAsync(x, 0, 8, stream);
  cudaMemcpyAsync(to, x, way == 11 ? kBytes - 4 : kBytes, kAny, stream);
  if (way != 1) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t instance = nullptr;
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&instance, graph);
    cudaGraphLaunch(instance, stream);
  }
  wait_and_read(to);
}

template <float* (*kAllocate)()>
void in_place() {
  float *x = kAllocate(), *other = kAllocate();
  if (way == 1) fill<<<1, kCount>>>(x, 1), twice<<<1, kCount>>>(x, x);
  if (way == 2) fill_twice<<<1, kHalf>>>(x, 1), cudaDeviceSynchronize();
  if (way == 2) fill_twice<<<1, kHalf>>>(x + kHalf, 1 + kHalf);
  if (way != 1 && way != 2) fill_twice<<<1, kCount>>>(way == 10 ? other : x, 1);
  if (way == 11) cudaMemset(x + 5, 0, 4);
  if (way == 12) cudaMemcpy(x, host, 4, kAny);
  wait_and_read(x);
}

float* managed_array() { return managed(); }

// The host waits for each launch, and does not always read.
void steps() {
  float* x = managed();
  if (way == 1) fill<<<1, kCount>>>(x, 7), cudaDeviceSynchronize();
  if (way == 2) fill<<<1, kCount>>>(managed(), 7), cudaDeviceSynchronize();
  fill<<<1, kCount>>>(x, way == 10 ? 2 : 1);
  wait_and_read(x);
  negate<<<1, kCount>>>(x);
  wait_and_read(x);
}

void sparse() {
  float* x = managed();
  if (way == 10) x[2] = 5;
  odd_only<<<1, kCount>>>(x, way == 0);
  wait_and_read(x);
}

// The host ends as soon as it sees the flag.
void polls() {
  float* x = pinned();
  auto* flag = reinterpret_cast<volatile int*>(pinned());
  signal<<<1, 1>>>(x, way == 10 ? 2 : 1, flag);
  while (*flag == 0) usleep(100);
  read(x);
}

void stand_in() {
  float* x = on_device();
  cublasHandle_t handle = nullptr;
  cublasCreate(&handle);
  fill<<<1, kCount>>>(x, 1);
  const float alpha = way == 10 ? 3 : way == 11 ? 2.0000002F : 2;
  way == 1 ? twice<<<1, kCount>>>(x, x) : void(cublasSscal(handle, kCount, &alpha, x, 1));
  fetch(x);
}

void returned() {
  float *x = on_device(), sum = 0;
  cublasHandle_t handle = nullptr;
  cublasCreate(&handle);
  fill<<<1, kCount>>>(x, 1);
  cublasSdot(handle, way == 10 ? kHalf : kCount, x, 1, x, 1, &sum);
  read(&sum, 1);
}

void prints() {
  way == 1 || way == 12 ? say_all<<<1, 1>>>(41, way == 1 ? 1 : -1) : say<<<1, 4>>>(way == 10 ? 42 : 41);
  if (way != 11) cudaDeviceSynchronize();
}

void pointers() {
  if (way == 1) on_device(3 << 20);
  if (way == 2 || way == 12) on_device();
  float *x = on_device(), *y = on_device(), *out = on_device(2 * kBytes);
  if (way == 3) std::swap(x, y);
  fill<<<1, kCount>>>(x, 1), fill<<<1, kCount>>>(y, 1000);
  auto** table = on_device<float*>(8 * sizeof(float*));
  point<<<1, 8>>>(table, x, y);
  follow<<<1, 8>>>(table, out);
  if (way >= 10) point<<<1, 8>>>(table, x, way == 11 ? y + 1 : x);
  fetch(out);
  float* fetched[8];
  cudaMemcpy(fetched, table, sizeof fetched, kAny);
  for (int i = 0; i < 8; ++i) checksum += fetched[i] != (i % 2 == 0 ? x : y) + i;
}

void streams() {
  float *x = on_device(), *to = pinned();
  const int chunks = way == 1 ? 1 : way == 2 ? 2 : 4, each = kCount / chunks;
  for (int chunk = 0; chunk < chunks; ++chunk) {
    cudaStream_t stream = nullptr;
    cudaStreamCreate(&stream);
    fill<<<1, each, 0, stream>>>(x + each * chunk, each * chunk);
    cudaMemcpyAsync(to + (way == 10 ? 0 : each * chunk), x + each * chunk, kBytes / chunks, kAny, stream);
  }
  wait_and_read(to);
}

// The threads run in another order in each way.
void threads() {
  std::vector<std::thread> workers;
  static float results[3][2 * kCount];
  on_device();
  for (int own = 0; own < 3; ++own) {
    workers.emplace_back([own] {
      usleep(20'000 * (way == 1 ? 2 - own : own));
      float* x = on_device();
      fill<<<1, kCount>>>(x, way == 10 && own == 1 ? 7 : way == 11 ? 2 - own : own);
      cudaMemcpy(results[own], x, kBytes, kAny);
    });
  }
  for (std::thread& worker : workers) worker.join();
  for (const float* result : results) read(result);
}

void processes() {
  for (int own = 0; own < 2; ++own) {
    if (fork() != 0) continue;
    usleep(200'000 * (way == 1 ? 1 - own : own));
    float* x = on_device();
    fill<<<1, kCount>>>(x, own);
    if (way == 10 && own == 1) cudaMemset(x, 0, 4);
    fetch(x);
    exit(static_cast<int>(checksum) % 251);
  }
  for (int status = 0; wait(&status) > 0;) checksum += status;
}

// The scratch is filled in the order in which blocks arrive.
void racing_scratch() {
  int *slots = on_device<int>(), *next = on_device<int>();
  float* out = on_device();
  gather<<<8, 1>>>(slots, next);
  add_up<<<1, 1>>>(slots, out);
  fetch(out);
}

// One fetch of floats that were only moved, and of integers. Way 10 is a rounding away, and the others are far off.
void mixed() {
  float *x = on_device(), *all = on_device();
  fill<<<1, kHalf>>>(x, way == 10 ? 100.00001F : way == 11 ? 101 : 100);
  move<<<1, kHalf / 4>>>(reinterpret_cast<int4*>(x), reinterpret_cast<int4*>(all));
  count<<<1, kHalf>>>(reinterpret_cast<int*>(all + kHalf), way == 12 ? 6 : 5);
  fetch(all);
}

void structures() {
  auto* out = on_device<Scored>();
  score<<<1, kHalf>>>(out, way == 10 ? 1.0000001F : 1, way == 11 ? 1 : 0);
  fetch(reinterpret_cast<float*>(out));
}

// Both ways end alike, but the second has a launch refused.
void refused() {
  float *x = on_device(), *y = on_device();
  fill<<<1, kCount>>>(x, 1);
  fill<<<1, way == 0 ? kCount : 2000>>>(y, 1);
  fetch(x);
}

void unfetched() {
  float *x = on_device(), *y = on_device();
  fill<<<1, kCount>>>(y, way);
  negate<<<1, kCount>>>(x);
  fetch(x);
}

// The second kernel faults after the fetch.
void faults() {
  float* x = on_device();
  fill<<<1, kCount>>>(x, 1);
  fetch(x);
  negate<<<1, 1>>>(way == 0 ? x : nullptr);
  cudaDeviceSynchronize();
}

int main(int, char** argv) {
#define SCENARIO(name) \
  { #name, name }
  const std::map<std::string, void (*)()> scenarios{SCENARIO(launches),
                                                    SCENARIO(offset),
                                                    SCENARIO(order),
                                                    SCENARIO(two_outputs),
                                                    SCENARIO(copies),
                                                    SCENARIO(rounds),
                                                    SCENARIO(symbols),
                                                    SCENARIO(managed_symbols),
                                                    SCENARIO(arrays),
                                                    SCENARIO(graphs),
                                                    SCENARIO(steps),
                                                    SCENARIO(sparse),
                                                    SCENARIO(polls),
                                                    SCENARIO(stand_in),
                                                    SCENARIO(returned),
                                                    SCENARIO(prints),
                                                    SCENARIO(pointers),
                                                    SCENARIO(streams),
                                                    SCENARIO(threads),
                                                    SCENARIO(processes),
                                                    SCENARIO(racing_scratch),
                                                    SCENARIO(mixed),
                                                    SCENARIO(structures),
                                                    SCENARIO(refused),
                                                    SCENARIO(unfetched),
                                                    SCENARIO(faults),
                                                    {"managed", in_place<managed_array>},
                                                    {"mapped", in_place<pinned>},
                                                    {"registered", in_place<registered>}};
  way = std::atoi(argv[2]);
  scenarios.at(argv[1])();
  std::printf("checksum %.17g\n", checksum);
}
