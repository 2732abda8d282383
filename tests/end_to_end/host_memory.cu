// In each scenario the host uses memory that is in flight, unless a second argument has it wait first. The lines of the
// work and of the host's access end in the scenario's name, and so does the call by which the access must be noticed.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <thread>

constexpr size_t kBytes = 4 << 20;
constexpr auto kAny = cudaMemcpyDefault;
bool fixed = false;
char *host, *device;
char sink[kBytes];

void wait_if_fixed() {
  if (fixed) cudaDeviceSynchronize();
}

void whole_page() {
  cudaMemcpyAsync(host, device, 8192, kAny);  // whole_page: work
  wait_if_fixed();
  sink[0] = host[5000];     // whole_page: reads
  cudaDeviceSynchronize();  // whole_page: call
}

void second_copy() {
  cudaMemcpyAsync(host, device, 8192, kAny);
  cudaMemcpyAsync(host + 8192, device, 8192, kAny);  // second_copy: work
  wait_if_fixed();
  sink[0] = host[8192];     // second_copy: reads
  cudaDeviceSynchronize();  // second_copy: call
}

void through_memcpy() {
  volatile size_t bytes = 8192;
  cudaMemcpyAsync(host, device, bytes, kAny);  // through_memcpy: work
  wait_if_fixed();
  memcpy(sink, host, bytes);  // through_memcpy: reads
  cudaDeviceSynchronize();    // through_memcpy: call
}

void shared_page() {
  cudaMemcpyAsync(host + 128, device, 128, kAny);  // shared_page: work
  wait_if_fixed();
  sink[0] = host[200];  // shared_page: reads
  cudaDeviceSynchronize();
}

void after_its_neighbour() {
  cudaMemcpyAsync(host + 128, device, 128, kAny);  // after_its_neighbour: work
  wait_if_fixed();
  for (int i = 0; i < 256; ++i) sink[i] = host[i];  // after_its_neighbour: reads
  cudaDeviceSynchronize();
}

void source() {
  cudaMemcpyAsync(device, host + 128, 128, kAny);  // source: work
  wait_if_fixed();
  host[200] = 9;            // source: writes
  cudaDeviceSynchronize();  // source: call
}

void far_into_source() {
  cudaMemcpyAsync(device, host, kBytes, kAny);  // far_into_source: work
  wait_if_fixed();
  host[kBytes - 9] = 9;
  cudaDeviceSynchronize();  // far_into_source: call
}

void destination() {
  cudaMemcpyAsync(host + 128, device, 128, kAny);  // destination: work
  wait_if_fixed();
  host[200] = 9;            // destination: writes
  cudaDeviceSynchronize();  // destination: call
}

void system_call() {
  cudaMemcpyAsync(host, device, 65536, kAny);  // system_call: work
  wait_if_fixed();
  if (write(fileno(tmpfile()), host, 65536) != 65536) abort();
  cudaDeviceSynchronize();  // system_call: call
}

void other_thread() {
  cudaMemcpyAsync(host, device, 8192, kAny);  // other_thread: work
  wait_if_fixed();
  std::thread([] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    sink[0] = host[0];
  }).join();
  cudaDeviceSynchronize();  // other_thread: call
}

void at_exit() {
  cudaMemcpyAsync(host, device, 8192, kAny);  // at_exit: work
  wait_if_fixed();
  exit(host[0] - 1);  // at_exit: reads
}

__global__ void fence_last(char* bytes) {
  bytes[threadIdx.x] = 3;
  __threadfence_system();
}

void fence_without_flag() {
  fence_last<<<1, 32>>>(host);  // fence_without_flag: work
  wait_if_fixed();
  host[0] = 9;              // fence_without_flag: writes
  cudaDeviceSynchronize();  // fence_without_flag: call
}

void destroyed_stream() {
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaMemcpyAsync(host, device, 8192, kAny, stream);  // destroyed_stream: work
  cudaStreamDestroy(stream);
  cudaStreamCreate(&stream);
  wait_if_fixed();
  sink[0] = host[0];        // destroyed_stream: reads
  cudaDeviceSynchronize();  // destroyed_stream: call
}

// Forbids a system call whose third argument is this.
void forbid(unsigned call, unsigned third) {
  sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
                         BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, third, 0, 1),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog filter{std::size(rules), rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) abort();
}

int main(int argc, char** argv) {
  fixed = argc > 2;
  if (getenv("WITHOUT_PERF") != nullptr) forbid(SYS_perf_event_open, -1);  // As Docker does by default.
  if (getenv("WITHOUT_PAGE_MAP") != nullptr) forbid(SYS_pread64, 4096);
  cudaMallocHost(&host, kBytes);
  cudaMalloc(&device, kBytes);
  cudaMemset(device, 1, kBytes);
  fence_last<<<1, 1>>>(device + 9);
  cudaDeviceSynchronize();
#define NAMED(scenario) \
  { #scenario, scenario }
  const std::map<std::string, void (*)()> scenarios{
      NAMED(whole_page),          NAMED(second_copy),  NAMED(through_memcpy),  NAMED(shared_page),
      NAMED(after_its_neighbour), NAMED(source),       NAMED(far_into_source), NAMED(destination),
      NAMED(system_call),         NAMED(other_thread), NAMED(at_exit),         NAMED(fence_without_flag),
      NAMED(destroyed_stream)};
  scenarios.at(argv[1])();
}
