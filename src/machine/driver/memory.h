// The allocations that a program has made, on every device, and the driver's own.
#pragma once

#include <map>
#include <memory>

#include "machine/gpus/gpu.h"
#include "machine/hooks/instrument.h"
#include "machine/memory/heap.h"

namespace wg::driver {

class Context;
class Redzones;

// Where memory is: on a device, or on the host.
struct Location {
  u32 device = 0;
  bool on_host = false;

  // What a device has to its own memory from the start.
  memory::Rights own_rights() const { return on_host ? 0 : memory::use_by(device); }
};

// What the program has said of part of a managed allocation. A place is a device, -1 for the host, or -2 for none.
struct Advice {
  bool is_read_mostly = false;
  int preferred = -2, prefetched = -2;
  u32 accessed_by = 0;
};

struct Allocation {
  enum class Kind : u8 {
    kDevice,
    kManaged,
    kPinned,
    kRegistered,
    kImported,  // Another process's, through an IPC handle.
    // These belong to no context.
    kPooled,
    kMapped,
    kGraph,
    kImportedFromPool,
  };

  u64 address = 0, size = 0;
  Kind kind = Kind::kDevice;
  u32 flags = 0;
  const Context* owner = nullptr;
  bool is_variable = false;  // It belongs to a module, and the program cannot free it.
  Location location;
  // Keeps the memory there. For kPooled it is the Pool, for kMapped the PhysicalMemory, and when imported the Import.
  std::shared_ptr<void> source;
  u64 id = 0;
  bool has_blocking_copies = false;      // Copies within the device wait for their end, as those to the host do.
  std::map<u64, Advice> advice;          // From each address on.
  std::shared_ptr<const void> exported;  // Keeps its handle valid, once it has one.

  bool is_on_host() const { return kind == Kind::kPinned || kind == Kind::kRegistered || location.on_host; }
  bool holds(u64 from, u64 bytes) const { return from - address <= size && bytes <= size - (from - address); }
};

// Memory that is freed with its holder.
class Buffer {
 public:
  // Throws Error if the heap is full. The instruments that are given learn of it, as memory of the driver's own.
  Buffer(memory::Heap& heap, const memory::AddressSpace& space, u64 size,
         const hooks::Instruments& instruments = hooks::Instruments::none());
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  u64 address() const { return address_; }
  u64 size() const { return size_; }
  // The driver's own window on it.
  std::span<u8> bytes() const { return {space_.translate(address_, size_), size_}; }

 private:
  memory::Heap& heap_;
  const memory::AddressSpace& space_;
  const hooks::Instruments& instruments_;
  u64 address_, size_;
};

class Memory {
 public:
  // The instruments must outlive it, and every context that uses it.
  Memory(const std::vector<gpus::Gpu>& devices, u64 seed,
         const hooks::Instruments& instruments = hooks::Instruments::none());

  const hooks::Instruments& instruments() const { return instruments_; }

  memory::AddressSpace& space() { return space_; }
  const memory::AddressSpace& space() const { return space_; }
  memory::Heap& heap(Location location) { return location.on_host ? host_ : *devices_[location.device]; }

  // `wanted.address` matters only for registered memory. Throws Error.
  u64 allocate(Allocation wanted);
  // Lists memory that something else supplies.
  void add(Allocation made);
  // The memory stays until the result is dropped.
  Allocation remove(u64 address);
  void remove_all_of(const Context& owner);
  // The allocation that an address is in, or null.
  Allocation* find(u64 address);

  // The driver's buffers share no page with the program's, so a small overrun cannot reach them.
  std::unique_ptr<Buffer> device_buffer(u64 size) { return own_buffer(own_device_, size); }
  std::unique_ptr<Buffer> host_buffer(u64 size) { return own_buffer(own_host_, size); }

 private:
  std::shared_ptr<void> register_range(u64 address, u64 size);
  std::unique_ptr<Buffer> own_buffer(memory::Heap& heap, u64 size) {
    return std::make_unique<Buffer>(heap, space_, size, instruments_);
  }
  void move_between_redzones(Allocation& allocation, memory::Heap& heap);

  const hooks::Instruments& instruments_;
  memory::AddressSpace space_;
  std::vector<std::unique_ptr<memory::Heap>> devices_;
  memory::Heap host_, own_device_, own_host_;
  std::map<const memory::Heap*, std::shared_ptr<Redzones>> redzones_;
  std::map<u64, Allocation> allocations_;
  u64 last_id_ = 0;
};

// Whether the process has every page of a range of its ordinary memory.
bool is_mapped_on_host(u64 address, u64 size);

}  // namespace wg::driver
