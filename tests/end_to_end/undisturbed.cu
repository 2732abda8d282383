// Correct programs that a checker could disturb. Each must print the same under every command, and have no finding.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <functional>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <thread>
#include <vector>

template <class T = int>
T* pinned(size_t count) {
  T* cells = nullptr;
  cudaMallocHost(&cells, count * sizeof(T));
  return cells;
}

template <class T = int>
T* on_device(size_t count, int byte = 1) {
  T* cells = nullptr;
  cudaMalloc(&cells, count * sizeof(T));
  cudaMemset(cells, byte, count * sizeof(T));
  cudaDeviceSynchronize();
  return cells;
}

cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, flags);
  return stream;
}

void copy(void* to, const void* from, size_t bytes, cudaStream_t stream = nullptr) {
  cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
}

__global__ void fill(int* cells, int count, int value) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) cells[i] = value;
}

// The finished half of a buffer goes to a file while the other half, which shares a page with it, is in flight.
void double_buffer() {
  const int count = 10000, chunks = 4;
  int *host = pinned(2 * count), *device = on_device(2 * count);
  cudaEvent_t done[2];
  for (cudaEvent_t& event : done) cudaEventCreate(&event);
  FILE* file = tmpfile();
  for (int chunk = 0; chunk <= chunks; ++chunk) {
    const int now = chunk % 2, before = 1 - now;
    if (chunk < chunks) {
      fill<<<1, 256>>>(device + now * count, count, chunk);
      copy(host + now * count, device + now * count, count * 4);
      cudaEventRecord(done[now]);
    }
    if (chunk == 0) continue;
    cudaEventSynchronize(done[before]);
    fwrite(host + before * count, 4, count, file);
  }
  printf("%ld\n", ftell(file));
}

// A file is read into one half while the other is uploaded, from memory that the program has locked.
void read_beside_upload() {
  char *host = pinned<char>(10000), *device = on_device<char>(10000);
  mlock(host, 10000);
  memset(host, 7, 10000);
  copy(device, host, 5000);
  printf("%zd\n", read(open("/dev/zero", O_RDONLY), host + 5000, 5000));
  printf("%zd\n", write(fileno(tmpfile()), host, 10000));
}

void own_handlers() {
  int *host = pinned(64), *device = on_device(32);
  copy(host, device, 128);
  for (const int number : {SIGSEGV, SIGBUS, SIGTRAP}) printf("%d\n", signal(number, [](int) { _exit(70); }) == SIG_DFL);
  static_cast<volatile int*>(host)[32] = 5;
  cudaDeviceSynchronize();
  printf("%x %d\n", host[0], host[32]);
}

void blocked_signals() {
  int *host = pinned(64), *device = on_device(32);
  copy(host, device, 128);
  std::thread([&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    std::iota(host + 32, host + 64, 0);
  }).join();
  printf("%d\n", host[63]);
}

void forks() {
  int *host = pinned(4096), *device = on_device(2048);
  host[3000] = 9;
  copy(host, device, 8192);
  if (fork() == 0) _exit(host[3000]);
  int status = 0;
  wait(&status);
  printf("%d\n", WEXITSTATUS(status));
}

// The library reads whole vectors, past the end of the string and into bytes that are in flight.
void string_beside_copy() {
  char *host = pinned<char>(256), *device = on_device<char>(128);
  strcpy(host, "label");
  copy(host + 8, device, 128);
  puts(host);
}

__global__ void signal_and_wait(volatile int* flags) {
  flags[0] = 1;
  while (flags[1] == 0) {
  }
}

__global__ void publish(int* data, int* flag) {
  *data = 42;
  __threadfence_system();
  *flag = 1;
}

__global__ void wait_with_fences(int* flag) {
  while (*flag == 0) __threadfence_system();
}

// A kernel's flag tells the host that what came before it in the stream is done.
void flags() {
  int *host = pinned(1024), *device = on_device(1024), *shared = pinned(4);
  volatile int* flags = shared;
  flags[0] = flags[1] = flags[2] = flags[3] = 0;
  copy(host, device, 4096);
  signal_and_wait<<<1, 1>>>(flags);
  while (flags[0] == 0) {
  }
  printf("%x\n", host[5]);
  flags[1] = 1;
  publish<<<1, 1>>>(host, shared + 2);
  while (flags[2] == 0) {
  }
  printf("%d\n", host[0]);
}

