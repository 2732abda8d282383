#include "instruments/perf/kernel_timer.h"

namespace wg::perf {

std::unique_ptr<Chip>& KernelTimer::idle_chip() {
  if (idle_chip_ == nullptr) idle_chip_ = std::make_unique<Chip>(machine_);
  return idle_chip_;
}

LaunchModel* KernelTimer::model_of(const hooks::LaunchInfo& launch) {
  if (std::exchange(latest_launch_, launch.id) != launch.id) {
    const auto found = watched_.find(launch.id);
    latest_model_ = found == watched_.end() ? nullptr : found->second.model.get();
  }
  return latest_model_;
}

void KernelTimer::launch_started(const hooks::LaunchInfo& launch) {
  if (!selects(launch)) return;
  Watched& watched = watched_[launch.id];
  watched.model = std::make_unique<LaunchModel>(
      machine_, launch,
      [this, &watched]() -> Chip& {
        watched.chip = std::move(idle_chip());
        if (cold_) watched.chip->memory.flush();
        return *watched.chip;
      },
      budget_);
}

void KernelTimer::launch_finished(const hooks::LaunchInfo& launch) {
  const auto node = watched_.extract(launch.id);
  if (node.empty()) return;
  latest_launch_ = 0;
  Watched& watched = node.mapped();
  const Prediction prediction = watched.model->finish();
  if (watched.chip != nullptr) idle_chip_ = std::move(watched.chip);
  timed(*watched.model, prediction);
}

void KernelTimer::cluster_finished(const hooks::LaunchInfo& launch, Dim3 first_block) {
  if (LaunchModel* model = model_of(launch)) model->cluster_finished(first_block);
}

void KernelTimer::before(const hooks::Dispatch& dispatch) {
  if (LaunchModel* model = model_of(dispatch.launch())) model->recorder().before(dispatch);
}

void KernelTimer::barrier_released(const hooks::LaunchInfo& launch, Dim3 block, u32 barrier, u32 /*warps*/) {
  if (LaunchModel* model = model_of(launch)) model->recorder().barrier_released(block, barrier);
}

void KernelTimer::cluster_barrier_released(const hooks::LaunchInfo& launch, Dim3 first_block) {
  if (LaunchModel* model = model_of(launch)) model->recorder().cluster_barrier_released(first_block);
}

void KernelTimer::mbarrier_used(const hooks::LaunchInfo& launch, Dim3 block, unsigned warp, u32 address,
                                hooks::MbarrierEvent event) {
  if (LaunchModel* model = model_of(launch)) model->recorder().mbarrier_used(block, warp, address, event);
}

void KernelTimer::reached(const hooks::LaunchInfo& launch, Dim3 block, unsigned thread, hooks::AccessKind kind,
                          u64 address, u32 bytes) {
  if (LaunchModel* model = model_of(launch)) model->recorder().reached(block, thread, kind, address, bytes);
}

void KernelTimer::note_copy(const hooks::CopyRun& copy) {
  if (cold_) return;
  if (copy.link != hooks::Link::kHostToDevice && copy.from != 0) idle_chip()->memory.copied(copy.from, copy.bytes);
  if (copy.link != hooks::Link::kDeviceToHost) idle_chip()->memory.copied(copy.to, copy.bytes);
}

}  // namespace wg::perf
