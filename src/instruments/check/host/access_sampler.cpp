#include "instruments/check/host/access_sampler.h"

#include <link.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "instruments/check/host/page_map.h"

namespace wg::check {
namespace {

constexpr size_t kMostThreads = 8;
constexpr u64 kFaultRingPages = 32;
constexpr u16 kMostCallers = 8;

// The ring keeps the event alive, so the program finds no descriptor of ours. A child does not inherit it.
std::shared_ptr<void> open_ring(pid_t thread, u64 watched) {
  perf_event_attr event{};
  event.size = sizeof event;
  if (watched == 0) {
    event.type = PERF_TYPE_SOFTWARE;
    event.config = PERF_COUNT_SW_PAGE_FAULTS;
  } else {
    event.type = PERF_TYPE_BREAKPOINT;
    event.bp_type = HW_BREAKPOINT_RW;
    event.bp_addr = watched;
    event.bp_len = HW_BREAKPOINT_LEN_1;
  }
  event.sample_period = 1;
  event.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER;
  event.sample_max_stack = kMostCallers;
  event.sample_stack_user = sizeof(u64);
  event.exclude_kernel = event.exclude_hv = event.exclude_callchain_kernel = 1;
  const int descriptor = static_cast<int>(syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC));
  if (descriptor < 0) return nullptr;
  const u64 bytes = (1 + (watched == 0 ? kFaultRingPages : 1)) * kHostPage;
  void* ring = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  close(descriptor);
  if (ring == MAP_FAILED) return nullptr;
  return {ring, [bytes](void* start) { munmap(start, bytes); }};
}

// Which loaded file has code at an address: 0 for the program itself, and so on.
std::optional<u32> file_with_code_at(u64 address) {
  struct Search {
    u64 address;
    u32 file = 0;
  } search{address};
  const auto visit = [](dl_phdr_info* object, size_t /*size*/, void* state) {
    auto& [wanted, file] = *static_cast<Search*>(state);
    for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      const bool is_code = segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0;
      if (is_code && wanted - object->dlpi_addr - segment.p_vaddr < segment.p_memsz) return 1;
    }
    ++file;
    return 0;
  };
  return dl_iterate_phdr(visit, &search) != 0 ? std::optional(search.file) : std::nullopt;
}

// A record of the ring, whose words may wrap round its end.
class Record {
 public:
  Record(const perf_event_mmap_page& ring, u64 position) : ring_(ring), position_(position) {}

  perf_event_header header() const { return std::bit_cast<perf_event_header>(word(0)); }
  u64 instruction() const { return word(1); }
  u64 address() const { return word(2); }

  // The kernel follows frame pointers. A library's leaf, such as memcpy, has no frame, but its caller is on top of the
  // stack. A return address less one lies in the call.
  std::vector<u64> callers() const {
    constexpr u64 kChainLength = 3, kChain = 4, kMarkAndInstruction = 2;
    const u64 chain_end = kChain + word(kChainLength);
    const u64 top_of_stack = word(chain_end) == 0 ? 0 : word(chain_end + 1);
    std::vector<u64> found;
    const std::optional<u32> callers_file = file_with_code_at(top_of_stack);
    if (callers_file && callers_file < file_with_code_at(instruction())) found.push_back(top_of_stack - 1);
    for (u64 at = kChain + kMarkAndInstruction; at < chain_end && file_with_code_at(word(at)); ++at)
      found.push_back(word(at) - 1);
    return found;
  }

 private:
  u64 word(u64 index) const {
    const u64 offset = (position_ + index * sizeof(u64)) % ring_.data_size;
    return *pointer_to<u64>(address_of(&ring_) + ring_.data_offset + offset);
  }

  const perf_event_mmap_page& ring_;
  u64 position_;
};

void drain(perf_event_mmap_page& ring, bool is_watchpoint, Run wanted, std::vector<Sample>& samples) {
  const u64 head = std::atomic_ref(ring.data_head).load(std::memory_order_acquire);
  for (u64 position = ring.data_tail; position < head;) {
    const Record record(ring, position);
    position += record.header().size;
    if (record.header().type != PERF_RECORD_SAMPLE) continue;
    if (record.address() < wanted.start || record.address() >= wanted.end) continue;
    // A library's vector code, such as strlen, reads past the bytes that it is given.
    if (is_watchpoint && file_with_code_at(record.instruction()) != 0) continue;
    // A watchpoint stops after its instruction.
    Sample& sample = samples.emplace_back(Sample{record.address(), {record.instruction() - (is_watchpoint ? 1 : 0)}});
    std::ranges::copy(record.callers(), std::back_inserter(sample.calls));
  }
  std::atomic_ref(ring.data_tail).store(head, std::memory_order_release);
}

}  // namespace

void AccessSampler::follow_this_thread() {
  const pid_t thread = gettid();
  if (const auto known = std::ranges::find(faults_, thread, &Event::thread); known != faults_.end()) {
    faults_.splice(faults_.begin(), faults_, known);
    return;
  }
  if (faults_.size() == kMostThreads) faults_.pop_back();
  faults_.push_front({thread, 0, open_ring(thread, 0)});
}

void AccessSampler::watch(std::span<const u64> addresses) {
  if (faults_.empty()) return;
  const pid_t thread = faults_.front().thread;
  watchpoints_.remove_if(
      [&](const Event& old) { return old.thread != thread || std::ranges::count(addresses, old.watched) == 0; });
  for (const u64 address : addresses) {
    if (std::ranges::count(watchpoints_, address, &Event::watched) == 0)
      watchpoints_.push_front({thread, address, open_ring(thread, address)});
  }
}

std::vector<Sample> AccessSampler::take(u64 start, u64 end) {
  std::vector<Sample> samples;
  for (const std::list<Event>* events : {&faults_, &watchpoints_}) {
    for (const Event& event : *events) {
      if (event.ring != nullptr)
        drain(*static_cast<perf_event_mmap_page*>(event.ring.get()), event.watched != 0, {start, end}, samples);
    }
  }
  return samples;
}

}  // namespace wg::check
