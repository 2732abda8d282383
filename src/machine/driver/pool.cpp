#include "machine/driver/pool.h"

namespace wg::driver {
namespace {

constexpr u64 kAlignment = memory::Heap::kAlignment, kSmallestArena = kGiB;

u64 room_for(u64 size) { return round_up(size, kAlignment); }

void move_ranges(const memory::RangeAllocator& from, memory::RangeAllocator& to) {
  for (const auto& [start, size] : from.ranges()) to.release(start, size);
}

}  // namespace

Pool::Pool(Memory& memory, Location location, u64 limit)
    : memory_(memory),
      location_(location),
      limit_(limit != 0 ? round_up(std::min(limit, low_mask(48)), kGranule) : memory.heap(location).capacity()),
      rights_(location.own_rights()),
      checked_heap_(memory.space(), location.on_host ? memory::Heap::Kind::kHost : memory::Heap::Kind::kDevice,
                    memory::Heap::kNoLimit, rights_),
      redzones_(checked_heap_, memory.space()) {}

Pool::~Pool() {
  for (const u64 granule : backed_) memory_.heap(location_).unback(granule, kGranule);
  for (const auto& [start, size] : arenas_) memory_.space().release(start, size);
}

void Pool::set_rights(memory::Rights rights) {
  rights_ = rights;
  checked_heap_.set_rights(rights);
  for (const u64 granule : backed_) memory_.space().set_rights(granule, kGranule, rights);
  for (const std::weak_ptr<Import>& import : imports_) {
    if (const std::shared_ptr<Import> live = import.lock()) live->set_rights(rights);
  }
}

void Pool::add_import(const std::shared_ptr<Import>& import) {
  std::erase_if(imports_, [](const std::weak_ptr<Import>& each) { return each.expired(); });
  imports_.push_back(import);
  import->pool = handle;
}

std::optional<u64> Pool::take_backed(u64 size) {
  const std::optional<u64> address = free_.take(size, kAlignment);
  if (!address) return std::nullopt;
  for (u64 granule = round_down(*address, kGranule); granule < *address + size; granule += kGranule) {
    if (backed_.contains(granule)) continue;
    free_.release(*address, size);
    return std::nullopt;
  }
  return address;
}

std::optional<u64> Pool::grow(u64 size) {
  std::optional<u64> address = free_.take(size, kAlignment);
  if (!address) {
    const u64 arena_size = round_up(size, kSmallestArena);
    address = memory_.space().reserve(arena_size, kGranule);
    if (!address) return std::nullopt;
    arenas_[*address] = arena_size;
    if (arena_size > size) free_.release(*address + size, arena_size - size);
  }
  for (u64 granule = round_down(*address, kGranule); granule < *address + size; granule += kGranule) {
    if (backed_.contains(granule)) continue;
    if (reserved.now + kGranule > limit_ || !memory_.heap(location_).back(granule, kGranule, rights_)) {
      free_.release(*address, size);
      trim_to(0);
      return std::nullopt;
    }
    backed_.insert(granule);
    reserved.set(reserved.now + kGranule);
  }
  return address;
}

// Whether another stream's free is done depends on timing, so that is asked only if the pool would have to grow.
std::optional<u64> Pool::find_room(u64 size, Stream& stream) {
  const auto own = freed_.find(stream.id());
  if (const auto address = own == freed_.end() ? std::nullopt : own->second.ranges.take(size, kAlignment))
    return address;
  if (const std::optional<u64> address = take_backed(size)) return address;
  take_back_finished();
  if (const std::optional<u64> address = grow(size)) return address;
  // Rather than fail, wait for what has been freed.
  if (freed_.empty()) return grow(size);
  for (const auto& [id, freed] : std::map(freed_)) stream.wait_for(freed.after);
  stream.drain();
  trim_to(0);
  return grow(size);
}

std::optional<u64> Pool::allocate(u64 size, Stream& stream) {
  if (size > std::min(limit_, memory_.heap(location_).capacity())) return std::nullopt;
  const std::optional<u64> room = find_room(room_for(size), stream);
  if (!room) return std::nullopt;
  u64 address = *room;
  if (memory_.instruments().needs().redzones) {
    address = redzones_.allocate(size);
    rooms_[address] = *room;
  }
  memory_.add({.address = address,
               .size = size,
               .kind = Allocation::Kind::kPooled,
               .location = location_,
               .source = shared_from_this()});
  used.set(used.now + size);
  stream.announce_use(hooks::Operation::Kind::kAllocation, address, size);
  return address;
}

// For an allocation that is being freed.
u64 Pool::room_of(u64 address, std::function<bool()> is_unused) {
  if (!memory_.instruments().needs().redzones) return address;
  redzones_.free(address, std::move(is_unused));
  return rooms_.extract(address).mapped();
}

void Pool::free(u64 address, Stream& stream) {
  const u64 size = memory_.find(address)->size;
  stream.announce_use(hooks::Operation::Kind::kFree, address, size);
  const Marker after = stream.record();
  memory_.remove(address);
  used.now -= size;
  Freed& freed = freed_[stream.id()];
  freed.ranges.release(room_of(address, [after] { return after->is_reached(); }), room_for(size));
  freed.after = after;
}

void Pool::free_now(u64 address) {
  const Allocation removed = memory_.remove(address);
  free_.release(room_of(address, {}), room_for(removed.size));
}

void Pool::take_back_finished() {
  std::erase_if(freed_, [&](const auto& entry) {
    const bool is_done = entry.second.after->is_reached();
    if (is_done) move_ranges(entry.second.ranges, free_);
    return is_done;
  });
}

void Pool::trim_while(const std::function<bool()>& has_too_much) {
  take_back_finished();
  for (auto granule = backed_.end(); granule != backed_.begin() && has_too_much();) {
    if (!free_.is_free(*--granule, kGranule)) continue;
    memory_.heap(location_).unback(*granule, kGranule);
    granule = backed_.erase(granule);
    reserved.now -= kGranule;
  }
}

void Pool::trim_to(u64 bytes) {
  trim_while([&] { return reserved.now - kGranule >= bytes; });
}

void Pool::trim_to_threshold() {
  trim_while([&] { return reserved.now > release_threshold; });
}

}  // namespace wg::driver
