// Device memory that crosses between processes, for IPC handles and for pools alike.
#pragma once

#include "in_program/api/simulator.h"
#include "machine/driver/exports.h"

namespace wg::api {

// The devices stand still while its pages move. `pool` is as in the handle.
driver::ExportHandle export_memory(driver::Allocation& allocation, u64 pool = 0);

// What the process has already imported by this handle; null if nothing.
driver::Allocation* find_import(const driver::ExportHandle& handle);
// Maps it, and lists it as `wanted` says. Returns its address.
u64 import_memory(const driver::ExportHandle& handle, driver::Allocation wanted, memory::Rights rights);

inline driver::Import& import_of(const driver::Allocation& allocation) {
  return *std::static_pointer_cast<driver::Import>(allocation.source);
}

// The process's device in a slot of the machine; null if CUDA_VISIBLE_DEVICES hides it.
Device* device_in_slot(u32 slot);

// A handle of ours as the program's opaque bytes, and back.
template <class Opaque, class Handle>
Opaque opaque(const Handle& handle) {
  static_assert(sizeof(Handle) <= sizeof(Opaque));
  Opaque bytes{};
  store(&bytes, handle);
  return bytes;
}

}  // namespace wg::api
