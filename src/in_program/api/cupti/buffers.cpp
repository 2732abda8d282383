#include "in_program/api/cupti/buffers.h"

#include <atomic>
#include <deque>
#include <mutex>
#include <set>

#include "in_program/api/cupti/clock.h"

namespace wg::api::cupti {
namespace {

// CUPTI 13.5 has added 32 bytes at most.
constexpr size_t kSpareBytes = 64;

static_assert(offsetof(CUpti_ActivityKernel10, isDeviceLaunched) == sizeof(CUpti_ActivityKernel9));
static_assert(offsetof(CUpti_ActivityMemcpy6, copyCount) == sizeof(CUpti_ActivityMemcpy5));

template <class Fields>
constexpr size_t kRoom = round_up(sizeof(Fields), size_t{8}) + kSpareBytes;

std::atomic<u64> enabled_kinds = 0;

struct Queue {
  std::mutex mutex;
  std::deque<Record> records;
  size_t bytes = 0;
  std::set<std::string, std::less<>> names;
};

Queue& queue() {
  static Queue& instance = *new Queue;
  return instance;
}

size_t room_of(const Record& record) {
  return std::visit([]<class Fields>(const Fields& /*fields*/) { return kRoom<Fields>; }, record);
}

template <class Fields>
void write(Fields fields, const ClientsTime& clients_time, u8* place) {
  if constexpr (requires { fields.start; }) {
    fields.start = clients_time(fields.start);
    fields.end = clients_time(fields.end);
  }
  std::memset(place, 0, kRoom<Fields>);
  std::memcpy(place, &fields, sizeof fields);
}

struct ActivityBuffer {
  u8* data = nullptr;
  size_t size = 0, most_records = 0;
};

class Courier {
 public:
  void deliver(bool takes_all) {
    // A client may flush from one of its callbacks.
    if (is_delivering_) return;
    is_delivering_ = true;
    takes_all = takes_all || (period != 0 && real_now() >= flushed_ + period);
    if (takes_all) flushed_ = real_now();
    // What other threads add meanwhile waits for the next time.
    for (size_t left = waiting().first; left != 0 && borrow();) {
      const auto [count, bytes] = waiting();
      const bool is_full = bytes >= buffer_.size || (buffer_.most_records != 0 && count >= buffer_.most_records);
      if (!takes_all && !is_full) break;
      left -= std::min(left, fill_and_return());
    }
    is_delivering_ = false;
  }

  std::recursive_mutex mutex;  // Guards all but `dropped`.
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  Nanoseconds period = 0;
  std::atomic<size_t> dropped = 0;

 private:
  static std::pair<size_t, size_t> waiting() {
    const std::scoped_lock lock(queue().mutex);
    return {queue().records.size(), queue().bytes};
  }

  // With no buffer, the records that wait are dropped.
  bool borrow() {
    if (buffer_.data == nullptr && request != nullptr) request(&buffer_.data, &buffer_.size, &buffer_.most_records);
    if (buffer_.data != nullptr) return true;
    const std::scoped_lock lock(queue().mutex);
    dropped += std::exchange(queue().records, {}).size();
    queue().bytes = 0;
    return false;
  }

  // Returns how many records have left the queue. One that fits no empty buffer is dropped.
  size_t fill_and_return() {
    const ActivityBuffer buffer = std::exchange(buffer_, {});
    const ClientsTime clients_time;
    size_t used = 0, count = 0;
    std::unique_lock lock(queue().mutex);
    for (auto& records = queue().records; !records.empty(); records.pop_front(), ++count) {
      const size_t room = room_of(records.front());
      if (used != 0 && (used + room > buffer.size || count == buffer.most_records)) break;
      queue().bytes -= room;
      if (room > buffer.size) {
        ++dropped;
        continue;
      }
      std::visit([&](const auto& fields) { write(fields, clients_time, buffer.data + used); }, records.front());
      used += room;
    }
    lock.unlock();
    complete(nullptr, 0, buffer.data, buffer.size, used);
    return count;
  }

  ActivityBuffer buffer_;
  Nanoseconds flushed_ = 0;
  bool is_delivering_ = false;
};

Courier& courier() {
  static Courier& instance = *new Courier;
  return instance;
}

}  // namespace

size_t record_bytes(CUpti_ActivityKind kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: return kRoom<CUpti_ActivityKernel10>;
    case CUPTI_ACTIVITY_KIND_MEMCPY: return kRoom<CUpti_ActivityMemcpy6>;
    case CUPTI_ACTIVITY_KIND_MEMCPY2: return kRoom<CUpti_ActivityMemcpyPtoP4>;
    case CUPTI_ACTIVITY_KIND_MEMSET: return kRoom<CUpti_ActivityMemset4>;
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER: return kRoom<CUpti_ActivityAPI>;
    case CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION: return kRoom<CUpti_ActivityExternalCorrelation>;
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION: return kRoom<CUpti_ActivitySynchronization2>;
    case CUPTI_ACTIVITY_KIND_CUDA_EVENT: return kRoom<CUpti_ActivityCudaEvent2>;
    case CUPTI_ACTIVITY_KIND_DEVICE: return kRoom<CUpti_ActivityDevice5>;
    case CUPTI_ACTIVITY_KIND_CONTEXT: return kRoom<CUpti_ActivityContext3>;
    case CUPTI_ACTIVITY_KIND_STREAM: return kRoom<CUpti_ActivityStream>;
    default: return 0;
  }
}

bool is_enabled(CUpti_ActivityKind kind) { return bit(enabled_kinds.load(std::memory_order_relaxed), kind); }
bool is_any_enabled() { return enabled_kinds.load(std::memory_order_relaxed) != 0; }

void set_enabled(CUpti_ActivityKind kind, bool enabled) {
  if (record_bytes(kind) == 0) return;
  const u64 mask = u64{1} << kind;
  enabled ? enabled_kinds |= mask : enabled_kinds &= ~mask;
}

void add(const Record& record) {
  const std::scoped_lock lock(queue().mutex);
  queue().records.push_back(record);
  queue().bytes += room_of(record);
}

const char* kept_name(std::string_view name) {
  const std::scoped_lock lock(queue().mutex);
  const auto found = queue().names.find(name);
  return (found != queue().names.end() ? found : queue().names.emplace(name).first)->c_str();
}

void set_buffer_callbacks(CUpti_BuffersCallbackRequestFunc request, CUpti_BuffersCallbackCompleteFunc complete) {
  const std::scoped_lock lock(courier().mutex);
  // A buffer goes back to whoever lent it.
  if (courier().complete != nullptr && courier().complete != complete) courier().deliver(true);
  courier().request = request;
  courier().complete = complete;
}

void tend_buffers() {
  if (const std::unique_lock lock(courier().mutex, std::try_to_lock); lock) courier().deliver(false);
}

void flush_buffers() {
  const std::scoped_lock lock(courier().mutex);
  courier().deliver(true);
}

void set_flush_period(u32 milliseconds) {
  const std::scoped_lock lock(courier().mutex);
  courier().period = Nanoseconds{milliseconds} * 1'000'000;
}

size_t take_dropped_count() { return courier().dropped.exchange(0); }

}  // namespace wg::api::cupti
