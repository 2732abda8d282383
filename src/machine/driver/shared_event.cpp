#include "machine/driver/shared_event.h"

#include <sys/stat.h>

#include <thread>

#include "machine/driver/error.h"
#include "records/spool.h"
#include "support/own_thread.h"

namespace wg::driver {

// Records in different streams may be reached in any order, so they take the semaphores in turn.
struct SharedEvent::State {
  static constexpr u64 kSemaphores = 24;

  std::atomic<u64> records;
  std::array<std::atomic<i32>, kSemaphores> recorders;
  alignas(16) std::array<device::Semaphore, kSemaphores> semaphores;
};

namespace {

using memory::kPageSize;

constexpr u64 kEventHandle = 0x5747'4531, kEventBytes = 512;

// The process's own events. A place is never used again, as others may still have its event.
struct OwnEvents {
  Descriptor file = make_shareable_file();
  u64 used = 0;
};

// Pages stay mapped, as queued work may refer to them.
u64 mapped_address(Memory& memory, const SharedEvent::Handle& handle) {
  static auto* const pages = new std::map<std::pair<FileName, u64>, u64>;
  const u64 offset = round_down(handle.offset, kPageSize);
  u64& page = (*pages)[{handle.file, offset}];
  if (page != 0) return page + handle.offset % kPageSize;

  const Descriptor file = handle.file.open();
  struct stat status {};
  if (fstat(file.number(), &status) != 0 || handle.offset >= static_cast<u64>(status.st_size)) {
    throw Error(cudaErrorMapBufferObjectFailed,
                Diagnostic{"a handle leads to no event", "the process that made it has ended, or is another user's",
                           "keep that process until every other has opened the handle"});
  }
  const u64 address = memory.space().reserve(kPageSize).value_or(0);
  require(address != 0 && memory.space().map_file(address, kPageSize, file.number(), offset, true),
          cudaErrorMemoryAllocation);
  memory.space().set_rights(address, kPageSize, memory::kAllRights);
  memory.instruments().tell(
      &hooks::DriverWatcher::allocated,
      {.address = address, .size = kPageSize, .kind = hooks::AllocationInfo::Kind::kDriver, .is_shared = true});
  page = address;
  return page + handle.offset % kPageSize;
}

// The first look keeps the second, which reads /proc, for waits that last. The third is for a last release.
void insist_on_recorder(const MarkerState& marker, i32 recorder) {
  if (marker.is_reached() || is_running(recorder) || marker.is_reached()) return;
  records::stop_process({"this process waits for an event that will never happen",
                         "another process recorded it, and ended before its stream got that far",
                         "see why that process ended, or have it synchronise first"});
}

// A record is waited for as long as something holds its marker.
class Waits {
 public:
  Waits() {
    start_own_thread([this] { watch(); });
  }

  void add(const Marker& marker, i32 recorder) {
    const std::scoped_lock lock(mutex_);
    waits_.emplace_back(marker, recorder);
  }

 private:
  [[noreturn]] void watch() {
    for (;;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
      const std::scoped_lock lock(mutex_);
      std::erase_if(waits_, [](const auto& wait) {
        const Marker marker = wait.first.lock();
        if (marker != nullptr) insist_on_recorder(*marker, wait.second);
        return marker == nullptr || marker->is_reached();
      });
    }
  }

  std::mutex mutex_;
  std::vector<std::pair<std::weak_ptr<const MarkerState>, i32>> waits_;
};

}  // namespace

bool SharedEvent::Handle::is_well_formed() const { return kind == kEventHandle && offset % kEventBytes == 0; }

SharedEvent::SharedEvent(Memory& memory) {
  static_assert(sizeof(State) <= kEventBytes);
  static auto* const own = new OwnEvents;
  require(ftruncate(own->file.number(), static_cast<off_t>(round_up(own->used + 1, kPageSize))) == 0,
          cudaErrorMemoryAllocation);
  handle_ = {FileName::of(own->file), own->used, kEventHandle};
  own->used += kEventBytes;
  state_ = pointer_to<State>(mapped_address(memory, handle_));
}

SharedEvent::SharedEvent(Memory& memory, const Handle& handle)
    : handle_(handle), state_(pointer_to<State>(mapped_address(memory, handle))) {}

Marker SharedEvent::marker_of(u64 record) const {
  const SemaphoreView semaphore{address_of(&state_->semaphores[record % State::kSemaphores])};
  return std::make_shared<const MarkerState>(MarkerState{semaphore, record, true});
}

Marker SharedEvent::next() {
  u64 record = state_->records;
  do {
    state_->recorders[(record + 1) % State::kSemaphores] = getpid();
  } while (!state_->records.compare_exchange_weak(record, record + 1));
  return marker_of(record + 1);
}

Marker SharedEvent::latest() const {
  const u64 record = state_->records;
  if (record == 0) return nullptr;
  Marker marker = marker_of(record);
  const i32 recorder = state_->recorders[record % State::kSemaphores];
  if (recorder == getpid() || marker->is_reached()) return marker;
  insist_on_recorder(*marker, recorder);
  static auto* const waits = new Waits;
  waits->add(marker, recorder);
  return marker;
}

}  // namespace wg::driver
