#include "instruments/debug/replay.h"

#include "support/text.h"

namespace wg::debug {
namespace {

Refusal went_otherwise() {
  return Refusal(
      "the launch went otherwise when it was run again, as the host or another GPU changed what it was reading");
}

// Tells a visitor what only watchers hear of.
class Relay final : public hooks::ClusterWatcher {
 public:
  Relay(Visitor& visitor, const Scene& scene) : visitor_(visitor), scene_(scene) {}

  void reached(const hooks::Dispatch& dispatch, const hooks::Reach& reach) override {
    visitor_.reached(scene_, dispatch, reach);
  }
  void moved(const hooks::Dispatch& dispatch, const hooks::Moved& moved) override {
    visitor_.moved(scene_, dispatch, moved);
  }
  void tensor_work(const hooks::Dispatch& /*dispatch*/, unsigned warp, const hooks::TensorWork& work) override {
    visitor_.tensor_work(scene_, warp, work);
  }

 private:
  Visitor& visitor_;
  const Scene& scene_;
};

class Traveller final : public Visitor {
 public:
  explicit Traveller(const wire::Moment& goal) : goal_(goal) {}

  bool wants(const Scene& scene) override { return scene.moment.turn == goal_.turn; }
  bool before(const Scene& scene, const hooks::Dispatch& /*dispatch*/) override { return scene.moment == goal_; }
  bool after(const Scene& scene, const hooks::Dispatch& /*dispatch*/) override { return scene.moment == goal_; }

 private:
  wire::Moment goal_;
};

}  // namespace

// With no rights, every access comes to the tap.
void Replay::prepare(const Stretch& stretch) {
  if (recorded_ != stretch.launch) {
    recorded_ = stretch.launch;
    launch_ = recorded_->shape;
    launch_.number_threads();
    launch_.is_watched = true;
    launch_.to_read = launch_.to_write = 0;
    launch_.tap = &memory_;
    launch_.follower = this;
    launch_.services = this;
    launch_.cancel_cluster = [this] {
      const Stretch::Grant* grant = next_grant(0);
      return grant != nullptr ? grant->value : std::nullopt;
    };
    every_instruction_.assign(recorded_->instructions(), 0);
    only_calls_ = every_instruction_;
  }
  stretch_ = &stretch;
  grants_used_ = 0;
  memory_.start(stretch.epoch);
  scene_ = {.launch = recorded_.get(), .past = &memory_, .moment = {stretch.epoch}};
}

bool Replay::run(const Stretch& stretch, const wire::Moment& limit, Visitor& visitor) {
  prepare(stretch);
  limit_ = limit;
  visitor_ = &visitor;
  try {
    for (u32 index = 0; index < stretch.turns.size(); ++index) {
      scene_.moment = {stretch.epoch, index};
      if (scene_.moment > limit) break;
      take_turn(stretch.turns[index]);
    }
  } catch (const Stopped& stopped) {
    return stopped.by_visitor;
  } catch (const sm::Fault& fault) {
    if (fault.kind != sm::Fault::Kind::kNotModelled) throw went_otherwise();
    throw Refusal(text("the launch cannot be run again past this call: {}", fault.cause));
  }
  return false;
}

void Replay::take_turn(const Stretch::Turn& turn) {
  while (slots_.size() <= turn.slot) slots_.emplace_back();
  auto& [cluster, calls] = slots_[turn.slot];
  if (turn.start != nullptr) {
    turn.start->cluster.restore(cluster, launch_);
    calls = turn.start->calls;
  } else if (turn.first == 0) {
    cluster.start(launch_, turn.cluster);
    calls = {};
  }
  launch_.quantum = turn.quantum;
  launch_.lanes_stay_apart = turn.lanes_stay_apart;
  scene_.cluster = &cluster;
  scene_.calls = calls_ = &calls;

  // Nothing ran after a fault, nor has after the present.
  if (turn.has_faulted) limit_ = std::min(limit_, {stretch_->epoch, scene_.moment.turn, turn.last});
  is_wanted_ = visitor_->wants(scene_);
  const bool is_last = limit_.epoch == stretch_->epoch && limit_.turn == scene_.moment.turn;
  if (is_last && !is_wanted_) throw Stopped{false};
  passed_over = is_wanted_ ? every_instruction_.data() : only_calls_.data();
  cluster.watchers.clear();
  if (is_wanted_) cluster.watchers.push_back(std::make_shared<Relay>(*visitor_, scene_));

  hooks::Work work;
  cluster.run(work);
  if (cluster.dispatches() != turn.last) throw went_otherwise();
}

void Replay::before(const hooks::Dispatch& dispatch) {
  scene_.moment.dispatch = scene_.cluster->dispatches();
  scene_.moment.is_after = false;
  scene_.rank = dispatch.rank();
  scene_.pc = dispatch.pc();
  scene_.warps = dispatch.warps();
  if (scene_.moment > limit_) throw Stopped{false};
  calls_->leave(dispatch);
  if (!is_wanted_ && !Calls::concern(dispatch)) only_calls_[scene_.pc] = 1;
  if (is_wanted_ && visitor_->before(scene_, dispatch)) throw Stopped{true};
  if (scene_.moment == limit_) throw Stopped{false};
  calls_->enter(dispatch, *recorded_, scene_.moment);
}

void Replay::after(const hooks::Dispatch& dispatch) {
  scene_.moment.is_after = true;
  if (is_wanted_ && visitor_->after(scene_, dispatch)) throw Stopped{true};
  if (scene_.moment == limit_) throw Stopped{false};
}

// A call that got nothing left no grant.
const Stretch::Grant* Replay::next_grant(u64 bytes) {
  if (grants_used_ == stretch_->grants.size()) return nullptr;
  const Stretch::Grant& grant = stretch_->grants[grants_used_];
  const wire::Moment now{stretch_->epoch, scene_.moment.turn, scene_.cluster->dispatches()};
  if (grant.moment != now || grant.bytes != bytes) return nullptr;
  ++grants_used_;
  return &grant;
}

u64 Replay::allocate(u64 bytes) {
  const Stretch::Grant* grant = next_grant(bytes);
  return grant != nullptr ? grant->value.value_or(0) : 0;
}

const Scene& Replay::go_to(const wire::Moment& moment) {
  const Stretch* stretch = history_.stretch_at(moment.epoch);
  if (stretch == nullptr) throw Refusal("that is older than the history, which --history makes longer");
  Traveller traveller(moment);
  if (!run(*stretch, moment, traveller)) throw went_otherwise();
  return scene_;
}

}  // namespace wg::debug
