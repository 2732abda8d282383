#include "instruments/check/host/host_output.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>

namespace wg::check {
namespace {

// The replacements run on any thread, and in signal handlers, so they take no lock.
struct Output {
  struct Call {
    std::atomic<u64> buffer = 0, caller = 0;
  };

  std::array<Call, 32> ring{};
  std::atomic<u64> calls = 0, writes = 0;
};
constinit Output output;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

void note(const void* buffer, size_t bytes, const void* return_address) {
  if (bytes == 0) return;
  Output::Call& call = output.ring[output.calls++ % output.ring.size()];
  call.caller = address_of(return_address) - 1;
  call.buffer = address_of(buffer);
}

size_t note_fwrite(const void* buffer, size_t size, size_t count, FILE* file) {
  note(buffer, size * count, __builtin_return_address(0));
  return fwrite(buffer, size, count, file);
}

ssize_t note_write(int descriptor, const void* buffer, size_t bytes) {
  ++output.writes;
  note(buffer, bytes, __builtin_return_address(0));
  return write(descriptor, buffer, bytes);
}

ssize_t note_pwrite(int descriptor, const void* buffer, size_t bytes, off_t offset) {
  note(buffer, bytes, __builtin_return_address(0));
  return pwrite(descriptor, buffer, bytes, offset);
}

}  // namespace

bool follow_output(Pointers pointers) {
  const std::array redirections{Redirection{"fwrite", reinterpret_cast<u64>(&note_fwrite)},
                                Redirection{"write", reinterpret_cast<u64>(&note_write)},
                                Redirection{"pwrite", reinterpret_cast<u64>(&note_pwrite)}};
  return redirect_imports(redirections, pointers);
}

std::vector<Sample> take_output_calls() {
  std::vector<Sample> samples;
  for (Output::Call& call : output.ring) {
    if (call.buffer != 0) samples.push_back({call.buffer.exchange(0), {call.caller}});
  }
  return samples;
}

u64 writes_so_far() { return output.writes; }

}  // namespace wg::check
