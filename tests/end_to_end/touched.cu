// A host that touches device memory, as an MPI that is not CUDA-aware does. The argument chooses how.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

int main(int, char** arguments) {
  const std::string how = arguments[1];
  char copy[64], *device;
  cudaMalloc(&device, 1000);  // allocated
  if (how == "handled") {
    static char small_stack[16384];
    const stack_t stack{small_stack, 0, sizeof small_stack};
    sigaltstack(&stack, nullptr);
    struct sigaction action {
    }, before{};
    action.sa_handler = [](int) { _exit(70); };
    action.sa_flags = SA_ONSTACK;
    sigaction(SIGSEGV, &action, &before);
    if (before.sa_handler != SIG_DFL) return 3;
  }
  if (how == "sent") raise(SIGSEGV);
  if (how == "null") device = nullptr;
  if (how == "read") memcpy(copy, device + 40, strlen(arguments[0]) % 8 + 1);  // read
  device[24] = copy[0];                                                        // write
}
