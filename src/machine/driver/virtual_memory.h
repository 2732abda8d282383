// Virtual memory management: addresses and memory are made apart, and the program maps one onto the other.
#pragma once

#include "machine/driver/memory.h"

namespace wg::driver {

// Part of a file in the host's memory, so that it can be mapped twice or passed to another process.
class PhysicalMemory {
 public:
  // These throw Error. Memory that is not exportable shares one file, as a process has few descriptors.
  PhysicalMemory(Memory& memory, Location location, u64 size, bool exportable);
  PhysicalMemory(Memory& memory, Location location, int exported);
  PhysicalMemory(const PhysicalMemory&) = delete;
  PhysicalMemory& operator=(const PhysicalMemory&) = delete;
  ~PhysicalMemory();

  Location location() const { return location_; }
  u64 size() const { return size_; }
  bool is_exportable() const { return is_exportable_; }
  // A descriptor for the program to own.
  int export_descriptor() const;
  [[nodiscard]] bool map_at(u64 address) const;

  void* handle = nullptr;

 private:
  Memory& memory_;
  Location location_;
  u64 size_ = 0, offset_ = 0, charged_ = 0;
  int descriptor_ = -1;
  bool is_exportable_ = true;
};

// Every call throws Error if the card would refuse it.
class VirtualMemory {
 public:
  struct Range {
    u64 start = 0, size = 0;
  };

  explicit VirtualMemory(Memory& memory) : memory_(memory) {}

  u64 reserve(u64 size, u64 alignment);
  void release(u64 address, u64 size);
  std::optional<Range> reservation_at(u64 address) const;

  void map(u64 address, u64 size, const std::shared_ptr<PhysicalMemory>& physical);
  void unmap(u64 address, u64 size);
  // Changes the rights in `which` to those in `given`.
  void set_rights(u64 address, u64 size, memory::Rights which, memory::Rights given);

 private:
  // Those in a range that lies in one reservation and cuts none of them.
  std::vector<Range> mappings_in(u64 address, u64 size) const;

  Memory& memory_;
  std::map<u64, u64> reservations_, mappings_;  // Sizes by start.
};

}  // namespace wg::driver
