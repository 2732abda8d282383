#include "in_program/native/injected/allocations.h"

#include <unistd.h>

#include <ranges>

#include "in_program/native/injected/injected.h"
#include "records/results.h"
#include "support/diagnostic.h"

namespace wg::native {

using records::ResultNote;

std::optional<Extent::Kind> kind_at(u64 address) {
  unsigned managed = 0, type = 0;
  WG_CUDA(cuPointerGetAttribute, static_cast<void*>(&managed), CU_POINTER_ATTRIBUTE_IS_MANAGED, CUdeviceptr{address});
  WG_CUDA(cuPointerGetAttribute, static_cast<void*>(&type), CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CUdeviceptr{address});
  if (managed != 0) return Extent::Kind::kManaged;
  if (type == 0) return std::nullopt;
  return type == CU_MEMORYTYPE_HOST ? Extent::Kind::kPinned : Extent::Kind::kDevice;
}

void copy_out(u64 address, std::span<u8> to) {
  const CUresult status = WG_CUDA(cuMemcpyDtoH, static_cast<void*>(to.data()), CUdeviceptr{address}, to.size());
  if (status != CUDA_SUCCESS)
    throw Stop({"cannot read a buffer from the card",
                text("the driver answers with error {}", static_cast<int>(status)),
                "look for a fault with warpglass check"});
}

u64 digest_on_card(u64 address, u64 size) {
  constexpr u64 kChunkBytes = 4 * kMiB;
  std::vector<u8> chunk;
  u64 digest = 0;
  for (u64 offset = 0; offset < size; offset += kChunkBytes) {
    chunk.resize(std::min(kChunkBytes, size - offset));
    copy_out(address + offset, chunk);
    digest = records::digest_of(chunk, digest);
  }
  return digest;
}

void CardAllocations::add(u64 address, u64 size) {
  Extent made{address, size, ++last_id_, kind_at(address).value_or(Extent::Kind::kDevice)};
  if (made.is_on_host()) {
    made.rank = made_on_host_[{gettid(), size}]++;
    sink().put(ResultNote{.kind = ResultNote::Kind::kAllocated, .amount = size});
  }
  living_[address] = made;
}

// The forms of each call have their first parameters in common.
void CardAllocations::note(std::string_view name, const CUpti_CallbackData& call) {
  if (name.starts_with("cuMemAllocPitch")) {
    const auto& given = parameters_of<cuMemAllocPitch_v2_params>(call);
    add(*given.dptr, *given.pPitch * given.Height);
  } else if (name.starts_with("cuMemAlloc") || name.starts_with("cuMemHostAlloc")) {
    const auto& given = parameters_of<cuMemAlloc_v2_params>(call);
    add(*given.dptr, given.bytesize);
  } else if (name.starts_with("cuMemHostRegister")) {
    const auto& given = parameters_of<cuMemHostRegister_v2_params>(call);
    add(address_of(given.p), given.bytesize);
  } else if (name.starts_with("cuModuleGetGlobal") || name.starts_with("cuLibraryGetManaged")) {
    const auto& given = parameters_of<cuModuleGetGlobal_v2_params>(call);
    const bool is_new = given.dptr != nullptr && given.bytes != nullptr && !allocation_at(*given.dptr);
    if (is_new && kind_at(*given.dptr) == Extent::Kind::kManaged) add(*given.dptr, *given.bytes);
  } else if (name.starts_with("cuMemFree") || name.starts_with("cuMemHostUnregister")) {
    living_.erase(parameters_of<cuMemFree_v2_params>(call).dptr);
  } else if (name.starts_with("cuDevicePrimaryCtxRe") || name.starts_with("cuCtxDestroy")) {
    std::erase_if(living_, [](const auto& entry) { return !kind_at(entry.first); });
  } else if (name == "cuMemCreate" &&
             parameters_of<cuMemCreate_params>(call).prop->location.type != CU_MEM_LOCATION_TYPE_DEVICE) {
    sink().put(ResultNote{.kind = ResultNote::Kind::kUnseen,
                          .text = "a real card does not show writes to host memory from cuMemCreate"});
  }
}

std::optional<Extent> CardAllocations::allocation_at(u64 address) const {
  const auto after = living_.upper_bound(address);
  if (after == living_.begin() || !std::prev(after)->second.holds(address)) return std::nullopt;
  return std::prev(after)->second;
}

std::vector<Extent> CardAllocations::of_size(u64 size) const {
  std::vector<Extent> found;
  for (const Extent& allocation : living_ | std::views::values) {
    if (allocation.size == size) found.push_back(allocation);
  }
  return found;
}

records::PointerFinder CardAllocations::pointer_finder() const {
  return {*this, [](const Extent& allocation) { return digest_on_card(allocation.address, allocation.size); }};
}

}  // namespace wg::native
