// Times the launches that a program's events may span, and that no instrument times.
//
// The first blocks of each distinct launch are replayed once, on a miniature of the GPU. Its repeats take that time,
// scaled by the instructions that they execute. So a benchmark loop pays for one sample.
#pragma once

#include <map>
#include <set>

#include "instruments/perf/recent_pages.h"
#include "machine/hooks/timing.h"

namespace wg::perf {

class SampledTimes {
 public:
  // With `cold`, every launch finds L2 empty.
  SampledTimes(const TimedGpu& machine, bool cold) : machine_(machine), cold_(cold) {}

  // Null if it knows the launch, or has spent enough on others of its kernel and shape.
  std::unique_ptr<hooks::Sampler> sample(const hooks::LaunchInfo& launch);
  // To be asked once for each launch, as it ends. Empty for one of a kind that it has never sampled.
  std::optional<hooks::Demand> demand_of(const hooks::LaunchInfo& launch, const hooks::Work& work);
  // For work that is no launch.
  RecentPages& recent_pages() { return recent_; }

 private:
  class Sampler;

  struct Time {
    double running_ns = 0;  // Beyond a launch's fixed cost.
    double share = 0;       // As in Demand.
    u64 instructions = 0;
    bool scales = true;  // Not if it polls: the rounds of a spin here say nothing of the card's.
    double footprint_bytes = 0;
    std::vector<u32> pages;  // Of its sample.
  };

  // A launch's arguments, how many thirds of its pages L2 holds, and whether that is clean.
  using Key = std::tuple<u64, size_t, bool>;

  // The launches of one kernel with one grid.
  struct Shape {
    std::map<Key, Time> times;
    const Time* latest = nullptr;
  };

  static u64 shape_of(const hooks::LaunchInfo& launch);
  Key key_of(const hooks::LaunchInfo& launch, const std::vector<u32>& pages) const;
  void say_once(std::string_view kernel, const std::string& caveat);

  const TimedGpu& machine_;
  bool cold_;
  std::map<u64, Shape> shapes_;
  std::set<std::string> said_;  // Caveats, each after its kernel.
  RecentPages recent_{machine_};
  u64 instructions_ = 0, sampled_instructions_ = 0;
};

}  // namespace wg::perf
