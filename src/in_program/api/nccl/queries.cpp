// What NCCL tells of itself and of a communicator, and its calls for memory.
#include "in_program/api/nccl/communicator.h"

namespace wg::api::nccl {
namespace {

// The newest release whose calls are known here. Programs that were built with an older one accept it.
constexpr int kVersion = NCCL_VERSION(2, 32, 3);

void get_version(int* version) { result(version) = kVersion; }

void get_count(ncclComm_t handle, int* count) {
  result(count) = static_cast<int>(ready_communicator(handle)->team->size());
}
void get_rank(ncclComm_t handle, int* rank) { result(rank) = static_cast<int>(ready_communicator(handle)->team->rank); }
void get_device(ncclComm_t handle, int* device) {
  result(device) = static_cast<int>(communicator_at(handle)->device->ordinal);
}

void get_state(ncclComm_t handle, ncclResult_t* state) {
  const std::shared_ptr<Communicator> communicator = communicator_at(handle);
  result(state) =
      communicator->forming != nullptr && !have_formed({communicator}) ? ncclInProgress : communicator->status;
  const Team* team = communicator->team.get();
  if (team != nullptr && team->has_lost_rank && !team->is_aborted) *state = ncclRemoteError;
}

// The start of ncclCommProperties_t, of NCCL 2.29. The rest says what the device API can do, and none of that is here.
struct Properties {
  size_t size;
  unsigned magic, version;
  int rank, ranks, device, nvml_device;
};

void get_properties(ncclComm_t handle, Properties* properties) {
  const std::shared_ptr<Communicator> communicator = ready_communicator(handle);
  const Properties given = result(properties);
  check_argument(given.magic == 0xcafe'beef && given.size >= sizeof given, "the properties were not initialised");
  std::memset(properties, 0, given.size);
  *properties = {given.size,
                 given.magic,
                 given.version,
                 static_cast<int>(communicator->team->rank),
                 static_cast<int>(communicator->team->size()),
                 static_cast<int>(communicator->device->ordinal),
                 static_cast<int>(communicator->device->card.slot)};
}

void allocate(void** pointer, size_t bytes) { WG_BODY(cudaMalloc)(pointer, bytes); }
void release(void* pointer) { WG_BODY(cudaFree)(pointer); }

// Registering a buffer only saves NCCL a copy.
void register_buffer(ncclComm_t handle, void* buffer, size_t /*bytes*/, void** registration) {
  communicator_at(handle);
  result(registration) = buffer;
}
void deregister(ncclComm_t handle, void* /*registration*/) { communicator_at(handle); }

// A null window is NCCL's answer on a machine that has no symmetric memory.
void register_window(ncclComm_t handle, void* /*buffer*/, size_t /*bytes*/, ncclWindow_t* window, int /*flags*/) {
  communicator_at(handle);
  result(window) = nullptr;
}

// Programs and their logs match on these words, which are NCCL's.
const char* words_for(ncclResult_t status) {
  switch (status) {
    case ncclSuccess: return "no error";
    case ncclUnhandledCudaError: return "unhandled cuda error (run with NCCL_DEBUG=INFO for details)";
    case ncclSystemError: return "unhandled system error (run with NCCL_DEBUG=INFO for details)";
    case ncclInternalError: return "internal error - please report this issue to the NCCL developers";
    case ncclInvalidArgument: return "invalid argument (run with NCCL_DEBUG=WARN for details)";
    case ncclInvalidUsage: return "invalid usage (run with NCCL_DEBUG=WARN for details)";
    case ncclRemoteError: return "remote process exited or there was a network error";
    case ncclInProgress: return "NCCL operation in progress";
    default: return "unknown result code";
  }
}

}  // namespace

WG_LIBRARY(ncclGetVersion, get_version);
WG_LIBRARY(ncclCommCount, get_count);
WG_LIBRARY(ncclCommUserRank, get_rank);
WG_LIBRARY(ncclCommCuDevice, get_device);
WG_LIBRARY(ncclCommGetAsyncError, get_state);
WG_LIBRARY_AS(ncclResult_t (*)(ncclComm_t, Properties*), ncclCommQueryProperties, get_properties);
WG_LIBRARY(ncclMemAlloc, allocate);
WG_LIBRARY(ncclMemFree, release);
WG_LIBRARY(ncclCommRegister, register_buffer);
WG_LIBRARY(ncclCommDeregister, deregister);
WG_LIBRARY(ncclCommWindowRegister, register_window);
WG_LIBRARY(ncclCommWindowDeregister, deregister);
WG_PLAIN(const char*, ncclGetErrorString, ncclResult_t status) { return words_for(status); }
WG_PLAIN(const char*, ncclGetLastError, ncclComm_t /*handle*/) { return last_error(); }

}  // namespace wg::api::nccl
