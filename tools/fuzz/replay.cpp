// Stands in for libFuzzer in an ordinary build: runs each file of a folder once.
#include <cstdio>

#include "fuzz/target.h"

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv);
extern "C" int LLVMFuzzerTestOneInput(const wg::u8* data, size_t size);
extern "C" size_t LLVMFuzzerMutate(wg::u8* /*data*/, size_t size, size_t /*room*/) { return size; }

int main(int argc, char** argv) {
  LLVMFuzzerInitialize(&argc, &argv);
  int replayed = 0;
  for (const char* folder : std::span(argv + 1, argv + argc)) {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      std::ignore = std::fprintf(stderr, "%s\n", entry.path().c_str());
      const wg::MappedFile file(entry.path().c_str());
      LLVMFuzzerTestOneInput(file.bytes().data(), file.bytes().size());
      ++replayed;
    }
  }
  return replayed > 0 ? 0 : 1;
}
