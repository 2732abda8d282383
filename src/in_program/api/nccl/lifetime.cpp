// Making and ending NCCL's communicators.
#include "in_program/api/nccl/group.h"
#include "records/settings.h"

namespace wg::api::nccl {
namespace {

using collectives::UniqueId;

// With NCCL_COMM_ID, every process makes the same id for itself.
UniqueId new_id() {
  const std::optional<std::string> shared = environment("NCCL_COMM_ID");
  if (!shared || shared->empty()) return {UniqueId::kKind, collectives::random_name(), getpid()};
  return {UniqueId::kKind, std::hash<std::string>()(*shared), 0};
}

// It starts nothing, so a process may still fork.
void get_unique_id(ncclUniqueId* id) {
  result(id) = {};
  store(id, new_id());
}

bool is_set(int attribute) { return attribute != NCCL_CONFIG_UNDEF_INT; }

// Only whether it blocks changes more than speed.
bool is_blocking_by(const ncclConfig_t* config, bool otherwise) {
  if (config != nullptr) {
    check_argument(config->magic == 0xcafe'beef, "the configuration was not made with NCCL_CONFIG_INITIALIZER");
    check_argument(!is_set(config->blocking) || config->blocking == 0 || config->blocking == 1,
                   "blocking is neither 0 nor 1");
    const bool has_both = is_set(config->minCTAs) && is_set(config->maxCTAs);
    check_argument(!has_both || config->minCTAs <= config->maxCTAs, "minCTAs is above maxCTAs");
    if (is_set(config->blocking)) otherwise = config->blocking == 1;
  }
  const std::optional<std::string> forced = environment("NCCL_COMM_BLOCKING");
  return forced == "0" || forced == "1" ? forced == "1" : otherwise;
}

Newcomer newcomer(ncclComm_t* handle, Device& device, bool is_blocking) {
  const auto made = std::make_shared<Communicator>();
  made->device = &device;
  made->is_blocking = is_blocking;
  *handle = communicators().add<ncclComm_t>(made);
  return {made, handle};
}

Newcomer joining(ncclComm_t* handle, Device& device, bool is_blocking, const UniqueId& id, int ranks, int rank) {
  simulator().context_on(device);
  Newcomer made = newcomer(handle, device, is_blocking);
  made.communicator->forming =
      start_joining(proxy(), id, static_cast<u32>(ranks), static_cast<u32>(rank), device.card.slot);
  return made;
}

void init_configured(ncclComm_t* handle, int ranks, ncclUniqueId given, int rank, ncclConfig_t* config) {
  result(handle) = nullptr;
  check_argument(rank >= 0 && rank < ranks, text("there is no rank {} among {}", rank, ranks));
  const bool is_blocking = is_blocking_by(config, true);
  const auto id = load<UniqueId>(&given);
  if (id.kind != UniqueId::kKind) {
    fail(ncclSystemError, "the id was not made by ncclGetUniqueId under warpglass",
         "make it on one rank, and pass all 128 bytes to the others, on the same machine");
  }
  add_to_group({joining(handle, simulator().current_device(), is_blocking, id, ranks, rank)});
}

void init(ncclComm_t* handle, int ranks, ncclUniqueId id, int rank) {
  init_configured(handle, ranks, id, rank, nullptr);
}

// Several ids only spread the load of a large cluster.
void init_scalable(ncclComm_t* handle, int ranks, int rank, int count, ncclUniqueId* ids, ncclConfig_t* config) {
  check_argument(count >= 1 && count <= ranks && ids != nullptr, "there must be from one id to one for each rank");
  init_configured(handle, ranks, ids[0], rank, config);
}

void init_all(ncclComm_t* handles, int count, const int* ordinals) {
  result(handles);
  check_argument(count >= 0, "the number of devices is negative");
  std::vector<Device*> devices;
  std::vector<Device>& visible = simulator().hardware().devices;
  for (int rank = 0; rank < count; ++rank) {
    const int ordinal = ordinals != nullptr ? ordinals[rank] : rank;
    if (static_cast<size_t>(ordinal) >= visible.size()) {
      fail(ordinals != nullptr ? ncclInvalidArgument : ncclUnhandledCudaError,
           text("there is no device {} among {}", ordinal, visible.size()),
           "give warpglass --devices with the number of GPUs");
    }
    Device* device = &visible[static_cast<size_t>(ordinal)];
    if (std::ranges::count(devices, device) != 0) fail(ncclInvalidUsage, text("device {} is listed twice", ordinal));
    devices.push_back(device);
  }
  const UniqueId id{UniqueId::kKind, collectives::random_name()};
  std::vector<Newcomer> all;
  for (Device* device : devices) {
    const auto rank = static_cast<int>(all.size());
    all.push_back(joining(&handles[rank], *device, true, id, count, rank));
  }
  add_to_group(std::move(all));
}

void split_communicator(ncclComm_t parent_handle, int colour, int key, ncclComm_t* handle, ncclConfig_t* config) {
  const std::shared_ptr<Communicator> parent = ready_communicator(parent_handle);
  result(handle) = nullptr;
  // A rank that is in no part has no handle to poll.
  const bool is_blocking = is_blocking_by(config, parent->is_blocking) || colour == NCCL_SPLIT_NOCOLOR;
  const i32 part = colour == NCCL_SPLIT_NOCOLOR ? -1 : colour & INT32_MAX;
  const Newcomer made = newcomer(handle, *parent->device, is_blocking);
  made.communicator->forming =
      start_splitting(proxy(), parent->team, part, key, caller_of({collectives::Call::Kind::kSplit}));
  add_to_group({made});
}

// The work may have failed, which is the context's to report.
void wait_for_work(const Communicator& communicator) {
  const driver::Marker latest = communicator.sequence->latest;
  if (latest == nullptr) return;
  try {
    simulator().context_on(*communicator.device).wait_for(latest);
  } catch (const driver::Error&) {  // See above.
  }
}

void abort_work(const Communicator& communicator) {
  if (communicator.team != nullptr) proxy().abort(*communicator.team);
}

// Those that stay know who the others are, so they need no word from them.
void shrink(ncclComm_t parent_handle, int* excluded, int count, ncclComm_t* handle, ncclConfig_t* config, int flags) {
  const std::shared_ptr<Communicator> parent = ready_communicator(parent_handle);
  result(handle) = nullptr;
  check_argument(excluded != nullptr && count > 0, "no rank is excluded");
  const std::span gone(excluded, static_cast<size_t>(count));
  check_argument(std::ranges::count(gone, static_cast<int>(parent->team->rank)) == 0,
                 "this rank is among those excluded");
  std::vector<u32> kept;
  u64 salt = ~++parent->shrinkings;
  for (u32 rank = 0; rank < parent->team->size(); ++rank) {
    if (std::ranges::count(gone, static_cast<int>(rank)) != 0) continue;
    kept.push_back(rank);
    salt = scramble(salt + rank);
  }
  if ((flags & NCCL_SHRINK_ABORT) != 0) abort_work(*parent);
  const Newcomer made = newcomer(handle, *parent->device, is_blocking_by(config, parent->is_blocking));
  adopt(*made.communicator, part_of(*parent->team, kept, salt));
}

void finalise(ncclComm_t handle) {
  if (handle == nullptr) return;
  const std::shared_ptr<Communicator> communicator = ready_communicator(handle);
  check_argument(!communicator->is_finalised, "the communicator has been finalised already");
  communicator->is_finalised = true;
  wait_for_work(*communicator);
}

void revoke(ncclComm_t handle, int flags) {
  if (handle == nullptr) return;
  const std::shared_ptr<Communicator> communicator = ready_communicator(handle);
  check_argument(flags == 0 && !communicator->is_revoked, "the flags are not 0, or it has been revoked already");
  communicator->is_revoked = true;
  abort_work(*communicator);
}

template <bool kAborts>
void destroy(ncclComm_t handle) {
  if (handle == nullptr) return;
  const std::shared_ptr<Communicator> communicator = communicator_at(handle);
  communicators().remove(handle);
  communicator->forming = nullptr;
  if (communicator->team == nullptr) return;
  if (kAborts) {
    abort_work(*communicator);
  } else {
    wait_for_work(*communicator);
  }
  proxy().leave(*communicator->team);
}

}  // namespace

WG_LIBRARY(ncclGetUniqueId, get_unique_id);
WG_LIBRARY(ncclCommInitRank, init);
WG_LIBRARY(ncclCommInitRankConfig, init_configured);
WG_LIBRARY(ncclCommInitRankScalable, init_scalable);
WG_LIBRARY(ncclCommInitAll, init_all);
WG_LIBRARY(ncclCommSplit, split_communicator);
WG_LIBRARY(ncclCommShrink, shrink);
WG_LIBRARY(ncclCommFinalize, finalise);
WG_LIBRARY(ncclCommRevoke, revoke);
WG_LIBRARY(ncclCommDestroy, destroy<false>);
WG_LIBRARY(ncclCommAbort, destroy<true>);

}  // namespace wg::api::nccl
