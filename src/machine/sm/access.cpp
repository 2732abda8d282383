#include "machine/sm/access.h"

#include "machine/sm/dispatch_view.h"
#include "support/text.h"

namespace wg::sm {
namespace {

[[noreturn, gnu::cold]] void fail(Fault::Kind kind, const Request& request, std::string_view space, u64 address,
                                  size_t place, const std::string& problem) {
  const char* verb = request.kind == AccessKind::kLoad    ? "reads"
                     : request.kind == AccessKind::kStore ? "writes"
                                                          : "updates";
  throw Fault(kind,
              text("it {} {} byte{} at {} address {:#x}, which {}", verb, request.bytes, request.bytes == 1 ? "" : "s",
                   space, address, problem),
              static_cast<u32>(place));
}

void check_alignment(const Request& request, std::string_view space, u64 address, size_t place) {
  if ((address & (request.alignment - 1)) == 0) return;
  fail(Fault::Kind::kMisalignedAddress, request, space, address, place,
       text("is no multiple of {}", request.alignment));
}

u8* locate_shared(const Block& block, const Request& request, u64 address, size_t place) {
  const u32 offset = low_word(address) & kSharedOffsetMask;
  check_alignment(request, "shared", offset, place);
  if (u64{offset} + request.bytes > block.launch->shared_bytes) {
    fail(Fault::Kind::kIllegalAddress, request, "shared", offset, place,
         text("is outside the {} bytes that the block has", block.launch->shared_bytes));
  }
  return block.shared() + offset;
}

Location locate_local(const Block& block, const Request& request, u64 address, size_t place) {
  const u32 local = low_word(address) & kSharedOffsetMask, size = block.launch->local_bytes;
  check_alignment(request, "local", local, place);
  const u32 offset = local - (kStackTop - size);
  if (u64{offset} + request.bytes > size) {
    fail(Fault::Kind::kIllegalAddress, request, "local", local, place,
         text("is outside the thread's {}-byte stack", size));
  }
  return {reinterpret_cast<u8*>(block.local_row(offset / 4) + place) + offset % 4, block.stride() * sizeof(u32)};
}

u8* locate_global(const Group& group, const Request& request, u64 address, size_t place) {
  check_alignment(request, "global", address, place);
  const memory::AddressSpace& memory = *group.launch.memory;
  const Launch& launch = group.launch;
  const auto reach = [&](AccessKind kind) {
    if (launch.tap != nullptr) return launch.tap->reach(kind, address, request.bytes);
    return memory.translate(address, request.bytes, kind == AccessKind::kLoad ? launch.to_read : launch.to_write);
  };
  if (u8* data = reach(request.kind)) return data;
  constexpr u64 kNearNull = kGiB;
  fail(Fault::Kind::kIllegalAddress, request, "global", address, place,
       address < kNearNull         ? "is at or near a null pointer"
       : !memory.contains(address) ? "is not memory that the GPU can reach; is it a plain host pointer?"
       : memory.translate(address, request.bytes) == nullptr ? "is in no allocation: it is out of bounds, or was freed"
       : reach(AccessKind::kLoad) != nullptr
           ? "is mapped for reading only"
           : "this GPU has no access to; enable peer access, or set the access of the pool or mapping");
}

void tell_watchers(const Group& group, const Request& request, u64 address, size_t place) {
  for (const auto& watcher : group.block.cluster.watchers)
    watcher->reached(DispatchView(*group.current, group),
                     {request.space, request.kind, low_word(place), address, request.bytes});
}

}  // namespace

Space space_of(const Group& group, u64 generic_address) {
  const memory::AddressSpace& memory = *group.launch.memory;
  if (high_word(generic_address) == high_word(memory.shared_window())) return Space::kShared;
  return generic_address - memory.local_window() <= kSharedOffsetMask ? Space::kLocal : Space::kGlobal;
}

Block& block_holding(const Group& group, u32 shared_address, size_t place) {
  const u32 rank = shared_address >> kSharedOffsetBits;
  if (rank < group.block.cluster.size()) return group.block.cluster.block(rank);
  throw Fault(Fault::Kind::kIllegalAddress,
              text("it uses shared address {:#x}, which is in no block of its cluster", shared_address),
              static_cast<u32>(place));
}

u8* locate_in_cluster(const Group& group, const Request& request, u32 address, size_t place) {
  return locate_shared(block_holding(group, address, place), request, address, place);
}

u8* locate_in_bulk(const Group& group, const Request& request, u32 address, size_t place) {
  tell_watchers(group, request, address, place);
  return locate_in_cluster(group, request, address, place);
}

u8* locate_indirect(const Group& group, const Request& request, u64 address, size_t place) {
  if (request.space == Space::kGlobal) tell_watchers(group, request, address, place);
  return locate(group, request, address, place).data;
}

Location locate(const Group& group, const Request& request, u64 address, size_t place) {
  const bool generic = request.space == Space::kGeneric;
  switch (generic ? space_of(group, address) : request.space) {
    case Space::kShared:
      return {generic ? locate_in_cluster(group, request, low_word(address), place)
                      : locate_shared(group.block, request, address, place),
              4};
    case Space::kLocal: return locate_local(group.block, request, address, place);
    default: return {locate_global(group, request, address, place), 4};
  }
}

}  // namespace wg::sm
