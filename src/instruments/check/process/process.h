// What the checker keeps for a whole process. One lock guards it, and whatever refers to it.
#pragma once

#include <atomic>
#include <mutex>

#include "instruments/check/process/captured_buffers.h"
#include "instruments/check/process/heap_blocks.h"
#include "instruments/check/process/host_guard.h"
#include "instruments/check/process/stream_order.h"
#include "instruments/check/process/taint_sources.h"
#include "instruments/check/process/variable_layout.h"

namespace wg::check {

struct LaunchState;

struct Process {
  using Lock = std::scoped_lock<std::mutex>;

  Process(const memory::AddressSpace& space, records::Sink& to);

  // The host has learnt that this work is done.
  void tell_host(const Clock& clock);
  // A piece of work has left its footprints on an allocation, which the host may be able to reach.
  void guard(const std::shared_ptr<Allocation>& allocation, const QueuedWork& work);
  void remove(Allocation& allocation, StackId where);
  // `name` is that of a kernel or a stand-in.
  void note_cut_short(std::string_view name);

  std::mutex mutex;
  const memory::AddressSpace& memory;
  records::Sink& sink;
  Findings findings{sink};
  Allocations allocations{findings};
  TaintSources taint_sources{findings};
  StreamOrder order{findings, allocations};
  HostGuard host_guard;
  HeapBlocks heap{findings};
  CapturedBuffers captured_buffers{findings};

  std::map<u64, Sites> modules;            // By id.
  std::map<u64, LaunchState*> launches;    // Those that are running, by id.
  std::map<u64, VariableLayouts> layouts;  // By module.
  u32 running_stand_ins = 0;
  bool has_faulted = false;
  std::atomic<u64> polls = 0;  // It is read without the lock.

 private:
  bool is_being_written(const Allocation& allocation, Run bytes) const;
};

}  // namespace wg::check
