#include "machine/repeats/recorder.h"

#include <algorithm>

#include "machine/driver/bank_layout.h"

namespace wg::repeats {
namespace {

using hooks::AccessKind;
using memory::kPageSize;
using records::Repeat;

thread_local Recorder::Cursor* this_cursor = nullptr;

void mark(Mask& mask, u64 begin, u64 end) {
  while (begin < end) {
    const u64 count = std::min(kLineBytes - begin % kLineBytes, end - begin);
    const u64 bits = low_mask(low_word(count)) << begin % kLineBytes;
    const std::atomic_ref word(mask[begin / kLineBytes]);
    if ((word.load(std::memory_order_relaxed) & bits) != bits) word.fetch_or(bits, std::memory_order_relaxed);
    begin += count;
  }
}

}  // namespace

struct Recorder::Chunk {
  Snapshot before;
  Mask read{}, written{};
};

struct Recorder::Page {
  u64 address;
  memory::AddressSpace::Seal seal;
  std::array<std::atomic<Chunk*>, kPageSize / kChunkBytes> chunks{};
  std::mutex mutex;  // Guards the making of chunks.
  std::vector<std::unique_ptr<Chunk>> owned;
};

Recorder::Recorder(sm::Launch& launch, u64 bank_address, u64 byte_limit)
    : launch_(launch), bank_address_(bank_address), byte_limit_(byte_limit) {
  for (size_t bank = 1; bank < launch.banks.size(); ++bank)
    recording_.banks[bank].assign(launch.banks[bank].begin(), launch.banks[bank].end());
  launch.tap = this;
  launch.services = this;
  launch.to_read = launch.to_write = 0;
}

Recorder::~Recorder() = default;

void Recorder::give_up(Repeat reason) {
  Repeat none = Repeat::kNew;
  if (!has_given_up()) obstacle_.compare_exchange_strong(none, reason);
}

sm::Services& Recorder::services() {
  give_up(Repeat::kCallsDriver);
  return *launch_.services;
}

u64 Recorder::cost() const { return 2 * accesses_ + 200 * chunks_ + 500; }

void Recorder::hold(u64 bytes) {
  if ((held_ += bytes) > byte_limit_) give_up(Repeat::kTooLarge);
}

memory::Rights Recorder::rights_for(AccessKind kind) const {
  return kind == AccessKind::kLoad ? launch_.to_read : launch_.to_write;
}

u8* Recorder::reach(AccessKind kind, u64 address, u32 bytes) { return this_cursor->reach(kind, address, bytes); }

Recorder::Page* Recorder::find_page(u64 address) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = pages_.find(address); found != pages_.end()) return found->second.get();
  // The launch writes without breaking the seal, so it needs one of its own, on which no recording counts.
  launch_.memory->translate(address, 1);
  const std::optional<memory::AddressSpace::Seal> seal = open_page(launch_, address);
  if (!seal) return nullptr;
  hold(sizeof(Page));
  return (pages_[address] = std::unique_ptr<Page>(new Page{address, *seal})).get();
}

Recorder::Chunk* Recorder::find_chunk(Page& page, u64 address) {
  const u64 index = (address - page.address) / kChunkBytes;
  if (Chunk* chunk = page.chunks[index].load(std::memory_order_acquire)) return chunk;
  const std::scoped_lock lock(page.mutex);
  if (Chunk* chunk = page.chunks[index].load(std::memory_order_relaxed)) return chunk;
  Chunk* chunk = page.owned.emplace_back(new Chunk{Snapshot(page.seal.data + index * kChunkBytes)}).get();
  page.chunks[index].store(chunk, std::memory_order_release);
  hold(sizeof(Chunk) + chunk->before.bytes());
  ++chunks_;
  return chunk;
}

Recorder::Cursor::Cursor(Recorder& recorder) : recorder_(recorder) { this_cursor = this; }

Recorder::Cursor::~Cursor() {
  for (const AccessKind kind : {AccessKind::kLoad, AccessKind::kStore, AccessKind::kAtomic}) end_run(kind);
  recorder_.accesses_ += accesses_;
  this_cursor = nullptr;
}

