#include "instruments/perf/cycle_model.h"

#include <atomic>

#include "machine/device/estimated_timing.h"
#include "machine/hooks/stand_in.h"

namespace wg::perf {
namespace {

std::atomic<u64> emptyings = 0;

}  // namespace

void CycleModel::empty_all_caches() { ++emptyings; }

void CycleModel::catch_up_on_emptying() {
  if (emptyings_ == emptyings) return;
  emptyings_ = emptyings;
  if (idle_chip_ != nullptr) idle_chip_->memory.flush();
  sampled_.recent_pages().clear();
}

std::unique_ptr<hooks::Sampler> CycleModel::sample(const hooks::LaunchInfo& launch) {
  catch_up_on_emptying();
  return sampled_.sample(launch);
}

std::unique_ptr<Chip>& CycleModel::idle_chip() {
  catch_up_on_emptying();
  if (idle_chip_ == nullptr) idle_chip_ = std::make_unique<Chip>(machine_);
  return idle_chip_;
}

void CycleModel::note_copy(const hooks::CopyRun& copy) {
  if (cold_) return;
  const auto pass_through_l2 = [&](u64 address) {
    sampled_.recent_pages().note_copy(address, copy.bytes);
    if (follows_copies_) idle_chip()->memory.copied(address, copy.bytes);
  };
  if (copy.link != hooks::Link::kHostToDevice && copy.from != 0) pass_through_l2(copy.from);
  if (copy.link != hooks::Link::kDeviceToHost) pass_through_l2(copy.to);
}

// A kernel needs its blocks' places on the SMs, and its part of whatever it uses most.
Booking CycleModel::finish_kernel(Nanoseconds ready, const hooks::KernelRun& run) {
  std::optional<hooks::Demand> demand = run.demand;
  if (!demand && run.launch->timed_arguments) demand = sampled_.demand_of(*run.launch, run.work);
  if (!demand) demand = {device::EstimatedTiming(machine_.gpu).finish_kernel(0, run).alone};
  const double places = static_cast<double>(run.blocks) / static_cast<double>(run.resident_blocks);
  return engines_.run_kernel(ready, demand->alone, std::max(places, demand->share));
}

Booking CycleModel::finish_copy(Nanoseconds ready, const hooks::CopyRun& copy) {
  note_copy(copy);
  return engines_.copy(ready, copy.link, copy.bytes);
}

// The roofline takes the whole GPU, for all but the time of the launch.
Booking CycleModel::finish_stand_in(Nanoseconds ready, const hooks::StandIn& stand_in) {
  if (!stand_in.fills_gpu()) return {ready, ready, ready + stand_in.time, stand_in.time};
  const double share = 1 - machine_.figures.launch_ns / static_cast<double>(stand_in.time);
  return engines_.run_kernel(ready, stand_in.time, share);
}

TimedLaunch::TimedLaunch(CycleModel& gpu, const hooks::LaunchInfo& launch, u32 threads)
    : gpu_(gpu),
      model_(
          gpu.machine_, launch, [this]() -> Chip& { return take_chip(); }, gpu.budget_, threads) {}

Chip& TimedLaunch::take_chip() {
  chip_ = std::move(gpu_.idle_chip());
  if (gpu_.cold_) chip_->memory.flush();
  return *chip_;
}

void TimedLaunch::watch(u64 cluster, hooks::ClusterWatchers& watchers) {
  if (std::shared_ptr<hooks::ClusterWatcher> watcher = model_.watch(cluster)) watchers.push_back(std::move(watcher));
}

hooks::Demand TimedLaunch::finish(const hooks::LaunchEnding& ending) {
  prediction_ = model_.finish(ending.is_complete);
  if (chip_ != nullptr) gpu_.idle_chip_ = std::move(chip_);

  return {whole_cycles(prediction_.nanoseconds), prediction_.replay.busiest_share(machine())};
}

}  // namespace wg::perf
