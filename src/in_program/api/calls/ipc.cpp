// Handles by which processes share memory and events.
#include "in_program/api/shared_memory.h"
#include "machine/driver/shared_event.h"

namespace wg::api {
namespace {

using driver::Allocation;
using driver::SharedEvent;

[[noreturn]] void refuse_own_handle() {
  throw driver::Error(cudaErrorDeviceUninitialized,
                      Diagnostic{"a process opens an IPC handle of its own", "such a handle is for other processes",
                                 "use the pointer or the event itself"});
}

void check_reach(const Device& user, u32 slot) {
  const std::vector<gpus::Card>& cards = simulator().machine().cards;
  if (slot == user.card.slot || (slot < cards.size() && user.card.can_reach(cards[slot]))) return;
  throw driver::Error(cudaErrorPeerAccessUnsupported,
                      Diagnostic{text("GPU {} cannot map memory of GPU {}", user.card.slot, slot),
                                 "there is no peer access between the two", "open the handle on the GPU that made it"});
}

}  // namespace

WG_BOTH(cudaIpcGetMemHandle, cuIpcGetMemHandle, cudaIpcMemHandle_t* handle, void* pointer) {
  Allocation* found = context().memory().find(address_of(pointer));
  require(handle != nullptr && found != nullptr && found->kind == Allocation::Kind::kDevice && !found->is_variable);
  *handle = opaque<cudaIpcMemHandle_t>(export_memory(*found));
}
// A handle that is opened again gives the same address, and must be closed as often.
WG_BOTH(cudaIpcOpenMemHandle, cuIpcOpenMemHandle, void** pointer, cudaIpcMemHandle_t given, unsigned flags) {
  const driver::Context& user = context();
  const auto handle = load<driver::ExportHandle>(&given);
  require(pointer != nullptr && flags == cudaIpcMemLazyEnablePeerAccess && handle.is_well_formed() && handle.pool == 0);
  if (handle.list.is_own()) refuse_own_handle();
  check_reach(simulator().current_device(), handle.slot);

  const memory::Rights wanted = memory::use_by(user.ordinal());
  if (const Allocation* known = find_import(handle)) {
    import_of(*known).set_rights(user.memory().space().rights(known->address, known->size) | wanted);
    ++import_of(*known).openings;
    *pointer = pointer_to(known->address);
    return;
  }
  const Device* holder = device_in_slot(handle.slot);
  const driver::Location location{holder != nullptr ? holder->ordinal : user.ordinal()};
  *pointer =
      pointer_to(import_memory(handle, {.kind = Allocation::Kind::kImported, .owner = &user, .location = location},
                               user.memory().heap(location).rights() | wanted));
}
// As a free does, it waits for the device.
WG_BOTH(cudaIpcCloseMemHandle, cuIpcCloseMemHandle, void* pointer) {
  simulator().check_unsafe_call();
  context().synchronize();
  const Allocation* found = simulator().memory().find(address_of(pointer));
  require(found != nullptr && found->kind == Allocation::Kind::kImported && found->address == address_of(pointer));
  if (--import_of(*found).openings == 0) simulator().memory().remove(found->address);
}

WG_BOTH(cudaIpcGetEventHandle, cuIpcGetEventHandle, cudaIpcEventHandle_t* handle, cudaEvent_t event) {
  require(event != nullptr);
  const std::shared_ptr<SharedEvent> shared = simulator().event(event)->shared;
  require(shared != nullptr && shared->handle().file.is_own(), cudaErrorInvalidResourceHandle);
  out(handle) = opaque<cudaIpcEventHandle_t>(shared->handle());
}
WG_BOTH(cudaIpcOpenEventHandle, cuIpcOpenEventHandle, cudaEvent_t* result, cudaIpcEventHandle_t given) {
  const auto event = std::make_shared<Event>(Event{&context(), cudaEventInterprocess | cudaEventDisableTiming});
  const auto handle = load<SharedEvent::Handle>(&given);
  require(result != nullptr);
  require(handle.is_well_formed(), cudaErrorMapBufferObjectFailed);
  if (handle.file.is_own()) refuse_own_handle();
  event->shared = std::make_shared<SharedEvent>(simulator().memory(), handle);
  *result = event->handle = simulator().events.add<cudaEvent_t>(event);
}

}  // namespace wg::api
