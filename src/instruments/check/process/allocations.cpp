#include "instruments/check/process/allocations.h"

#include "support/text.h"

namespace wg::check {
namespace {

using AllocationKind = hooks::AllocationInfo::Kind;

u64 distance(const Allocation& allocation, u64 address) {
  if (address < allocation.address) return allocation.address - address;
  return allocation.holds(address, 1) ? 0 : address - allocation.address - allocation.size + 1;
}

std::string name_of(const Allocation& allocation) {
  constexpr std::array<std::string_view, 6> kNames{"device", "pool", "managed", "pinned", "", ""};
  const std::string_view kind = kNames[static_cast<size_t>(allocation.kind)];
  return text("{}{}allocation of {} bytes", kind, kind.empty() ? "" : " ", allocation.size);
}

}  // namespace

// The host's writes are seen only by the page. That will do for managed memory, which is for kernels' results too.
void Allocations::add(hooks::AllocationInfo info) {
  if (info.is_variable) info.kind = AllocationKind::kOther;  // The program neither fills nor frees it.

  auto first = freed_.lower_bound(info.address);
  if (first != freed_.begin() && std::prev(first)->second->holds(info.address, 1)) --first;
  freed_.erase(first, freed_.lower_bound(info.address + info.size));
  const bool is_fresh =
      (info.kind <= AllocationKind::kPooled && !info.is_on_host) || info.kind == AllocationKind::kManaged;
  const StackId made = info.kind == AllocationKind::kDriver ? 0 : findings_.capture_stack();
  live_[info.address] =
      std::make_shared<Allocation>(Allocation{info, made, {}, false, {info.size, is_fresh ? kNeverWritten : kDefined}});
}

void Allocations::remove(Allocation& allocation, StackId where) {
  const auto found = live_.find(allocation.address);
  if (found == live_.end() || found->second.get() != &allocation) return;
  allocation.freed = where;
  allocation.definedness = {allocation.size, kDefined};
  allocation.footprints.clear();
  if (allocation.kind != AllocationKind::kDriver) freed_[allocation.address] = found->second;
  live_.erase(found);
}

std::shared_ptr<Allocation> Allocations::at(u64 address) const {
  const auto after = live_.upper_bound(address);
  return after != live_.begin() && std::prev(after)->second->holds(address, 1) ? std::prev(after)->second : nullptr;
}

const Allocation* Allocations::nearest(u64 address) const {
  const Allocation* best = nullptr;
  for (const ByAddress* table : {&live_, &freed_}) {
    const auto after = table->upper_bound(address);
    for (const auto& entry : {after == table->begin() ? table->end() : std::prev(after), after}) {
      if (entry == table->end() || entry->second->kind == AllocationKind::kDriver) continue;
      if (best == nullptr || distance(*entry->second, address) < distance(*best, address)) best = entry->second.get();
    }
  }
  return best != nullptr && distance(*best, address) <= 16 * kGiB ? best : nullptr;
}

std::vector<Party> Allocations::history_of(const Allocation& allocation) const {
  if (allocation.kind == AllocationKind::kDriver) return {};
  std::vector<Party> history{
      findings_.host_party(text("the {} at {:#x} was made", name_of(allocation), allocation.address), allocation.made)};
  if (allocation.freed) history.push_back(findings_.host_party("it was freed", *allocation.freed));
  return history;
}

std::string Allocations::describe(const Allocation& allocation, u64 address) {
  const std::string name = name_of(allocation);
  return text("byte {} of {} {}", static_cast<i64>(address - allocation.address), name.starts_with('a') ? "an" : "a",
              name);
}

FindingKind Allocations::kind_for(u64 address) const {
  const Allocation* near = nearest(address);
  return near != nullptr && near->freed && near->holds(address, 1) ? FindingKind::kUseAfterFree
                                                                   : FindingKind::kOutOfBounds;
}

// A signed index that has wrapped is 2^32 elements too low, and a pointer that was kept in an int has lost its top.
std::optional<records::Finding> Allocations::as_overflow(std::string_view what, u64 address) const {
  for (const u64 element : {1, 2, 4, 8, 16}) {
    const u64 meant = address + (element << 32);
    const std::shared_ptr<Allocation> allocation = at(meant);
    if (allocation == nullptr || meant - allocation->address < element << 31) continue;
    return records::Finding{
        FindingKind::kOutOfBounds,
        text("{} at {:#x}, which is exactly 2^32 {} below {}", what, address,
             element == 1 ? "bytes" : text("elements of {} bytes", element), describe(*allocation, meant)),
        "an index has overflowed 32 bits, so compute it in 64",
        {},
        history_of(*allocation)};
  }
  const bool is_short = address >= 16 * kMiB && (high_word(address) == 0 || high_word(address) == ~0U);
  for (const auto& [start, allocation] : live_) {
    const u64 meant = start + low_word(address - start);
    if (!is_short || allocation->kind == AllocationKind::kDriver || !allocation->holds(meant, 1)) continue;
    return records::Finding{
        FindingKind::kOutOfBounds,
        text("{} at {:#x}, which is the low 32 bits of the address of {}", what, address, describe(*allocation, meant)),
        "a pointer has passed through a 32-bit integer, so keep it in 64 bits",
        {},
        history_of(*allocation)};
  }
  return std::nullopt;
}

records::Finding Allocations::finding_for(std::string_view what, u64 address, u64 bytes) const {
  if (kind_for(address) == FindingKind::kOutOfBounds) {
    if (std::optional<records::Finding> overflow = as_overflow(what, address)) return std::move(*overflow);
  }
  const Allocation* near = nearest(address);
  if (near == nullptr) {
    return {FindingKind::kOutOfBounds,
            text("{} at {:#x}, which is {}", what, address,
                 address < kGiB ? "at or near a null pointer" : "near no allocation that the GPU can reach"),
            "pass memory from cudaMalloc, cudaMallocManaged or cudaMallocHost, and check that the call succeeded"};
  }
  if (kind_for(address) == FindingKind::kUseAfterFree) {
    return {FindingKind::kUseAfterFree,
            text("{} at {}, which has been freed", what, describe(*near, address)),
            "free it only after its last use, or update the pointers that still lead to it",
            {},
            history_of(*near)};
  }
  const std::string overrun = address < near->address
                                  ? text("{} bytes before its start", near->address - address)
                                  : text("to {} bytes past its end", address + bytes - near->address - near->size);
  return {FindingKind::kOutOfBounds,
          text("{} at {}, reaching {}", what, describe(*near, address), overrun),
          "check the index, its guard and the size that was allocated",
          {},
          history_of(*near)};
}

}  // namespace wg::check
