// Advice on managed memory. It is always where both sides can reach it, so advice changes no result, and is only kept
// for the program to read back.
#include "in_program/api/access_rights.h"
#include "in_program/api/array_formats.h"
#include "in_program/api/stream_work.h"

namespace wg::api {
namespace {

using driver::Advice;
using driver::Allocation;

constexpr u64 kPage = 4 * kKiB;

Allocation& managed_allocation(const void* pointer, size_t bytes) {
  Allocation* found = context().memory().find(address_of(pointer));
  require(found != nullptr && found->kind == Allocation::Kind::kManaged && found->holds(address_of(pointer), bytes));
  return *found;
}

// Visits each stretch of the range's pages that has been advised alike.
void for_each_stretch(const void* pointer, size_t bytes, const std::function<void(Advice&)>& visit) {
  require(bytes != 0);
  std::map<u64, Advice>& from_address = managed_allocation(pointer, bytes).advice;
  const u64 start = round_down(address_of(pointer), kPage), end = round_up(address_of(pointer) + bytes, kPage);
  from_address.try_emplace(0);
  for (const u64 edge : {start, end}) from_address.try_emplace(edge, std::prev(from_address.upper_bound(edge))->second);
  for (auto stretch = from_address.find(start); stretch->first < end; ++stretch) visit(stretch->second);
}

int place_of(cudaMemLocation location) {
  if (location_of(location).on_host) return cudaCpuDeviceId;
  require(simulator().device(location.id).card.gpu.has_concurrent_managed_access(), cudaErrorInvalidDevice);
  return location.id;
}

// The host is bit 0, and the devices follow.
u32 bit_of(int place) { return 1U << (place + 1); }

// What holds of the whole range.
Advice common_advice(const void* pointer, size_t bytes) {
  std::optional<Advice> common;
  for_each_stretch(pointer, bytes, [&](const Advice& own) {
    if (!common) common = own;
    common->is_read_mostly = common->is_read_mostly && own.is_read_mostly;
    common->accessed_by &= own.accessed_by;
    if (common->preferred != own.preferred) common->preferred = cudaInvalidDeviceId;
    if (common->prefetched != own.prefetched) common->prefetched = cudaInvalidDeviceId;
  });
  return common.value_or(Advice{});
}

int location_type_of(int place) {
  return place == cudaInvalidDeviceId ? cudaMemLocationTypeInvalid
         : place == cudaCpuDeviceId   ? cudaMemLocationTypeHost
                                      : cudaMemLocationTypeDevice;
}

int single_value(const Advice& advice, cudaMemRangeAttribute attribute) {
  switch (attribute) {
    case cudaMemRangeAttributeReadMostly: return advice.is_read_mostly ? 1 : 0;
    case cudaMemRangeAttributePreferredLocation:
    case cudaMemRangeAttributePreferredLocationId: return advice.preferred;
    case cudaMemRangeAttributePreferredLocationType: return location_type_of(advice.preferred);
    case cudaMemRangeAttributeLastPrefetchLocation:
    case cudaMemRangeAttributeLastPrefetchLocationId: return advice.prefetched;
    case cudaMemRangeAttributeLastPrefetchLocationType: return location_type_of(advice.prefetched);
    default: throw driver::Error(cudaErrorInvalidValue);
  }
}

}  // namespace

WG_BOTH(cudaMemPrefetchAsync, cuMemPrefetchAsync, const void* pointer, size_t bytes, cudaMemLocation location,
        unsigned flags, cudaStream_t stream) {
  uncaptured_stream(stream);
  require(flags == 0);
  for_each_stretch(pointer, bytes, [place = place_of(location)](Advice& advice) { advice.prefetched = place; });
}
WG_BOTH(cudaMemPrefetchBatchAsync, cuMemPrefetchBatchAsync, void** pointers, size_t* sizes, size_t count,
        cudaMemLocation* locations, size_t* firsts, size_t location_count, unsigned long long flags,
        cudaStream_t stream) {
  require(flags == 0 && pointers != nullptr && sizes != nullptr && locations != nullptr && location_count != 0 &&
          location_count <= count && out(firsts) == 0);
  for (size_t i = 0, location = 0; i < count; ++i) {
    if (location + 1 < location_count && firsts[location + 1] == i) ++location;
    cudaMemPrefetchAsync_body(pointers[i], sizes[i], locations[location], 0, stream);
  }
}
WG_BOTH(cudaMemAdvise, cuMemAdvise, const void* pointer, size_t bytes, cudaMemoryAdvise kind,
        cudaMemLocation location) {
  require(kind >= cudaMemAdviseSetReadMostly && kind <= cudaMemAdviseUnsetAccessedBy);
  const bool names_place = kind == cudaMemAdviseSetPreferredLocation || kind >= cudaMemAdviseSetAccessedBy;
  require(location.type != cudaMemLocationTypeInvalid);
  if (kind == cudaMemAdviseSetAccessedBy && location.type == cudaMemLocationTypeDevice)
    require(static_cast<size_t>(location.id) < simulator().hardware().devices.size());
  const int place = names_place ? place_of(location) : cudaInvalidDeviceId;
  for_each_stretch(pointer, bytes, [&](Advice& advice) {
    if (kind <= cudaMemAdviseUnsetReadMostly) {
      advice.is_read_mostly = kind == cudaMemAdviseSetReadMostly;
    } else if (kind <= cudaMemAdviseUnsetPreferredLocation) {
      advice.preferred = place;
    } else {
      advice.accessed_by =
          (advice.accessed_by & ~bit_of(place)) | (kind == cudaMemAdviseSetAccessedBy ? bit_of(place) : 0);
    }
  });
}
WG_BOTH(cudaMemRangeGetAttribute, cuMemRangeGetAttribute, void* data, size_t size, cudaMemRangeAttribute attribute,
        const void* pointer, size_t bytes) {
  const Advice advice = common_advice(pointer, bytes);
  require(data != nullptr && size != 0 && size % sizeof(int) == 0);
  const std::span values(static_cast<int*>(data), size / sizeof(int));
  std::vector<int> answer;
  if (attribute == cudaMemRangeAttributeAccessedBy) {
    for (const unsigned device : SetBits(advice.accessed_by >> 1)) answer.push_back(static_cast<int>(device));
    if ((advice.accessed_by & bit_of(cudaCpuDeviceId)) != 0) answer.push_back(cudaCpuDeviceId);
  } else {
    require(values.size() == 1);
    answer.push_back(single_value(advice, attribute));
  }
  answer.resize(values.size(), cudaInvalidDeviceId);
  std::ranges::copy(answer, values.begin());
}
WG_BOTH(cudaMemRangeGetAttributes, cuMemRangeGetAttributes, void** data, size_t* sizes,
        cudaMemRangeAttribute* attributes, size_t count, const void* pointer, size_t bytes) {
  require(data != nullptr && sizes != nullptr);
  for (const cudaMemRangeAttribute attribute : listed(attributes, count))
    cudaMemRangeGetAttribute_body(*data++, *sizes++, attribute, pointer, bytes);
}
WG_BOTH(cudaStreamAttachMemAsync, cuStreamAttachMemAsync, cudaStream_t stream, void* pointer, size_t bytes,
        unsigned flags) {
  const bool is_legacy = uncaptured_stream(stream)->kind() == driver::Stream::Kind::kLegacy;
  require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost || (flags == cudaMemAttachSingle && !is_legacy));
  // Only a whole allocation can be attached.
  const Allocation& whole = managed_allocation(pointer, bytes);
  require(address_of(pointer) == whole.address && (bytes == 0 || bytes == whole.size));
}

}  // namespace wg::api
