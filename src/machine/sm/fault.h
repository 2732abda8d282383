// Why a kernel cannot go on.
#pragma once

#include <exception>
#include <optional>
#include <string>

#include "support/bits.h"

namespace wg::sm {

// Handlers throw it; the dispatch loop adds the place.
struct Fault : std::exception {
  enum class Kind : u8 {
    // The card would report these to the program.
    kIllegalAddress,
    kMisalignedAddress,
    kInvalidAddressSpace,
    kIllegalInstruction,
    kInvalidPc,
    kTrap,
    kAssertion,
    kTensorMemory,
    kTensorMemoryLeak,
    // These stop the run.
    kNotModelled,
    kDeadlock,
  };

  Fault(Kind what_kind, std::string why, std::optional<u32> thread_in_block = std::nullopt)
      : kind(what_kind), cause(std::move(why)), thread(thread_in_block) {}
  const char* what() const noexcept override { return cause.c_str(); }

  Kind kind;
  std::string cause;
  std::optional<u32> thread;
  u32 pc = 0;
  Dim3 block;
};

}  // namespace wg::sm
