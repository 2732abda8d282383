// How a visit moves. answers.cpp has what it says.
#include "instruments/debug/visit.h"

namespace wg::debug {
namespace {

using Reason = wire::Halt::Reason;
using Way = wire::Resume::Way;

// Gives a hunt the dispatches between two moments, and keeps its first verdict or its last.
class Seeker final : public Visitor {
 public:
  Seeker(Hunt& hunt, const Stops& stops, const wire::Moment& from) : hunt_(hunt), stops_(stops), from_(from) {}

  bool wants(const Scene& scene) override {
    return hunt_.begin_turn(scene, stops_) != Hunt::Interest::kNone || !hunt_.order().has_target;
  }

  bool before(const Scene& scene, const hooks::Dispatch& dispatch) override {
    const bool stops = is_ahead(scene.moment) && keep(hunt_.before(scene, dispatch), scene.moment);
    hunt_.arm(scene, dispatch);
    return stops;
  }

  void reached(const Scene& scene, const hooks::Dispatch& dispatch, const hooks::Reach& reach) override {
    hunt_.reached(scene, dispatch, reach);
  }

  // Going back, a write has been passed when it is about to be made.
  bool after(const Scene& scene, const hooks::Dispatch& dispatch) override {
    wire::Moment moment = scene.moment;
    moment.is_after = is_forward();
    return is_ahead(moment) && keep(hunt_.after(scene, dispatch), moment);
  }

  std::optional<wire::Halt> found;

 private:
  bool is_forward() const { return hunt_.order().way == Way::kForward; }
  bool is_ahead(const wire::Moment& moment) const { return is_forward() ? moment > from_ : moment < from_; }

  bool keep(Hunt::Verdict verdict, const wire::Moment& moment) {
    if (!verdict) return false;
    found = std::move(verdict);
    found->moment = moment;
    return is_forward();
  }

  Hunt& hunt_;
  const Stops& stops_;
  wire::Moment from_;
};

wire::Halt at_first_of(const Stretch& stretch, Reason reason) {
  return {.reason = reason, .moment = {stretch.epoch, 0, stretch.turns.front().first + 1}};
}

}  // namespace

Visit::Visit(const History& history, Line& line, const Scene& present, wire::Halt halt)
    : history_(history),
      line_(line),
      present_(present),
      first_(std::move(halt)),
      home_(first_.reason == Reason::kFault ? first_.moment : present.moment),
      replay_(history),
      aside_(history) {}

void Visit::go_to(const wire::Moment& moment) {
  scene_ = &present_;
  if (moment != present_.moment) scene_ = &replay_.go_to(moment);
}

void Visit::tell(wire::Halt halt) {
  halt.launch = scene_->launch->describe();
  halt.moment = scene_->moment;
  halt.is_in_past = scene_->moment < home_;
  halt.pc = scene_->pc;
  if (scene_->cluster == nullptr) {
    halt.thread.reset();
  } else if (!halt.thread) {
    const unsigned warp = lowest_bit(scene_->warps);
    halt.thread = scene_->thread_at(warp, scene_->cluster->block(scene_->rank).warps[warp].active | 1U << 31);
  }
  line_.tell(std::move(halt));
}

Hunt Visit::hold() {
  try {
    go_to(home_);
  } catch (const Refusal&) {  // The fault is then told with no thread to look at.
    home_ = present_.moment;
  }
  tell(first_);
  while (true) {
    Hunt hunt(serve());
    const wire::Resume& order = hunt.order();
    const wire::Moment from = scene_->moment;
    line_.take_interrupt();
    try {
      if (order.way == Way::kTo) {
        go_to(order.moment);
        tell({.thread = order.target.thread});
      } else if (order.way == Way::kBackward) {
        tell(go_backward(hunt));
      } else if (std::optional<wire::Halt> halt = from == home_ ? std::nullopt : go_forward(hunt)) {
        tell(std::move(*halt));
      } else {
        return hunt;
      }
    } catch (const Refusal& refusal) {
      go_to(from);
      tell({.reason = Reason::kFailed, .cause = refusal.what()});
    }
  }
}

bool Visit::halts_again(const wire::Resume& order) {
  if (first_.reason != Reason::kLaunchEnd) return first_.reason == Reason::kFault;
  return order.has_target || order.to_end_of != 0 || !line_.stops_of(*present_.launch).plan.at_end.empty();
}

std::optional<wire::Halt> Visit::go_forward(Hunt& hunt) {
  const wire::Moment from = scene_->moment;
  const RecordedLaunch& launch = *present_.launch;
  for (const Stretch* stretch = history_.stretch_at(from.epoch); stretch != nullptr;
       stretch = history_.next_after(stretch->epoch)) {
    if (stretch->launch.get() != &launch) continue;
    line_.listen();
    if (stretch->epoch != from.epoch && line_.take_interrupt()) {
      const wire::Halt halt = at_first_of(*stretch, Reason::kInterrupt);
      go_to(halt.moment);
      return halt;
    }
    const wire::Resume& order = hunt.order();
    if (order.has_target && !stretch->has(launch.cluster_of(order.target.thread.block))) continue;
    Seeker seeker(hunt, line_.stops_of(launch), from);
    if (!replay_.run(*stretch, home_, seeker) || !seeker.found) continue;
    scene_ = seeker.found->moment == present_.moment ? &present_ : &replay_.scene();
    return scene_->moment == home_ && first_.reason == Reason::kFault ? first_ : seeker.found;
  }
  if (!halts_again(hunt.order())) return std::nullopt;
  go_to(home_);
  return first_;
}

const Stretch* Visit::stretch_up_to(const wire::Moment& moment) const {
  return history_.last_before(moment.epoch + 1, *present_.launch);
}

wire::Halt Visit::go_backward(Hunt& hunt) {
  const wire::Moment from = scene_->moment;
  const RecordedLaunch& launch = *present_.launch;
  const Stretch* stretch = stretch_up_to(from);
  if (stretch == nullptr) throw Refusal("nothing of this launch is left in the history, which --history makes longer");
  while (true) {
    Seeker seeker(hunt, line_.stops_of(launch), from);
    replay_.run(*stretch, from, seeker);
    line_.listen();
    const Stretch* earlier = history_.last_before(stretch->epoch, launch);
    if (seeker.found || earlier == nullptr || line_.is_interrupted()) {
      wire::Halt halt = seeker.found.value_or(
          at_first_of(*stretch, earlier == nullptr ? Reason::kStartOfHistory : Reason::kInterrupt));
      if (halt.reason == Reason::kStartOfHistory && stretch->epoch != launch.first_epoch)
        halt.cause = "the launch's start is older than the history, which --history makes longer";
      go_to(halt.moment);
      return halt;
    }
    stretch = earlier;
  }
}

}  // namespace wg::debug
