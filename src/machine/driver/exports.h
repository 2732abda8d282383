// Device memory that one process exports and others import. As on the card, they share whole pages, which last until
// the last of them lets go.
#pragma once

#include "machine/driver/foreign_file.h"
#include "machine/driver/memory.h"

namespace wg::driver {

// What a program carries between processes. It leads to an entry in the exporter's list, which says where the pages
// are.
struct ExportHandle {
  FileName list;
  u64 entry = 0;
  u64 pool = 0;  // What the processes know its pool by; 0 if it has none.
  u32 slot = 0;  // Of the card that holds it.
  u32 kind = 0;  // Tells a handle from other bytes.

  bool is_well_formed() const;
  auto operator<=>(const ExportHandle&) const = default;
};

// An allocation always gets the same handle. No device may be at work meanwhile. Throws Error.
ExportHandle export_allocation(Memory& memory, Allocation& allocation, u32 slot, u64 pool = 0);

// Another process's allocation, mapped here.
class Import {
 public:
  // Throws Error if the exporter has freed it, or has ended.
  Import(memory::AddressSpace& space, const ExportHandle& from, memory::Rights rights);
  Import(const Import&) = delete;
  Import& operator=(const Import&) = delete;
  ~Import();

  u64 address() const { return address_; }
  u64 size() const { return size_; }
  void set_rights(memory::Rights rights) { space_.set_rights(first_page_, mapped_, rights); }

  u32 openings = 1;
  void* pool = nullptr;  // The program's handle, if it came through one.

 private:
  void unmap();

  memory::AddressSpace& space_;
  u64 first_page_ = 0, mapped_ = 0, address_ = 0, size_ = 0;
};

}  // namespace wg::driver
