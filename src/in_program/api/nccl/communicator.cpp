#include "in_program/api/nccl/communicator.h"

#include <thread>

#include "in_program/api/nccl/group.h"
#include "machine/driver/host.h"
#include "support/own_thread.h"

namespace wg::api::nccl {
namespace {

using collectives::HostState;

u32 threads_of_program() {
  u32 count = 0;
  std::error_code ignored;
  for (const Path& thread : std::filesystem::directory_iterator("/proc/self/task", ignored))
    count += trim(read_file(thread / "comm").value_or("")) != kOwnThreadName ? 1 : 0;
  return count;
}

// A thread that has the driver's lock is not blocked.
std::optional<HostState> state_if_blocked() {
  const std::unique_lock lock(driver::driver_mutex(), std::try_to_lock);
  if (!lock.owns_lock()) return std::nullopt;
  for (const auto& [handle, each] : simulator().contexts) {
    if (each->host_functions().is_running() || !each->device().is_blocked()) return std::nullopt;
  }
  if (driver::Waiting::count() == 0) return HostState::kFree;
  return driver::Waiting::count() == threads_of_program() ? HostState::kHeld : HostState::kLongHeld;
}

constexpr std::chrono::milliseconds kFormingStep{2};

void form_all() {
  const auto is_forming = [](const auto& entry) { return entry.second->forming != nullptr; };
  while (std::any_of(communicators().begin(), communicators().end(), is_forming)) {
    have_formed({});
    const driver::Unlocked unlocked;
    std::this_thread::sleep_for(kFormingStep);
  }
}

// It has a fixed place, as another thread may be reading it.
std::array<char, 1024> last_cause{};

}  // namespace

collectives::Proxy& proxy() {
  static auto* const own = new collectives::Proxy(state_if_blocked);
  return *own;
}

Handles<Communicator>& communicators() {
  static auto* const all = new Handles<Communicator>;
  return *all;
}

std::shared_ptr<Communicator> communicator_at(ncclComm_t handle) {
  std::shared_ptr<Communicator> found = communicators().find(handle);
  check_argument(found != nullptr,
                 handle == nullptr ? "the communicator is null" : "the communicator has been destroyed");
  return found;
}

std::shared_ptr<Communicator> ready_communicator(ncclComm_t handle) {
  std::shared_ptr<Communicator> found = communicator_at(handle);
  if (found->team == nullptr) wait_until_formed({found});
  check_argument(found->team != nullptr, "the communicator has no ranks");
  return found;
}

void adopt(Communicator& communicator, std::shared_ptr<Team> team) {
  communicator.forming = nullptr;
  if (team == nullptr) return;
  std::map<u64, u32> rank_in_slot;
  for (u32 rank = 0; rank < team->size(); ++rank) {
    const auto [first, is_new] = rank_in_slot.emplace(team->members[rank].slot, rank);
    if (is_new) continue;
    communicator.status = ncclInvalidUsage;
    communicator.problem = text("ranks {} and {} are both on GPU {}", first->second, rank, first->first);
    return;
  }
  proxy().join(*team);
  communicator.team = std::move(team);
}

bool have_formed(const std::vector<std::shared_ptr<Communicator>>& wanted) {
  const auto advance = [](Communicator& each) {
    if (each.forming != nullptr && each.forming->advance()) adopt(each, each.forming->team);
  };
  for (const auto& [handle, each] : communicators()) advance(*each);
  for (const std::shared_ptr<Communicator>& each : wanted) advance(*each);
  return std::ranges::all_of(wanted,
                             [](const std::shared_ptr<Communicator>& each) { return each->forming == nullptr; });
}

void wait_until_formed(const std::vector<std::shared_ptr<Communicator>>& wanted) {
  while (!have_formed(wanted)) {
    const driver::Waiting waiting;
    std::this_thread::sleep_for(kFormingStep);
  }
  for (const std::shared_ptr<Communicator>& each : wanted) {
    if (each->status != ncclSuccess)
      fail(each->status, each->problem,
           "give each rank a GPU of its own, with cudaSetDevice and warpglass's --devices");
  }
}

void form_in_background() {
  static bool is_running = false;
  if (is_running) return;
  is_running = true;
  start_own_thread([] {
    const std::scoped_lock lock(driver::driver_mutex());
    try {
      form_all();
    } catch (const Failure& failure) {
      records::stop_process(failure.diagnostic());
    }
    is_running = false;
  });
}

// Placing a stack's frames is slow, and a program calls from few places.
std::shared_ptr<const collectives::Caller> caller_of(const collectives::Call& call) {
  constexpr size_t kMostKept = 4096, kDeepest = 80;
  static auto* const known = new std::map<records::RawStack, std::vector<records::HostFrame>>;
  if (known->size() == kMostKept) known->clear();
  const auto [entry, is_new] = known->try_emplace(records::this_stack());
  if (is_new) {
    entry->second = records::frames_of(entry->first);
    entry->second.resize(std::min(entry->second.size(), kDeepest));
  }
  return std::make_shared<const collectives::Caller>(collectives::Caller{call, entry->second});
}

void fail(ncclResult_t status, const std::string& cause, std::string_view remedy) {
  last_cause.at(cause.copy(last_cause.data(), last_cause.size() - 1)) = '\0';
  spoil_group(status);
  refuse(status, cause, remedy.empty() ? "correct the call" : remedy);
}

const char* last_error() { return last_cause.data(); }

}  // namespace wg::api::nccl
