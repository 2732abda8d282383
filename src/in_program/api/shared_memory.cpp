#include "in_program/api/shared_memory.h"

namespace wg::api {
namespace {

std::map<driver::ExportHandle, std::weak_ptr<driver::Import>>& imports() {
  static auto* const all = new std::map<driver::ExportHandle, std::weak_ptr<driver::Import>>;
  return *all;
}

}  // namespace

driver::ExportHandle export_memory(driver::Allocation& allocation, u64 pool) {
  std::vector<std::unique_lock<std::mutex>> pauses;
  if (allocation.exported == nullptr) {
    for (const auto& [handle, each] : simulator().contexts) pauses.push_back(each->device().pause());
  }
  const u32 slot = simulator().hardware().devices[allocation.location.device].card.slot;
  return driver::export_allocation(simulator().memory(), allocation, slot, pool);
}

driver::Allocation* find_import(const driver::ExportHandle& handle) {
  const auto known = imports().find(handle);
  const std::shared_ptr<driver::Import> import = known == imports().end() ? nullptr : known->second.lock();
  return import == nullptr ? nullptr : simulator().memory().find(import->address());
}

u64 import_memory(const driver::ExportHandle& handle, driver::Allocation wanted, memory::Rights rights) {
  const auto import = std::make_shared<driver::Import>(simulator().memory().space(), handle, rights);
  std::erase_if(imports(), [](const auto& entry) { return entry.second.expired(); });
  imports()[handle] = import;
  wanted.address = import->address();
  wanted.size = import->size();
  wanted.source = import;
  simulator().memory().add(std::move(wanted));
  return import->address();
}

Device* device_in_slot(u32 slot) {
  for (Device& device : simulator().hardware().devices) {
    if (device.card.slot == slot) return &device;
  }
  return nullptr;
}

}  // namespace wg::api
