// One moment of one cluster, in a launch that is running or is being run again.
#pragma once

#include "instruments/debug/past_memory.h"
#include "wire/messages.h"

namespace wg::debug {

// All its readers throw Refusal for what is not there.
struct Scene {
  // Of a block of the cluster.
  const sm::Block& block_at(Dim3 index) const;
  std::vector<wire::Split> splits() const;
  // None if the thread has exited.
  std::optional<u32> pc_of(const wire::Thread& thread) const;
  std::vector<const Calls::Call*> calls_of(const wire::Thread& thread) const;
  wire::Thread thread_at(unsigned warp, u32 lanes) const;

  // Which memory a thread means by an address.
  wire::Cell cell_at(const wire::Thread& thread, wire::Space space, u64 address) const;
  void read(const wire::Thread& thread, const wire::Cell& cell, std::span<u8> bytes) const;

  const RecordedLaunch* launch = nullptr;
  const sm::Cluster* cluster = nullptr;  // Null once the launch has ended.
  const Calls* calls = nullptr;
  const PastMemory* past = nullptr;  // Null in the present.
  wire::Moment moment;
  // The dispatch. Its warps' own counters are stale.
  u32 rank = 0, pc = 0, warps = 0;
};

// What a dispatch means by an address.
wire::Cell cell_of(const hooks::Dispatch& dispatch, hooks::Space space, u64 address, u32 bytes);

}  // namespace wg::debug
