// flags: -lcuda
// What may be registered, with which flags, and what the device may then do with it.
#include <sys/mman.h>

#include "apart.h"

constexpr size_t kPage = 4096;

__global__ void copy_word(int* to, const int* from) { *to = *from; }
__global__ void add_one(int* cell) { atomicAdd(cell, 1); }

int* pages(int protection = PROT_READ | PROT_WRITE) {
  auto* made = (int*)mmap(nullptr, 4 * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  made[0] = 5;
  mprotect(made, 4 * kPage, protection);
  return made;
}

int* read_only() {
  int* made = pages();
  MUST(cudaHostRegister(made, kPage, cudaHostRegisterReadOnly));
  return made;
}

void show_flags(void* memory) {
  unsigned flags = 99, access = 99;
  MUST(cudaHostGetFlags(&flags, memory));
  MUST(cuPointerGetAttribute(&access, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, (CUdeviceptr)memory));
  std::printf(", flags %u, access %u", flags, access);
}

// `write` gets read-only memory and a word of the device's that holds 0xcdcdcdcd.
template <class Write>
void writing(const char* how, Write write) {
  apart(how, [&] {
    int* target = read_only();
    Buffer<int> source(1);
    SHOW(write(target, source.ptr));
    SHOW(cudaDeviceSynchronize());
    VALUE(target[0]);
  });
}

int main() {
  apart("flags", [] {
    for (int protection : {PROT_READ | PROT_WRITE, PROT_READ, PROT_NONE}) {
      for (unsigned flags : {0, 1, 2, 3, 8, 11, 16}) {
        int* memory = pages(protection);
        const cudaError_t status = cudaHostRegister(memory, kPage, flags);
        std::printf("protection %d, flags %u: %s", protection, flags, name_of(status));
        if (status == cudaSuccess) show_flags(memory);
        std::printf("\n");
      }
    }
    for (unsigned flags = 0; flags <= 8; ++flags) {
      void* memory = nullptr;
      const cudaError_t status = cudaHostAlloc(&memory, kPage, flags);
      std::printf("allocation with flags %u: %s", flags, name_of(status));
      if (status == cudaSuccess) show_flags(memory);
      std::printf("\n");
    }
    SHOW(cudaHostRegister(pages(), kPage, cudaHostRegisterIoMemory));
  });
  apart("ranges", [] {
    char *pinned = nullptr, *managed = nullptr, *device = nullptr, *plain = (char*)pages();
    MUST(cudaMallocHost(&pinned, kPage));
    MUST(cudaMallocManaged(&managed, kPage));
    MUST(cudaMalloc(&device, kPage));
    SHOW(cudaHostRegister(pinned, kPage, 0));
    SHOW(cudaHostRegister(managed, kPage, 0));
    SHOW(cudaHostRegister(device, kPage, 0));
    SHOW(cudaHostRegister(nullptr, kPage, 0));
    SHOW(cudaHostRegister(plain + 100, 100, 0));
    SHOW(cudaHostRegister(plain + 200, 100, 0));
    SHOW(cudaHostRegister(plain + 150, 10, 0));
    SHOW(cudaHostRegister(plain, kPage, 0));
    SHOW(cudaHostUnregister(plain + 101));
    SHOW(cudaHostUnregister(plain));
    SHOW(cudaHostUnregister(pinned));
    SHOW(cudaHostUnregister(device));
    SHOW(cudaHostUnregister(nullptr));
    SHOW(cudaFreeHost(plain + 100));
    SHOW(cudaFree(plain + 100));
    SHOW(cudaHostUnregister(plain + 100));
    SHOW(cudaHostUnregister(plain + 100));
    munmap(plain + 3 * kPage, kPage);
    SHOW(cudaHostRegister(plain + 2 * kPage, 2 * kPage, 0));
  });
  apart("reading what is read-only", [] {
    int* source = read_only();
    Buffer<int> target(2);
    copy_word<<<1, 1>>>(target, source);
    SHOW(cudaMemcpyAsync(target + 1, source, 4, cudaMemcpyDefault));
    VALUE(target.read()[0]), VALUE(target.read()[1]);
    MUST(cudaHostUnregister(source));
    MUST(cudaHostRegister(source, kPage, 0));
    add_one<<<1, 1>>>(source);
    SHOW(cudaDeviceSynchronize());
    VALUE(source[0]);
  });
  writing("a store", [](int* to, int* from) { return copy_word<<<1, 1>>>(to, from), cudaGetLastError(); });
  writing("an atomic", [](int* to, int*) { return add_one<<<1, 1>>>(to), cudaGetLastError(); });
  writing("a copy", [](int* to, int* from) { return cudaMemcpy(to, from, 4, cudaMemcpyDeviceToHost); });
  writing("a copy in a stream", [](int* to, int* from) { return cudaMemcpyAsync(to, from, 4, cudaMemcpyDefault); });
  writing("a copy on the host", [](int* to, int*) { return cudaMemcpy(to, to + 1, 4, cudaMemcpyHostToHost); });
  writing("a fill", [](int* to, int*) { return cudaMemset(to, 0, 4); });
}
