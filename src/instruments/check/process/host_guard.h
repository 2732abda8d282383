// Finds the host's reads and writes of pinned, managed and registered memory that is in flight: from when work has used
// it until the host waits for that work.
//
// It protects no page, takes no signal and holds back no byte, so it cannot change what a program does. It looks
// afterwards for three kinds of evidence, each of which proves a race:
//
// - Bytes in flight differ from their snapshot, and the GPU is not writing them.
// - A page has been touched, and the GPU's work wrote all that the allocation has on it.
// - A sampled access is at a byte that the work wrote. Samples also give the line for the other two.
//
// Registered pages are the program's own and cannot be made to forget a touch, so they have only the first and the
// last.
#pragma once

#include <functional>

#include "instruments/check/host/access_sampler.h"
#include "instruments/check/host/page_snapshots.h"
#include "instruments/check/process/stream_order.h"

namespace wg::check {

// Managed memory starts undefined. A page of it is taken for written once the host has touched it.
void see_host_writes(Allocation& allocation);

class HostGuard {
 public:
  enum class Moment : u8 { kInCall, kOnDevice, kAtExit };
  // Whether work that has not ended may have written a page of an allocation.
  using IsBeingWritten = std::function<bool(const Allocation& allocation, Run page)>;

  HostGuard(const memory::AddressSpace& memory, Findings& findings, const Allocations& allocations,
            const StreamOrder& order, IsBeingWritten is_being_written);

  // Judges what the host has done since the last look. Evidence is held against what is in flight now, so a look
  // must come before every change to that.
  void look(Moment moment);

  // The changes: a piece of work has left its footprints, the host has learnt of some work's end, or memory is freed.
  void guard(const std::shared_ptr<Allocation>& allocation, const QueuedWork& work);
  void refresh();
  void release(const Allocation& allocation);

  // From now on, the threads that call CUDA are sampled.
  void expect_host_memory();

 private:
  // What the work in flight has done with each page of a span.
  enum class Use : u8 { kRead, kPartlyWritten, kWritten };
  struct Span {
    u64 start, end;
    Use use;
    Colour colour = Colour::kNone;

    auto operator<=>(const Span&) const = default;
  };
  struct Guarded {
    std::shared_ptr<Allocation> allocation;
    PageSnapshots snapshots;
    bool is_registered = false;
    std::vector<Span> spans;  // Sorted.
    Runs uniform_pages;       // Those on which any change is a race.
    std::vector<u64> edges;   // Written bytes on pages that are partly written, the latest first.
  };
  struct Evidence {
    Runs touched_whole;             // Pages.
    Runs changed, changed_roughly;  // Bytes, and pages that had only a hash.
    Runs touched_in_part;           // Pages, which prove nothing.

    bool empty() const {
      return touched_whole.empty() && changed.empty() && changed_roughly.empty() && touched_in_part.empty();
    }
  };
  struct Access {
    u64 address;
    bool writes, is_exact;
    const Sample* sample = nullptr;
  };

  bool is_in_flight(const Footprint& footprint) const;
  std::vector<Span> plan(Guarded& guarded) const;
  void apply(Guarded& guarded);
  void place_watchpoints();
  void compare(const Guarded& guarded, u64 page, Evidence& evidence) const;
  Evidence gather(Guarded& guarded, PageMap& map) const;
  static std::optional<Access> access_to(const Footprint& footprint, const Evidence& evidence,
                                         std::span<const Sample> samples);
  bool judge(Allocation& allocation, const Evidence& evidence, std::span<const Sample> samples, Moment moment);
  void report(const Allocation& allocation, const Footprint& footprint, const Access& access, Moment moment);

  const memory::AddressSpace& memory_;
  Findings& findings_;
  const Allocations& allocations_;
  const StreamOrder& order_;
  IsBeingWritten is_being_written_;
  AccessSampler sampler_;
  std::map<u64, Guarded> guarded_;  // By address.
  size_t span_count_ = 0;
  u64 faults_at_last_look_ = ~u64{0};
  bool has_host_memory_ = false, has_told_of_doubt_ = false, lacks_page_map_ = false;
};

}  // namespace wg::check
