// What NCCL's entry points share: its statuses, and the objects behind its handles.
#pragma once

#include "in_program/api/libraries/entry.h"
#include "in_program/api/simulator.h"
#include "in_program/collectives/exchange.h"
#include "in_program/collectives/forming.h"
// NCCL's header would bring in these, which have C++ forms of the API's functions, or need CCCL.
// NOLINTBEGIN(bugprone-reserved-identifier)
#define __CUDA_RUNTIME_H__
#define __CUDA_FP8_H__
// NOLINTEND(bugprone-reserved-identifier)
#include <nccl.h>

namespace wg::api::libraries {

template <>
inline constexpr Dialect kDialect<ncclResult_t>{.name = "NCCL",
                                                .invalid_value = ncclInvalidArgument,
                                                .not_supported = ncclInvalidUsage,
                                                .not_initialised = ncclUnhandledCudaError,
                                                .out_of_memory = ncclUnhandledCudaError,
                                                .not_while_capturing = ncclUnhandledCudaError,
                                                .failed = ncclUnhandledCudaError};

}  // namespace wg::api::libraries

namespace wg::api::nccl {

using namespace libraries;
using collectives::Team;

// Everything here needs the driver's lock.
struct Communicator {
  // A sum for which this rank scales its input.
  struct ScaledSum {
    ncclDataType_t type;
    std::vector<u8> factor;
    u64 factor_address = 0;
  };

  Device* device = nullptr;
  bool is_blocking = true;
  std::unique_ptr<collectives::Forming> forming;  // Until it has ended.
  std::shared_ptr<Team> team;
  // Why it could not form, if so.
  ncclResult_t status = ncclSuccess;
  std::string problem;
  bool is_finalised = false, is_revoked = false;

  // As in NCCL, its calls run in the order in which they were queued, whatever their streams.
  std::shared_ptr<driver::Sequence> sequence = std::make_shared<driver::Sequence>();
  std::map<int, ScaledSum> scaled_sums;  // By the program's number for each.
  u64 shrinkings = 0;
};

// It starts at the first use.
collectives::Proxy& proxy();

Handles<Communicator>& communicators();
// These refuse the call if there is none. The second also waits until it has formed.
std::shared_ptr<Communicator> communicator_at(ncclComm_t handle);
std::shared_ptr<Communicator> ready_communicator(ncclComm_t handle);

// Lets every communicator that is forming go on. Returns whether these have ended.
bool have_formed(const std::vector<std::shared_ptr<Communicator>>& wanted);
// Refuses the call if one of them could not form.
void wait_until_formed(const std::vector<std::shared_ptr<Communicator>>& wanted);
// A thread of ours lets them go on until all have ended. Other ranks wait for that, and the program need not poll.
void form_in_background();
// Takes the team of its `forming`, or that which is given.
void adopt(Communicator& communicator, std::shared_ptr<Team> team);

// The call, with this thread's stack.
std::shared_ptr<const collectives::Caller> caller_of(const collectives::Call& call);

// As `refuse`, and ncclGetLastError then gives the cause. Within a group, it also spoils the group.
[[noreturn]] void fail(ncclResult_t status, const std::string& cause, std::string_view remedy = {});
inline void check_argument(bool holds, const std::string& cause) {
  if (!holds) fail(ncclInvalidArgument, cause);
}
const char* last_error();

template <class T>
T& result(T* pointer) {
  check_argument(pointer != nullptr, "a pointer to a result is null");
  return *pointer;
}

}  // namespace wg::api::nccl