// The host's store is seen by a plain load, as a fence comes before each.
void fenced_wait() {
  int* flag = pinned(1);
  *flag = 0;
  wait_with_fences<<<1, 1>>>(flag);
  *static_cast<volatile int*>(flag) = 1;
  printf("%d\n", cudaDeviceSynchronize());
}

// Host functions fill and empty one buffer between its copies.
void callbacks() {
  static int* const host = pinned(1024);
  static std::atomic<int> total = 0, rounds = 0;
  int* device = on_device(1024);
  const cudaStream_t stream = new_stream();
  for (int round = 0; round < 20; ++round) {
    cudaLaunchHostFunc(
        stream, [](void*) { std::iota(host, host + 1024, rounds.load()); }, nullptr);
    copy(device, host, 4096, stream);
    fill<<<1, 32, 0, stream>>>(device, 10, round);
    copy(host, device, 4096, stream);
    cudaLaunchHostFunc(
        stream, [](void*) { total += host[0] + host[1023], ++rounds; }, nullptr);
  }
  while (rounds != 20) std::this_thread::yield();
  printf("%d %d\n", total.load(), host[0]);
}

// Each slice of the copy lands beside padding that the host is using.
void slices() {
  const size_t width = 100, pitch = 128, height = 8, depth = 300;
  char *host = pinned<char>(pitch * height * depth), *device = on_device<char>(pitch * height * depth);
  cudaMemcpy3DParms parameters{};
  parameters.srcPtr = make_cudaPitchedPtr(device, pitch, width, height);
  parameters.dstPtr = make_cudaPitchedPtr(host, pitch, width, height);
  parameters.extent = make_cudaExtent(width, height, depth);
  parameters.kind = cudaMemcpyDefault;
  cudaMemcpy3DAsync(&parameters);
  for (size_t line = 0; line < height * depth; ++line) host[line * pitch + width] = 3;
  cudaDeviceSynchronize();
  printf("%d\n", std::accumulate(host, host + pitch * height * depth, 0));
}

// Threads work on slots of random sizes, which lie side by side in one allocation. Each slot has a stream, and is
// waited for in one of several ways before the host uses it.
void random_slots(unsigned seed, char* host, char* device, size_t bytes, size_t* digest) {
  struct Slot {
    size_t at, size;
    cudaStream_t stream;
    cudaEvent_t event;
    bool is_read = false, is_written = false;
  };
  std::mt19937 random(seed);
  std::vector<Slot> slots;
  for (size_t at = 0; at < bytes; at += slots.back().size) {
    slots.push_back({at, std::min<size_t>(bytes - at, 4 + 4 * (random() % (4 << random() % 11))), new_stream()});
    cudaEventCreate(&slots.back().event);
  }
  const auto wait_for = [&](Slot& slot) {
    cudaEventRecord(slot.event, slot.stream);
    switch (random() % 4) {
      case 0: cudaStreamSynchronize(slot.stream); break;
      case 1: cudaEventSynchronize(slot.event); break;
      case 2:
        while (cudaEventQuery(slot.event) != cudaSuccess) std::this_thread::yield();
        break;
      default:
        while (cudaStreamQuery(slot.stream) != cudaSuccess) std::this_thread::yield();
    }
    slot.is_read = slot.is_written = false;
  };
  FILE* file = tmpfile();
  for (int step = 0; step < 600; ++step) {
    Slot& slot = slots[random() % slots.size()];
    char* own = host + slot.at;
    const unsigned action = random() % 7, value = random() % 100;
    if (action >= 3 && (slot.is_written || (action >= 5 && slot.is_read))) wait_for(slot);
    switch (action) {
      case 0: copy(device + slot.at, own, slot.size, slot.stream), slot.is_read = true; break;
      case 1: copy(own, device + slot.at, slot.size, slot.stream), slot.is_written = true; break;
      case 2: fill<<<1, 64, 0, slot.stream>>>((int*)own, slot.size / 4, value), slot.is_written = true; break;
      case 3: *digest = std::accumulate(own, own + slot.size, *digest * 31); break;
      case 4: *digest += pwrite(fileno(file), own, slot.size, 0); break;
      case 5: memset(own, value, slot.size); break;
      default: *digest += pread(fileno(file), own, slot.size, 0);
    }
  }
}

