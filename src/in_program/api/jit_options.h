// The options that a program gives the driver's compiler and linker, and the logs that it gets back.
#pragma once

#include <cuda.h>

#include "machine/driver/library.h"

namespace wg::api {

class JitOptions {
 public:
  // The values must outlive this, as results go back into them. Throws Error.
  JitOptions(unsigned count, const CUjit_option* options, void** values);

  // Runs `work`, and writes what `jit` then holds to the program's logs, whether or not it fails.
  template <class Work>
  void logging(const driver::Jit& jit, Work work) const {
    try {
      work();
    } catch (...) {
      write_logs(jit);
      throw;
    }
    write_logs(jit);
  }

  std::vector<std::string> for_ptxas;
  u32 target_sm = 0;  // 0 for that of the context.

 private:
  struct Log {
    char* buffer = nullptr;
    void** size = nullptr;  // The buffer's at first, and then the text's.
    size_t capacity = 0;

    void write(std::string_view words) const;
  };

  void write_logs(const driver::Jit& jit) const;

  Log remarks_, errors_;
};

}  // namespace wg::api
