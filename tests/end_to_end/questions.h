// For programs that put questions to one of NVIDIA's libraries, and print a line for each.
// With a number for an argument, one skips that many. So a recording can go on after a question that the card crashes
// on.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

inline int questions_to_skip = 0;

inline void start_asking(int count, char** arguments) {
  questions_to_skip = count > 1 ? std::atoi(arguments[1]) : 0;
  std::setvbuf(stdout, nullptr, _IONBF, 0);
}

inline void say(long long number) { std::printf(" %lld", number); }

template <class Question>
void ask(const std::string& name, Question question) {
  if (questions_to_skip-- > 0) return;
  std::printf("%s ->", name.c_str());
  question();
  if (const cudaError_t error = cudaDeviceSynchronize()) std::printf(" fault %d", error), std::exit(1);
  std::printf("\n");
}

template <class... Values>
std::string format(const char* pattern, Values... values) {
  char line[200];
  std::snprintf(line, sizeof line, pattern, values...);
  return line;
}

template <class T>
std::vector<T> download(const void* from, size_t count) {
  std::vector<T> values(count);
  cudaDeviceSynchronize();
  cudaMemcpy(values.data(), from, count * sizeof(T), cudaMemcpyDeviceToHost);
  return values;
}

// Prints the status of the capture, and gives null if it failed.
template <class Work>
cudaGraphExec_t capture(cudaStream_t stream, Work work, cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
  cudaStreamBeginCapture(stream, mode);
  work();
  const cudaError_t status = cudaStreamEndCapture(stream, &graph);
  say(status);
  if (status == cudaSuccess) cudaGraphInstantiate(&instance, graph, 0);
  cudaGetLastError();
  return instance;
}
