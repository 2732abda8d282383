// Asks questions that change a context for good, each set in a process of its own.
#pragma once
#include <sys/wait.h>
#include <unistd.h>

#include "probe.h"

// The caller must not have used CUDA.
template <class Questions>
void apart(const char* title, Questions questions) {
  std::printf("-- %s\n", title);
  const pid_t child = fork();
  if (child == 0) {
    MUST(cudaFree(nullptr));
    questions();
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (status != 0) VALUE(status);
}
