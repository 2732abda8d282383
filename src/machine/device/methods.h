// The commands that a channel carries, as NVIDIA's open-gpu-doc publishes them (clc56f.h, clc9c0.h, clc7b5.h).
#pragma once

#include "support/bits.h"

namespace wg::device {

enum Subchannel : u32 { kHost = 0, kCompute = 1, kCopy = 4, kSoftware = 5 };

// The classes that a generation's engines answer to, and the version of QMD that its driver writes.
struct Generation {
  u32 compute_class, copy_class;
  u32 qmd_version;  // Major in the high nibble.

  static constexpr Generation of(u32 sm) {
    if (sm < 80) return {0xc5c0, 0xc5b5, 0x23};
    if (sm < 86) return {0xc6c0, 0xc6b5, 0x30};
    if (sm < 89) return {0xc7c0, 0xc7b5, 0x30};
    if (sm < 90) return {0xc9c0, 0xc7b5, 0x30};
    if (sm < 100) return {0xcbc0, 0xc8b5, 0x40};
    return sm < 120 ? Generation{0xcdc0, 0xc9b5, 0x50} : Generation{0xcec0, 0xcab5, 0x50};
  }
};

struct MethodHeader {
  // NVIDIA's headers call it SEC_OP.
  enum SecOp : u32 { kIncrementing = 1, kNonIncrementing = 3, kImmediate = 4, kIncrementOnce = 5 };

  u32 operation, count, subchannel, method;

  constexpr u32 encode() const { return (operation << 29) | (count << 16) | (subchannel << 13) | (method / 4); }
  static constexpr MethodHeader decode(u32 word) {
    return {word >> 29, low_word(field(word, 28, 16)), low_word(field(word, 15, 13)), low_word(field(word, 11, 0)) * 4};
  }
};

// A GPFIFO entry points at a run of words in the pushbuffer.
struct GpfifoEntry {
  static constexpr unsigned kAddressBits = 40;
  static constexpr u64 kSetHighAddress = 4;  // The opcode of a control entry, which has no words.

  u64 address;
  u32 words;

  constexpr u64 encode() const { return (address & low_mask(kAddressBits)) | (u64{words} << 42); }
  static constexpr GpfifoEntry decode(u64 entry) {
    return {entry & low_mask(kAddressBits) & ~u64{3}, low_word(field(entry, 62, 42))};
  }
  // Gives later entries bits 56:40 of their address.
  static constexpr u64 set_high_address(u64 address) {
    return (kSetHighAddress << 32) | ((address >> kAddressBits) << 8);
  }
};

// Offsets in a channel's USERD page.
constexpr u64 kGpGet = 0x88, kGpPut = 0x8c, kUserdBytes = 512;

// A semaphore that is released with a timestamp has these 16 bytes.
struct Semaphore {
  u64 payload, nanoseconds;
};

namespace host {
constexpr u32 kSetObject = 0x0, kNonStallInterrupt = 0x20, kSemaphoreAddressLow = 0x5c, kSemaphoreAddressHigh = 0x60;
constexpr u32 kSemaphorePayloadLow = 0x64, kSemaphorePayloadHigh = 0x68, kSemaphoreExecute = 0x6c, kWaitForIdle = 0x78;
constexpr u32 kFirstEngineMethod = 0x100;
enum SemaphoreOperation : u32 { kAcquireEqual, kRelease, kAcquireAtLeast, kAcquireCircular, kAcquireAnd, kAcquireNor };
constexpr u32 kIdleFirst = 1 << 20, kWidePayload = 1 << 24, kTimestamp = 1 << 25;
}  // namespace host

namespace compute {
constexpr u32 kInlineQmdAddressHigh = 0x318, kInlineQmdAddressLow = 0x31c, kInlineQmdData = 0x320;
constexpr u32 kLongQmd = 1 << 30;  // In the high address word: 384 bytes follow, not 256.
constexpr u32 kTexturePoolHigh = 0x1574, kTexturePoolLow = 0x1578;
}  // namespace compute

namespace copy {
constexpr u32 kLaunch = 0x300, kSourceHigh = 0x400, kSourceLow = 0x404, kDestinationHigh = 0x408,
              kDestinationLow = 0x40c;
constexpr u32 kSourcePitch = 0x410, kDestinationPitch = 0x414, kLineLength = 0x418, kLineCount = 0x41c;
constexpr u32 kRemapConstant = 0x700, kRemapComponents = 0x708;
// Bits of kLaunch. A physical address is one of the host process, which the engine takes on trust.
constexpr u32 kNotPipelined = 2, kFlush = 1 << 2, kPitchLinear = 3 << 7, kMultiLine = 1 << 9, kRemap = 1 << 10;
constexpr u32 kSourceIsPhysical = 1 << 12, kDestinationIsPhysical = 1 << 13;
// In kRemapComponents: fill from the constant, with elements whose size less one is in bits 17:16.
constexpr u32 kFromConstant = 4;
}  // namespace copy

// The card hands the methods of subchannels 5 to 7 to software. This one is ours, and its data is a stand-in's token.
namespace software {
constexpr u32 kRunStandIn = 0x100;
}  // namespace software

}  // namespace wg::device
