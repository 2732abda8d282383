#include "instruments/check/leaks.h"

#include <link.h>

#include "instruments/check/host/fault_guard.h"
#include "instruments/check/host/page_map.h"
#include "machine/sm/pages.h"
#include "support/files.h"
#include "support/text.h"

namespace wg::check {
namespace {

// The search reads the allocator's headers, and may be led into freed blocks. What it did before a fault stays done.
[[gnu::no_sanitize("address", "thread")]] u64 peek(u64 address) {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  return *reinterpret_cast<const u64*>(address);
}

// A bit for each word of a mapping. It costs nothing where none is set.
class WordSet {
 public:
  explicit WordSet(Run mapping) : mapping_(mapping) {}

  // `visit` gets the words of the run that were not in the set.
  void insert(Run run, auto visit) {
    pages_.reserve(divide_up(mapping_.end - mapping_.start, kBytesForEach) * sizeof(u64));
    for (u64 at = round_down(run.start, 8), end = 0; at + 8 <= run.end; at = end) {
      const u64 start = round_down(at, kBytesForEach);
      end = std::min(start + kBytesForEach, round_down(run.end, 8));
      u64& bits = reinterpret_cast<u64*>(pages_.data())[(start - mapping_.start) / kBytesForEach];
      const u64 mask = low_mask(low_word(end - start) / 8) & ~low_mask(low_word(at - start) / 8);
      for (u64 fresh = mask & ~std::exchange(bits, bits | mask); fresh != 0;) {
        const auto first = static_cast<unsigned>(std::countr_zero(fresh));
        const unsigned last = first + static_cast<unsigned>(std::countr_one(fresh >> first));
        visit(Run{start + 8 * first, start + 8 * last});
        fresh &= ~low_mask(last);
      }
    }
  }

 private:
  static constexpr u64 kBytesForEach = 64 * 8;

  Run mapping_;
  sm::Pages pages_;
};

// We share the program's heap, and hold every address. So the search goes chunk by chunk, never through all of it.
// Memory may go at any moment: other threads still run, and our own frees shrink the heap.
class Search {
 public:
  Search(const std::vector<std::shared_ptr<Allocation>>& candidates, const memory::AddressSpace& memory)
      : memory_(memory) {
    for (const std::shared_ptr<Allocation>& allocation : candidates) unreached_[allocation->address] = allocation.get();
    const Allocation& last = *unreached_.rbegin()->second;
    extent_ = {unreached_.begin()->first, last.address + last.size};
    maps_ = read_file("/proc/self/maps").value_or("");
    for (const std::string_view line : split(maps_, '\n')) {
      const size_t dash = line.find('-'), space = line.find(' ');
      const Run run{parse_unsigned(line.substr(0, dash), 16).value_or(0),
                    parse_unsigned(line.substr(dash + 1, space - dash - 1), 16).value_or(0)};
      if (line.substr(space + 1, 4) != "rw-p" || line.find('/') != std::string::npos || line.ends_with("[stack]") ||
          is_simulated(run.start))
        continue;
      if (line.ends_with("[heap]")) {
        heap_ = {heap_.start != 0 ? heap_.start : run.start, run.end};
      } else {
        writable_.push_back(run);
      }
    }
    if (heap_.end != 0) writable_.insert(std::ranges::upper_bound(writable_, heap_.start, {}, &Run::start), heap_);
    for (const Run& run : writable_) progress_.emplace_back(run);
    guard_.fault_in([&] { list_chunks(); });
  }

  void add_root(Run run) { queue_.push_back(run); }

  const std::map<u64, const Allocation*>& unreached() {
    while (!queue_.empty() && !unreached_.empty()) {
      const Run run = queue_.back();
      queue_.pop_back();
      const std::optional<u64> fault = guard_.fault_in([&] { scan(run); });
      // A pointer that led to a fault is not followed twice.
      if (fault)
        queue_.push_back(*fault >= run.start && *fault < run.end ? Run{round_up(*fault + 1, kHostPage), run.end} : run);
    }
    return unreached_;
  }

 private:
  // Blocks whose sizes are guessed overlap, and an interpreter has millions of them. So no word is read twice.
  struct Progress {
    explicit Progress(Run mapping) : followed(mapping), queued(mapping) {}

    WordSet followed, queued;
  };

  // glibc's main heap is a chain of chunks, each with its size in its second word.
  void list_chunks() {
    for (u64 chunk = heap_.start, size = 0; chunk + 16 <= heap_.end; chunk += size) {
      size = peek(chunk + 8) & ~u64{7};
      if (size < 16 || size > heap_.end - chunk) break;
      chunks_.push_back(chunk);
    }
  }

  bool is_simulated(u64 address) const {
    const memory::AddressSpace::PageTable table = memory_.page_table(0);
    return address - table.base < table.size + table.distance;
  }

  void scan(Run run) {
    const Run host = writable_.empty() ? Run{} : Run{writable_.front().start, writable_.back().end};
    for (u64 at = round_up(run.start, 8); at + 8 <= run.end; at += 8) {
      const u64 word = peek(at);
      if (word >= extent_.start && word < extent_.end && follow_to_allocation(word)) continue;
      if (word >= host.start && word < host.end) follow_to_block(word);
    }
  }

