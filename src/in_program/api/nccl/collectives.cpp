// NCCL's collectives, sends and receives.
#include "in_program/api/nccl/group.h"

namespace wg::api::nccl {
namespace {

using collectives::Call;
using collectives::Element;
using collectives::Reduction;
using Kind = Call::Kind;

// NCCL 2.32 added a form of each collective that takes this. Only the event changes more than speed.
struct CollectiveConfig {
  size_t size;
  std::array<u8, 56> tuning;
  cudaEvent_t launch_completion_event;
};

struct Arguments {
  Kind kind;
  const void* input;
  void* output;
  size_t count;
  ncclDataType_t type;
  ncclRedOp_t reduction = ncclSum;
  int peer = 0;
};

Element element_of(ncclDataType_t type) {
  check_argument(static_cast<u32>(type) < ncclNumTypes, text("{} is no type of NCCL's", static_cast<int>(type)));
  return static_cast<Element>(type);
}

void choose_reduction(const Arguments& given, const Communicator& communicator, Call& call,
                      collectives::Request& request) {
  if (static_cast<u32>(given.reduction) < ncclNumOps) {
    call.reduction = static_cast<Reduction>(given.reduction);
    return;
  }
  const auto made = communicator.scaled_sums.find(given.reduction);
  check_argument(made != communicator.scaled_sums.end(), "the reduction is neither NCCL's nor this communicator's");
  check_argument(made->second.type == given.type, "the reduction was made for another type");
  call.reduction = Reduction::kScaledSum;
  request.factor = made->second.factor;
  request.factor_address = made->second.factor_address;
}

// The default streams are those of the communicator's device, which need not be the current one.
void choose_stream(GroupedCall& call, cudaStream_t stream) {
  driver::Context& context = simulator().context_on(*call.communicator->device);
  call.stream = stream != nullptr ? stream : cudaStreamLegacy;
  const InContext in_context(context);
  call.queue = simulator().stream(call.stream);
  if (call.queue->context().ordinal() == context.ordinal()) return;
  fail(ncclUnhandledCudaError, text("the stream is of device {}, and the communicator of device {}",
                                    call.queue->context().ordinal(), context.ordinal()));
}

void enqueue(const Arguments& given, ncclComm_t handle, cudaStream_t stream, const CollectiveConfig* config) {
  GroupedCall grouped{ready_communicator(handle)};
  const Communicator& communicator = *grouped.communicator;
  if (communicator.is_revoked) fail(ncclInvalidUsage, "the communicator has been revoked");
  const u32 ranks = communicator.team->size();
  check_argument(static_cast<u32>(given.peer) < ranks,
                 text("the root or peer is {}, and there are {} ranks", given.peer, ranks));
  check_argument(given.count <= low_mask(48), text("the count is {}", static_cast<i64>(given.count)));

  Call call{.kind = given.kind,
            .element = element_of(given.type),
            .peer = static_cast<u32>(given.peer),
            .count = given.count};
  grouped.request = {.team = communicator.team, .input = address_of(given.input), .output = address_of(given.output)};
  choose_reduction(given, communicator, call, grouped.request);
  if (call.reduces() && call.element >= Element::kE4m3) {
    check_argument(communicator.device->card.gpu.sm >= 90, "reducing FP8 needs compute capability 9.0");
    check_argument(ranks > 1 || call.reduction < Reduction::kAverage, "a rank that is alone cannot scale FP8");
  }
  choose_stream(grouped, stream);
  // NCCL drops an empty collective, so the other ranks need not make it.
  if (call.count == 0 && !call.is_between_two()) return;
  if (config != nullptr && config->size >= sizeof *config) grouped.launched = config->launch_completion_event;
  grouped.request.caller = caller_of(call);
  add_to_group(std::move(grouped));
}

// The bodies take a configuration, or nothing, as their last argument.
const CollectiveConfig* config_in() { return nullptr; }
const CollectiveConfig* config_in(const CollectiveConfig* config) { return config; }

template <Kind kKind, class... Config>
void reducing(const void* input, void* output, size_t count, ncclDataType_t type, ncclRedOp_t reduction,
              ncclComm_t handle, cudaStream_t stream, Config... config) {
  enqueue({kKind, input, output, count, type, reduction}, handle, stream, config_in(config...));
}

template <Kind kKind, class... Config>
void reducing_to_root(const void* input, void* output, size_t count, ncclDataType_t type, ncclRedOp_t reduction,
                      int root, ncclComm_t handle, cudaStream_t stream, Config... config) {
  enqueue({kKind, input, output, count, type, reduction, root}, handle, stream, config_in(config...));
}

template <Kind kKind, class... Config>
void moving(const void* input, void* output, size_t count, ncclDataType_t type, ncclComm_t handle, cudaStream_t stream,
            Config... config) {
  enqueue({kKind, input, output, count, type}, handle, stream, config_in(config...));
}

template <Kind kKind, class... Config>
void moving_with_root(const void* input, void* output, size_t count, ncclDataType_t type, int root, ncclComm_t handle,
                      cudaStream_t stream, Config... config) {
  enqueue({kKind, input, output, count, type, ncclSum, root}, handle, stream, config_in(config...));
}

template <Kind kKind>
void with_one_buffer(const void* buffer, size_t count, ncclDataType_t type, int peer, ncclComm_t handle,
                     cudaStream_t stream) {
  moving_with_root<kKind>(buffer, const_cast<void*>(buffer), count, type, peer, handle, stream);
}

void create_scaled_sum(ncclRedOp_t* reduction, void* scalar, ncclDataType_t type, ncclScalarResidence_t residence,
                       ncclComm_t handle) {
  Communicator& communicator = *ready_communicator(handle);
  const u32 width = facts_of(element_of(type)).bytes();
  check_argument(scalar != nullptr, "the scalar is null");
  Communicator::ScaledSum made{type};
  if (residence == ncclScalarHostImmediate) {
    check_argument(simulator().memory().space().is_on_host(address_of(scalar)), "the scalar is in device memory");
    made.factor.assign(static_cast<const u8*>(scalar), static_cast<const u8*>(scalar) + width);
  } else {
    made.factor_address = address_of(scalar);
  }
  // No two communicators share a number, so one is never taken for another's.
  static int last_number = 1000;
  result(reduction) = static_cast<ncclRedOp_t>(++last_number);
  communicator.scaled_sums[last_number] = std::move(made);
}

void destroy_scaled_sum(ncclRedOp_t reduction, ncclComm_t handle) {
  check_argument(communicator_at(handle)->scaled_sums.erase(reduction) != 0,
                 "the reduction is not this communicator's");
}

template <class... Parameters>
auto with_config(ncclResult_t (*)(Parameters...)) -> ncclResult_t (*)(Parameters..., const CollectiveConfig*);

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): `body` is a template.
#define WG_COLLECTIVE(name, body, kind) \
  WG_LIBRARY(name, body<Kind::kind>);   \
  WG_LIBRARY_AS(decltype(with_config(::name)), name##Config, (body<Kind::kind, const CollectiveConfig*>))
// NOLINTEND(bugprone-macro-parentheses)

WG_COLLECTIVE(ncclAllReduce, reducing, kAllReduce);
WG_COLLECTIVE(ncclReduceScatter, reducing, kReduceScatter);
WG_COLLECTIVE(ncclReduce, reducing_to_root, kReduce);
WG_COLLECTIVE(ncclAllGather, moving, kAllGather);
WG_COLLECTIVE(ncclAlltoAll, moving, kAllToAll);
WG_COLLECTIVE(ncclBroadcast, moving_with_root, kBroadcast);
WG_COLLECTIVE(ncclGather, moving_with_root, kGather);
WG_COLLECTIVE(ncclScatter, moving_with_root, kScatter);
WG_LIBRARY(ncclBcast, with_one_buffer<Kind::kBroadcast>);
WG_LIBRARY(ncclSend, with_one_buffer<Kind::kSend>);
WG_LIBRARY(ncclRecv, with_one_buffer<Kind::kReceive>);
WG_LIBRARY(ncclRedOpCreatePreMulSum, create_scaled_sum);
WG_LIBRARY(ncclRedOpDestroy, destroy_scaled_sum);

}  // namespace wg::api::nccl
