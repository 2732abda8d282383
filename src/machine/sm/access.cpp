#include "machine/sm/access.h"

#include "machine/sm/dispatch_view.h"
#include "support/text.h"

namespace wg::sm {
namespace {

[[noreturn, gnu::cold]] void fail(Fault::Kind kind, const LaneAccess& access, std::string_view space, u64 address,
                                  size_t place, const std::string& problem) {
  const char* verb = access.kind == AccessKind::kLoad    ? "reads"
                     : access.kind == AccessKind::kStore ? "writes"
                                                         : "updates";
  throw Fault(kind,
              text("it {} {} byte{} at {} address {:#x}, which {}", verb, access.bytes, access.bytes == 1 ? "" : "s",
                   space, address, problem),
              static_cast<u32>(place));
}

void check_alignment(const LaneAccess& access, std::string_view space, u64 address, size_t place) {
  if ((address & (access.alignment - 1)) == 0) return;
  fail(Fault::Kind::kMisalignedAddress, access, space, address, place, text("is no multiple of {}", access.alignment));
}

u8* locate_shared(const Block& block, const LaneAccess& access, u64 address, size_t place) {
  const u32 offset = low_word(address) & kSharedOffsetMask;
  check_alignment(access, "shared", offset, place);
  if (u64{offset} + access.bytes > block.launch->shared_bytes) {
    fail(Fault::Kind::kIllegalAddress, access, "shared", offset, place,
         text("is outside the {} bytes that the block has", block.launch->shared_bytes));
  }
  return block.shared() + block.launch->shared_offset(place / kLanes) + offset;
}

Location locate_local(const Block& block, const LaneAccess& access, u64 address, size_t place) {
  const u32 local = low_word(address) & kSharedOffsetMask, size = block.launch->local_bytes;
  check_alignment(access, "local", local, place);
  const u32 offset = local - (kStackTop - size);
  if (u64{offset} + access.bytes > size) {
    fail(Fault::Kind::kIllegalAddress, access, "local", local, place,
         text("is outside the thread's {}-byte stack", size));
  }
  return {reinterpret_cast<u8*>(block.local_row(offset / 4) + place) + offset % 4, block.stride() * sizeof(u32)};
}

u8* locate_global(const Group& group, const LaneAccess& access, u64 address, size_t place) {
  check_alignment(access, "global", address, place);
  const memory::AddressSpace& memory = *group.launch.memory;
  const Launch& launch = group.launch;
  const auto reach = [&](AccessKind kind) {
    if (launch.tap != nullptr) return launch.tap->reach(kind, address, access.bytes);
    return memory.translate(address, access.bytes, kind == AccessKind::kLoad ? launch.to_read : launch.to_write);
  };
  if (u8* data = reach(access.kind)) {
    if (launch.follower != nullptr) launch.follower->reaching(access.kind, address, access.bytes, data);
    return data;
  }
  if (const Space window = space_of(group, address); window != Space::kGlobal) {
    fail(Fault::Kind::kInvalidAddressSpace, access, "global", address, place,
         text("is in {} memory; a kernel cannot pass such a pointer to another",
              window == Space::kShared ? "shared" : "local"));
  }
  constexpr u64 kNearNull = kGiB;
  fail(Fault::Kind::kIllegalAddress, access, "global", address, place,
       address < kNearNull         ? "is at or near a null pointer"
       : !memory.contains(address) ? "is not memory that the GPU can reach; is it a plain host pointer?"
       : memory.translate(address, access.bytes) == nullptr ? "is in no allocation: it is out of bounds, or was freed"
       : reach(AccessKind::kLoad) != nullptr
           ? "is mapped for reading only"
           : "this GPU has no access to; enable peer access, or set the access of the pool or mapping");
}

void tell_watchers(const Group& group, const LaneAccess& access, u64 address, size_t place) {
  const DispatchView dispatch(*group.current, group);
  const hooks::Reach reach{access.space, access.kind, low_word(place), address, access.bytes};
  for (const auto& watcher : group.block.cluster.watchers) watcher->reached(dispatch, reach);
  if (group.launch.follower != nullptr) group.launch.follower->reached(dispatch, reach);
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

u8* locate_in_cluster(const Group& group, const LaneAccess& access, u32 address, size_t place) {
  return locate_shared(block_holding(group, address, place), access, address, place);
}

u8* locate_in_bulk(const Group& group, const LaneAccess& access, u32 address, size_t place) {
  tell_watchers(group, access, address, place);
  return locate_in_cluster(group, access, address, place);
}

u8* locate_indirect(const Group& group, const LaneAccess& access, u64 address, size_t place) {
  if (access.space == Space::kGlobal) tell_watchers(group, access, address, place);
  return locate(group, access, address, place).data;
}

Location locate(const Group& group, const LaneAccess& access, u64 address, size_t place) {
  const bool generic = access.space == Space::kGeneric;
  switch (generic ? space_of(group, address) : access.space) {
    case Space::kShared:
      return {generic ? locate_in_cluster(group, access, low_word(address), place)
                      : locate_shared(group.block, access, address, place),
              4};
    case Space::kLocal: return locate_local(group.block, access, address, place);
    default: return {locate_global(group, access, address, place), 4};
  }
}

}  // namespace wg::sm