void threads() {
  constexpr size_t kThreads = 3, kBytes = 50000;
  char *host = pinned<char>(kThreads * kBytes), *device = on_device<char>(kThreads * kBytes);
  memset(host, 2, kThreads * kBytes);
  size_t digests[kThreads] = {};
  std::vector<std::thread> workers;
  for (size_t i = 0; i < kThreads; ++i)
    workers.emplace_back(random_slots, i + 1, host + i * kBytes, device + i * kBytes, kBytes, digests + i);
  for (std::thread& worker : workers) worker.join();
  for (const size_t digest : digests) printf("%zx\n", digest);
}

// More streams than can exist at once, none of which is waited for.
void stream_per_task() {
  const int tasks = 9000;
  int *cells = on_device(tasks, 0), made = 0;
  for (cudaStream_t stream; made < tasks && cudaStreamCreate(&stream) == cudaSuccess; ++made) {
    cudaMemsetAsync(cells + made, 1, 1, stream);
    cudaStreamDestroy(stream);
  }
  std::vector<int> host(tasks);
  cudaMemcpy(host.data(), cells, tasks * 4, cudaMemcpyDeviceToHost);
  printf("%d %d\n", made, std::accumulate(host.begin(), host.end(), 0));
}

// What is free, what a pool holds, how allocations are aligned, and when they are refused.
void totals() {
  cudaMemPoolProps properties{.allocType = cudaMemAllocationTypePinned, .location = {cudaMemLocationTypeDevice, 0}};
  properties.maxSize = 64 << 20;
  cudaMemPool_t pool;
  cudaMemPoolCreate(&pool, &properties);
  std::mt19937 random(1);
  std::vector<std::function<void()>> frees;
  size_t available = 0, total = 0;
  for (int step = 0; step < 300; ++step) {
    const size_t size = 1 + random() % (size_t{1} << random() % 26);
    void* pointer = nullptr;
    if (random() % 3 == 0 && !frees.empty()) {
      std::swap(frees[random() % frees.size()], frees.back());
      frees.back()();
      frees.pop_back();
    } else if (random() % 2 == 0) {
      cudaMalloc(&pointer, size);
      printf("%zu ", reinterpret_cast<size_t>(pointer) % (size > 1 << 20 ? 2 << 20 : 512));
      frees.push_back([=] { cudaFree(pointer); });
    } else if (cudaMallocFromPoolAsync(&pointer, size, pool, nullptr) == cudaSuccess) {
      frees.push_back([=] { cudaFreeAsync(pointer, nullptr); });
    }
    cudaDeviceSynchronize();
    size_t reserved = 0;
    cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &reserved);
    cudaMemGetInfo(&available, &total);
    printf("%d %zu %zu\n", cudaGetLastError(), reserved, available);
  }
  void *all, *more;
  printf("%d\n", cudaMalloc(&all, available));
  printf("%d\n", cudaMalloc(&more, 2 << 20));
}

// The lowest descriptor that is free, and the memory's own mapping, are as the program left them.
void descriptors() {
  int *host = pinned(64), *device = on_device(32);
  const int before = dup(0);
  close(before);
  copy(host, device, 128);
  host[32] = 1;
  copy(host, device, 128);
  printf("%d\n", dup(0) == before);
}

int main(int, char** argv) {
#define NAMED(scenario) \
  { #scenario, scenario }
  const std::map<std::string, void (*)()> scenarios{NAMED(double_buffer), NAMED(read_beside_upload),
                                                    NAMED(own_handlers),  NAMED(blocked_signals),
                                                    NAMED(forks),         NAMED(string_beside_copy),
                                                    NAMED(flags),         NAMED(fenced_wait),
                                                    NAMED(callbacks),     NAMED(slices),
                                                    NAMED(threads),       NAMED(stream_per_task),
                                                    NAMED(totals),        NAMED(descriptors)};
  scenarios.at(argv[1])();
  fill<<<1, 1>>>(nullptr, 0, 0);
  return cudaDeviceSynchronize();
}
