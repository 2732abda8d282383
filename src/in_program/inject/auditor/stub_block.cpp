#include "in_program/inject/auditor/stub_block.h"

#include <sys/mman.h>

#include <array>
#include <cstring>

#include "code/binary/closed_handles.h"
#include "in_program/inject/forward.h"

namespace wg::inject {
namespace {

constexpr u64 kPage = 4 * kKiB, kStubBytes = 48;

// Above a program that is not position-independent lies its heap, so the stubs go below if they can.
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

template <size_t kBytes, class... Immediate>
void emit(u8*& at, const u8 (&opcode)[kBytes], Immediate... immediate) {  // NOLINT(modernize-avoid-c-arrays)
  std::memcpy(at, opcode, kBytes);
  at += kBytes;
  ((store(at, immediate), at += sizeof immediate), ...);
}

// r11 holds no argument, and a call may change it.
void write_stub(u8* at, const Slot* slot, u64 otherwise) {
  if (otherwise != 0) {
    emit(at, {0x41, 0x89, 0xfb});                          // mov %edi, %r11d
    emit(at, {0x41, 0x81, 0xe3}, binary::kHandleTagMask);  // and $mask, %r11d
    emit(at, {0x41, 0x81, 0xfb}, binary::kHandleTag);      // cmp $tag, %r11d
    emit(at, {0x74, 13});                                  // je over the next two
    emit(at, {0x49, 0xbb}, otherwise);                     // movabs $otherwise, %r11
    emit(at, {0x41, 0xff, 0xe3});                          // jmp *%r11
  }
  emit(at, {0x49, 0xbb}, address_of(slot));  // movabs $slot, %r11
  emit(at, {0x41, 0xff, 0x23});              // jmp *(%r11)
}

}  // namespace

std::vector<const u8*> write_stubs(const std::vector<StubRequest>& requests, u64 near) {
  if (requests.empty()) return {};
  const u64 code_bytes = round_up(requests.size() * kStubBytes, kPage);
  u8* code = map_near(near, code_bytes + requests.size() * sizeof(Slot));
  if (code == nullptr) return {};
  auto* slots = reinterpret_cast<Slot*>(code + code_bytes);
  std::vector<const u8*> stubs;
  for (size_t i = 0; i < requests.size(); ++i) {
    const StubRequest& request = requests[i];
    const char* importer = request.importer ? strdup(request.importer->c_str()) : nullptr;
    slots[i] = {warpglass_resolve, strdup(request.symbol.c_str()), importer};
    write_stub(code + i * kStubBytes, &slots[i], request.otherwise);
    stubs.push_back(code + i * kStubBytes);
  }
  mprotect(code, code_bytes, PROT_READ | PROT_EXEC);
  return stubs;
}

}  // namespace wg::inject