u8* Recorder::Cursor::reach(AccessKind kind, u64 address, u32 bytes) {
  ++accesses_;
  Run& run = runs_[static_cast<size_t>(kind)];
  if (address - run.begin > run.end - run.begin || address + bytes > run.limit || bytes == 0)
    return reach_elsewhere(kind, address, bytes);
  run.end = std::max(run.end, address + bytes);
  return pointer_to<u8>(address + run.distance);
}

void Recorder::Cursor::end_run(AccessKind kind) {
  const Run run = std::exchange(runs_[static_cast<size_t>(kind)], {});
  if (run.chunk == nullptr) return;
  const u64 start = run.limit - kChunkBytes;
  if (kind != AccessKind::kStore) mark(run.chunk->read, run.begin - start, run.end - start);
  if (kind != AccessKind::kLoad) mark(run.chunk->written, run.begin - start, run.end - start);
}

Recorder::Page* Recorder::Cursor::page_at(u64 address) {
  const u64 start = round_down(address, kPageSize);
  Page*& recent = pages_[address / kPageSize % pages_.size()];
  if (recent == nullptr || recent->address != start) recent = recorder_.find_page(start);
  return recent;
}

u8* Recorder::Cursor::reach_elsewhere(AccessKind kind, u64 address, u32 bytes) {
  const sm::Launch& launch = recorder_.launch_;
  // Bank 0 and the workspace after it are written afresh for each launch, and hold nothing but its identity.
  const u64 own_bytes = launch.banks[0].size() + driver::kWorkspaceBytes,
            own_offset = address - recorder_.bank_address_;
  const bool is_own = own_offset < own_bytes && bytes <= own_bytes - own_offset;
  if (!recorder_.has_given_up() && bytes != 0 && !is_own) {
    try {
      if (u8* data = start_runs(kind, address, bytes)) return data;
      recorder_.give_up(Repeat::kSharesMemory);  // Or it is about to fault.
    } catch (const std::bad_alloc&) {
      recorder_.give_up(Repeat::kTooLarge);
    }
  }
  return launch.memory->translate(address, bytes, recorder_.rights_for(kind));
}

// A bulk copy may span several chunks, and takes a run in each. Null if a page cannot be recorded.
u8* Recorder::Cursor::start_runs(AccessKind kind, u64 address, u32 bytes) {
  Run& run = runs_[static_cast<size_t>(kind)];
  for (u64 at = address; at - address < bytes; at = run.limit) {
    end_run(kind);
    Page* page = page_at(at);
    if (page == nullptr || (page->seal.rights & recorder_.rights_for(kind)) == 0 ||
        (page->seal.stamp == 0 && !is_in_texture_pool(recorder_.launch_, at)))
      return nullptr;
    const u64 limit = round_down(at, kChunkBytes) + kChunkBytes;
    run = {at, std::min(address + bytes, limit), limit, address_of(page->seal.data) - page->address,
           recorder_.find_chunk(*page, at)};
  }
  return pointer_to<u8>(address + run.distance);
}

// A page's chunks are freed as its patches are made, so that both are never held in full.
Recording::Page Recorder::finish_page(Page& page) {
  const std::optional<memory::AddressSpace::Seal> seal = open_page(launch_, page.address);
  if (!seal || seal->stamp != page.seal.stamp) give_up(Repeat::kDisturbed);
  Recording::Page result{page.address};
  for (u64 offset = 0; offset < kPageSize && !has_given_up(); offset += kChunkBytes) {
    Chunk* chunk = page.chunks[offset / kChunkBytes];
    if (chunk == nullptr) continue;
    const bool is_read = chunk->read != Mask{}, is_written = chunk->written != Mask{};
    held_ -= sizeof(Chunk) + chunk->before.bytes();
    if (is_read) hold(result.inputs.emplace_back(offset, std::move(chunk->before), chunk->read).bytes());
    if (is_written) hold(result.outputs.emplace_back(offset, Snapshot(seal->data + offset), chunk->written).bytes());
    if (is_read && !is_written && !result.inputs.back().is_in(seal->data)) give_up(Repeat::kDisturbed);
  }
  page.owned.clear();
  return result;
}

std::variant<Recording, Repeat> Recorder::finish() {
  try {
    for (auto& [address, page] : pages_) recording_.pages.push_back(finish_page(*page));
  } catch (const std::bad_alloc&) {
    give_up(Repeat::kTooLarge);
  }
  if (has_given_up()) return obstacle_.load();
  return std::move(recording_);
}

}  // namespace wg::repeats
