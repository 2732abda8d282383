// The driver's log of errors. It stays empty: warpglass explains an error itself, on standard error.
#include <fstream>

#include "in_program/api/simulator.h"

namespace wg::api {
namespace {

Handles<cudaLogsCallback_t>& callbacks() {
  static auto* const all = new Handles<cudaLogsCallback_t>;
  return *all;
}

}  // namespace

WG_BOTH(cudaLogsRegisterCallback, cuLogsRegisterCallback, cudaLogsCallback_t callback, void* /*data*/,
        cudaLogsCallbackHandle* handle) {
  require(callback != nullptr);
  give(handle, callbacks().add<cudaLogsCallbackHandle>(std::make_shared<cudaLogsCallback_t>(callback)));
}

WG_BOTH(cudaLogsUnregisterCallback, cuLogsUnregisterCallback, cudaLogsCallbackHandle handle) {
  callbacks().remove(handle, cudaErrorInvalidValue);
}

WG_BOTH(cudaLogsCurrent, cuLogsCurrent, cudaLogIterator* place, unsigned flags) {
  require(flags == 0);
  out(place) = 0;
}

WG_BOTH(cudaLogsDumpToFile, cuLogsDumpToFile, cudaLogIterator* /*place*/, const char* path, unsigned flags) {
  require(path != nullptr && flags == 0);
  const std::ofstream file(path, std::ios::app);
  require(file.is_open());
}

WG_BOTH(cudaLogsDumpToMemory, cuLogsDumpToMemory, cudaLogIterator* /*place*/, char* buffer, size_t* size,
        unsigned flags) {
  require(flags == 0 && out(size) != 0);
  out(buffer) = '\0';
  *size = 0;
}

}  // namespace wg::api