  bool follow_to_allocation(u64 pointer) {
    const auto after = unreached_.upper_bound(pointer);
    if (after == unreached_.begin() || !std::prev(after)->second->holds(pointer, 1)) return false;
    reach(*std::prev(after)->second);
    unreached_.erase(std::prev(after));
    return true;
  }

  void follow_to_block(u64 pointer) {
    const auto mapping = std::ranges::upper_bound(writable_, pointer, {}, &Run::end);
    const bool is_in_heap = mapping->start == heap_.start;
    if (pointer < mapping->start || (!is_in_heap && pointer % 8 != 0)) return;
    Progress& progress = progress_[static_cast<size_t>(mapping - writable_.begin())];
    progress.followed.insert({pointer, round_down(pointer, 8) + 8}, [&](Run /*word*/) {
      progress.queued.insert(is_in_heap ? chunk_at(pointer) : guess_block(pointer, *mapping), [&](Run fresh) {
        __builtin_prefetch(pointer_to(fresh.start));
        queue_.push_back(fresh);
      });
    });
  }

  // Tables of pointers are small, and reading a large allocation would make the host back all of it.
  void reach(const Allocation& allocation) {
    const u64 bytes = std::min(allocation.size, 16 * kMiB);
    if (const u8* data = allocation.freed ? nullptr : memory_.translate(allocation.address, bytes))
      queue_.push_back({address_of(data), address_of(data) + bytes});
  }

  Run chunk_at(u64 pointer) const {
    const auto next = std::ranges::upper_bound(chunks_, pointer);
    const bool is_used = next != chunks_.begin() && next != chunks_.end() && (peek(*next + 8) & 1) != 0;
    return is_used && pointer >= next[-1] + 16 ? Run{next[-1] + 16, *next + 8} : Run{};
  }

  // Outside the main heap, a block's size is taken from what looks like glibc's header, or else guessed.
  static Run guess_block(u64 pointer, Run mapping) {
    const u64 header = pointer >= mapping.start + 16 ? peek(pointer - 8) : 0, size = header & ~u64{7};
    const bool is_chunk =
        pointer % 16 == 0 && (header & 6) != 0 && size % 16 == 0 && size >= 32 && size - 16 <= mapping.end - pointer;
    return {pointer, std::min(pointer + (is_chunk ? size - 8 : 256), mapping.end)};
  }

  const memory::AddressSpace& memory_;
  FaultGuard guard_;
  std::string maps_;
  std::map<u64, const Allocation*> unreached_;
  std::vector<Run> writable_, queue_;
  std::deque<Progress> progress_;  // For each of `writable_`.
  Run heap_, extent_;              // The second holds all the candidates.
  std::vector<u64> chunks_;
};

// The C library and the loader point at free chunks, and at our own variables.
int add_variables(dl_phdr_info* object, size_t /*size*/, void* search) {
  const std::string name = Path(object->dlpi_name).filename();
  if (name.starts_with("libc.so") || name.starts_with("ld-") || name.starts_with("libwarpglass") ||
      name.starts_with("libasan") || name.starts_with("libclang_rt"))
    return 0;
  for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    const bool is_data = segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0;
    const u64 start = is_data                    ? object->dlpi_addr + segment.p_vaddr
                      : segment.p_type == PT_TLS ? address_of(object->dlpi_tls_data)
                                                 : 0;
    if (start != 0) static_cast<Search*>(search)->add_root({start, start + segment.p_memsz});
  }
  return 0;
}

}  // namespace

AllocationList unreachable(AllocationList candidates, const memory::AddressSpace& memory,
                           const Allocations& allocations) {
  if (candidates.empty()) return candidates;
  Search search(candidates, memory);
  dl_iterate_phdr(add_variables, &search);
  for (const auto& [address, allocation] : allocations.live()) {
    const bool may_hold_variables =
        allocation->kind == Allocation::Kind::kOther && memory.contains(address) && allocation->size <= kMiB;
    if (const u8* data = may_hold_variables ? memory.translate(address, allocation->size) : nullptr)
      search.add_root({address_of(data), address_of(data) + allocation->size});
  }
  const std::map<u64, const Allocation*>& unreached = search.unreached();
  std::erase_if(candidates, [&](const auto& allocation) { return !unreached.contains(allocation->address); });
  return candidates;
}

void report_leaks(const AllocationList& allocations, Findings& findings) {
  std::map<StackId, std::pair<u64, u64>> lost;  // How many, and their bytes.
  for (const std::shared_ptr<Allocation>& allocation : allocations) {
    ++lost[allocation->made].first;
    lost[allocation->made].second += allocation->size;
  }
  for (const auto& [stack, amount] : lost) {
    const auto [count, bytes] = amount;
    findings.report(
        {FindingKind::kLeak,
         count == 1 ? text("an allocation of {} bytes was never freed, and no pointer to it is left at exit", bytes)
                    : text("{} allocations of {} bytes in all were never freed, and no pointer to them is left at exit",
                           count, bytes),
         "free the memory before its last pointer is overwritten or goes out of scope",
         {findings.host_party("it was allocated", stack)}});
  }
}

}  // namespace wg::check
