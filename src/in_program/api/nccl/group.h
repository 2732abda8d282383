// The calls that a thread makes between ncclGroupStart and ncclGroupEnd. One that is made outside is a group of its
// own.
#pragma once

#include "in_program/api/nccl/communicator.h"

namespace wg::api::nccl {

struct GroupedCall {
  std::shared_ptr<Communicator> communicator;
  collectives::Request request;
  cudaStream_t stream = nullptr;  // Never the null stream, whose meaning depends on the current device.
  std::shared_ptr<driver::Stream> queue;
  cudaEvent_t launched = nullptr;  // To be recorded with it.
};

// A communicator that is forming, and the program's handle to it. That becomes null if it forms no team.
struct Newcomer {
  std::shared_ptr<Communicator> communicator;
  ncclComm_t* handle = nullptr;
};

// Calls to the API take the default streams to be the current context's.
class InContext {
 public:
  explicit InContext(const driver::Context& context) {
    this_thread().contexts.push_back(static_cast<CUcontext>(context.handle));
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() { this_thread().contexts.pop_back(); }
};

void add_to_group(GroupedCall call);
void add_to_group(std::vector<Newcomer> newcomers);
// Within a group, the first error is also that of its end.
void spoil_group(ncclResult_t status);

}  // namespace wg::api::nccl
