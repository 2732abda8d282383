#include "in_program/native/injected/snapshot.h"

#include <algorithm>

#include "in_program/native/injected/injected.h"

namespace wg::native {
namespace {

using records::BufferUse;

// The start and end of the allocation that holds an address.
std::optional<std::pair<u64, u64>> allocation_at(u64 address) {
  CUdeviceptr start = 0;
  size_t size = 0;
  if (address == 0 || WG_CUDA(cuMemGetAddressRange, &start, &size, CUdeviceptr{address}) != CUDA_SUCCESS)
    return std::nullopt;
  return std::pair<u64, u64>(start, start + size);
}

}  // namespace

Snapshot::Snapshot(Bytes arguments, const CardAllocations& allocations) : allocations_(allocations) {
  std::map<u64, u32> starts;
  for (u32 offset = 0; offset + 4 <= arguments.size(); offset += 4) {
    const u64 address = offset % 8 == 0 && offset + 8 <= arguments.size() ? load<u64>(&arguments[offset]) : 0;
    if (allocation_at(address)) starts.emplace(address, offset);
    if (starts.contains(address) || (address != 0 && allocation_at(address - 1))) {
      offset += 4;
    } else {
      scalars_.push_back({offset, load<u32>(&arguments[offset])});
    }
  }
  for (const auto& [address, allocation] : allocations.all()) starts.emplace(address, BufferUse::kNoParameter);
  for (auto start = starts.begin(); start != starts.end(); ++start) {
    const auto allocation = allocation_at(start->first);
    if (!allocation) continue;  // It has been freed.
    const u64 end =
        std::next(start) == starts.end() ? allocation->second : std::min(allocation->second, std::next(start)->first);
    BufferUse& buffer =
        buffers_.emplace_back(BufferUse{.address = start->first,
                                        .size = end - start->first,
                                        .allocation = allocations.allocation_at(start->first).value_or(Extent{}).id,
                                        .pointer = start->second,
                                        .is_on_host = kind_at(start->first) != Extent::Kind::kDevice});
    buffer.whole_digest = digest_on_card(buffer.address, buffer.size);
  }
}

void Snapshot::finish(records::CapturedLaunch& launch, std::set<u64>& outputs) {
  launch.scalars = scalars_;
  records::PointerFinder pointers = allocations_.pointer_finder();
  for (BufferUse& buffer : buffers_) {
    const bool is_argument = buffer.pointer != BufferUse::kNoParameter;
    const u64 role = scramble(buffer.address) + buffer.pointer;
    if (digest_on_card(buffer.address, buffer.size) != buffer.whole_digest || outputs.contains(role)) {
      outputs.insert(role);
      buffer.whole_digest = 0;
      buffer.written_end = buffer.size;
      const auto read = [&](u64 offset, std::span<u8> bytes, std::span<u8> written) {
        copy_out(buffer.address + offset, bytes);
        std::ranges::fill(written, 0xff);
        if (bytes.size() % 8 != 0) written.back() = static_cast<u8>(low_mask(bytes.size() % 8));
      };
      records::keep_output(buffer, read, settings().store_of_pass(), &pointers);
    }
    if (buffer.is_output() || is_argument) launch.buffers.push_back(buffer);
  }
}

}  // namespace wg::native
