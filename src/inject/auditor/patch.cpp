#include "inject/auditor/patch.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>

#include "inject/forward.h"

namespace wg::inject {
namespace {

constexpr u64 kPage = 4 * kKiB, kStubBytes = 16;

// An entry point has room only for a five-byte jump, which reaches 2 GiB, so the stubs go near it. Above a program
// that is not position-independent lies its heap, so they go below if they can.
u8* map_near(u64 address, u64 size) {
  constexpr u64 kStep = kMiB, kReach = kGiB;
  for (const i64 direction : {-1, 1}) {
    for (u64 distance = kStep; distance < kReach; distance += kStep) {
      const u64 wanted =
          round_down(address, kStep) + static_cast<u64>(direction) * (direction < 0 ? distance : kReach - distance);
      if (direction < 0 && (wanted < kStep || wanted > address)) break;
      void* got = mmap(pointer_to(wanted), size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
      if (got == pointer_to(wanted)) return static_cast<u8*>(got);
      if (got != MAP_FAILED) munmap(got, size);
    }
  }
  return nullptr;
}

void write_stub(u8* at, const Slot* slot) {
  store(at, std::array<u8, 2>{0x49, 0xbb});  // movabs $slot, %r11
  store(at + 2, address_of(slot));
  store(at + 10, std::array<u8, 3>{0x41, 0xff, 0x23});  // jmp *(%r11)
}

// A debugger sets its breakpoint just after the prologue, which would be inside a jump at the very start. Where there
// is room, a two-byte hop passes over that place.
void write_jump(u8* at, u64 room, const u8* to) {
  constexpr u8 kHop = 32;
  if (room >= kHop + 5) {
    store(at, std::array<u8, 2>{0xeb, kHop - 2});
    at += kHop;
  }
  *at = 0xe9;
  store(at + 1, static_cast<i32>(address_of(to) - address_of(at + 5)));
}

}  // namespace

void redirect(const std::vector<EntryPoint>& entry_points, u64 base) {
  if (entry_points.empty()) return;
  const auto [lowest, highest] = std::ranges::minmax(entry_points, {}, &EntryPoint::address);
  const u64 first = round_down(base + lowest.address, kPage);
  const u64 length = round_up(base + highest.address + std::max<u64>(highest.size, 5), kPage) - first;
  const u64 stub_bytes = round_up(entry_points.size() * kStubBytes, kPage);
  u8* stubs = map_near(first, stub_bytes + entry_points.size() * sizeof(Slot));
  // The file has only just been mapped, so none of its code is running.
  if (stubs == nullptr || mprotect(pointer_to(first), length, PROT_READ | PROT_WRITE) != 0) return;
  auto* slots = reinterpret_cast<Slot*>(stubs + stub_bytes);
  for (size_t i = 0; i < entry_points.size(); ++i) {
    slots[i] = {warpglass_resolve, entry_points[i].symbol};
    write_stub(stubs + i * kStubBytes, &slots[i]);
    write_jump(pointer_to<u8>(base + entry_points[i].address), entry_points[i].size, stubs + i * kStubBytes);
  }
  mprotect(stubs, stub_bytes, PROT_READ | PROT_EXEC);
  mprotect(pointer_to(first), length, PROT_READ | PROT_EXEC);
}

}  // namespace wg::inject
