#include "instruments/debug/live_launch.h"

#include "instruments/debug/transfers.h"

namespace wg::debug {
namespace {

using Reason = wire::Halt::Reason;
using Interest = Hunt::Interest;

// A stretch is short enough to run again in a blink, unless starting it copied so much that it must pay that off.
constexpr u64 kStretchInstructions = 1 << 18, kBytesCopiedPerInstruction = 16;

template <class Action>
void with_debugger(Action action) {
  try {
    action();
  } catch (const wire::Closed&) {
    end_without_debugger();
  }
}

class LiveLaunch final : public hooks::LaunchWatcher, hooks::ParentWatcher, sm::Follower {
 public:
  LiveLaunch(Debuggee& debuggee, std::shared_ptr<RecordedLaunch> launch)
      : debuggee_(debuggee), launch_(std::move(launch)), scene_{.launch = launch_.get()} {}

  hooks::Sight sight() const override { return hooks::Sight::kEnds; }

  sm::Follower* follow(const sm::Launch& live, const std::shared_ptr<sm::Code>& code) override {
    const std::scoped_lock lock(debuggee_.mutex);
    live_ = &live;
    launch_->start(++debuggee_.launches, live, code);
    return this;
  }

  std::optional<hooks::Demand> finish(const hooks::LaunchEnding& ending) override {
    const std::scoped_lock lock(debuggee_.mutex);
    if (live_ == nullptr) {
      debuggee_.history.lose_track();
    } else if (ending.is_complete) {
      with_debugger([this] { halt_at_end(); });
    }
    return std::nullopt;
  }

  hooks::ParentWatcher* as_parent() override { return this; }

  std::unique_ptr<hooks::LaunchWatcher> watch_child(const hooks::Child& /*child*/,
                                                    const hooks::LaunchFacts& facts) override {
    auto child = std::make_shared<RecordedLaunch>(launch_->module, facts, launch_->facts.device);
    child->stack = launch_->stack;
    return follow_launch(debuggee_, std::move(child));
  }

  std::unique_ptr<hooks::TransferWatcher> watch_child_transfer(const hooks::Child& child) override {
    return note_transfer(debuggee_, child.operation, launch_->stack);
  }

 private:
  void halt_at_end() {
    const wire::Resume& order = debuggee_.hunt.order();
    const u64 number = launch_->facts.number;
    std::vector<wire::Hit> hits;
    for (const u32 point : debuggee_.line.stops_of(*launch_).plan.at_end) hits.push_back({point});
    const bool has_findings = debuggee_.has_new_findings();
    const bool is_awaited = order.to_end_of == number || (order.has_target && order.target.launch == number);
    if (!has_findings && !is_awaited && hits.empty()) return;
    debuggee_.halt({.launch = launch_.get(), .moment = {debuggee_.history.next_epoch()}},
                   {.reason = has_findings ? Reason::kFinding : Reason::kLaunchEnd, .hits = std::move(hits)});
  }

  void open_stretch() {
    stretch_ = debuggee_.history.open_stretch();
    const u64 enough = std::max(kStretchInstructions, copied_ / kBytesCopiedPerInstruction);
    if (stretch_ != nullptr && stretch_->launch == launch_ && stretch_->work < enough) return;
    stretch_ = &debuggee_.history.open(launch_);
    if (launch_->first_epoch == 0) launch_->first_epoch = stretch_->epoch;
    slots_.clear();
    scene_.cluster = nullptr;
    copied_ = 0;
    debuggee_.line.listen();
  }

  // A new cluster in the storage of the one before needs no snapshot.
  void record_turn(const sm::Cluster& cluster) {
    Stretch::Turn turn{.cluster = cluster.number(),
                       .first = cluster.dispatches(),
                       .quantum = live_->quantum,
                       .lanes_stay_apart = live_->lanes_stay_apart};
    if (turn.first == 0 && &cluster == scene_.cluster) {
      turn.slot = stretch_->turns.back().slot;
    } else if (const auto slot = slots_.find(&cluster); turn.first != 0 && slot != slots_.end()) {
      turn.slot = slot->second;
    } else {
      turn.slot = slots_.try_emplace(&cluster, slots_.size()).first->second;
      turn.start =
          std::make_unique<Stretch::Start>(sm::Snapshot(cluster, launch_->module->has_stack(live_->entry)), calls_);
      copied_ += turn.start->cluster.bytes();
      stretch_->bytes += turn.start->cluster.bytes();
    }
    scene_.cluster = &cluster;
    scene_.calls = &calls_;
    scene_.moment = {stretch_->epoch, low_word(stretch_->turns.size())};
    stretch_->turns.push_back(std::move(turn));
    stretch_->bytes += sizeof turn;
  }

  void begin_turn(const sm::Cluster& cluster) override {
    turn_lock_ = std::unique_lock(debuggee_.mutex);
    if (auto parked = parked_calls_.extract(cluster.number())) calls_ = std::move(parked.mapped());
    with_debugger([&] {
      open_stretch();
      record_turn(cluster);
      choose_instructions();
    });
  }

  // Each table learns which instructions need no look, and so lasts only as long as the order and the plans do.
  void choose_instructions() {
    const std::pair version(debuggee_.hunts, debuggee_.line.generation());
    if (stops_ == nullptr || version != version_) {
      stops_ = &debuggee_.line.stops_of(*launch_);
      version_ = version;
      tables_ = {};
    }
    interest_ = debuggee_.hunt.begin_turn(scene_, *stops_);
    if (debuggee_.is_checked || debuggee_.line.is_interrupted()) interest_ = Interest::kAll;
    std::vector<u8>& table = tables_.at(static_cast<size_t>(interest_));
    table.resize(launch_->instructions());
    passed_over = table.data();
  }

  void halt(wire::Halt why) {
    with_debugger([&] {
      debuggee_.halt(scene_, std::move(why));
      choose_instructions();
    });
  }

  void before(const hooks::Dispatch& dispatch) override {
    Hunt& hunt = debuggee_.hunt;
    const bool is_needed = interest_ == Interest::kAll || Calls::concern(dispatch) ||
                           dispatch.effects().control == hooks::Control::kTrap ||
                           (interest_ == Interest::kSome && hunt.concerns(dispatch));
    if (!is_needed) {
      tables_.at(static_cast<size_t>(interest_))[dispatch.pc()] = 1;
      return;
    }
    scene_.moment.dispatch = scene_.cluster->dispatches();
    scene_.moment.is_after = false;
    scene_.rank = dispatch.rank();
    scene_.pc = dispatch.pc();
    scene_.warps = dispatch.warps();
    calls_.leave(dispatch);

    Hunt::Verdict verdict = hunt.before(scene_, dispatch);
    if (!verdict && debuggee_.has_new_findings()) verdict = {.reason = Reason::kFinding};
    if (!verdict && debuggee_.line.take_interrupt()) verdict = {.reason = Reason::kInterrupt};
    if (verdict) halt(std::move(*verdict));
    hunt.arm(scene_, dispatch);
    calls_.enter(dispatch, *launch_, scene_.moment);
  }

  void reached(const hooks::Dispatch& dispatch, const hooks::Reach& reach) override {
    debuggee_.hunt.reached(scene_, dispatch, reach);
  }

  void after(const hooks::Dispatch& dispatch) override {
    scene_.moment.is_after = true;
    if (Hunt::Verdict verdict = debuggee_.hunt.after(scene_, dispatch)) halt(std::move(*verdict));
  }

  void reaching(hooks::AccessKind kind, u64 address, u64 bytes, const u8* data) override {
    copied_ += debuggee_.history.reaching(address, bytes, data, kind != hooks::AccessKind::kLoad);
  }

  void grant(std::optional<u64> value, u64 bytes) {
    stretch_->grants.push_back({{stretch_->epoch, scene_.moment.turn, scene_.cluster->dispatches()}, value, bytes});
  }
  void allocated(u64 address, u64 bytes) override { grant(address, bytes); }
  void cancelled(std::optional<u64> cluster) override { grant(cluster, 0); }
  bool handles_trap() override { return debuggee_.hunt.order().passes_trap; }

  void end_turn(const sm::Cluster& cluster, bool has_finished, const sm::Fault* fault) override {
    const std::unique_lock lock = std::move(turn_lock_);
    Stretch::Turn& turn = stretch_->turns.back();
    turn.last = cluster.dispatches();
    stretch_->work += (turn.last - turn.first) * std::min(live_->warps(), live_->group_size);
    if (!calls_.is_empty() && !has_finished) parked_calls_[turn.cluster] = calls_;
    calls_ = {};
    if (fault == nullptr) return;

    turn.has_faulted = true;
    debuggee_.has_new_findings();  // The debugger reads them at a fault too.
    wire::Halt why{
        .reason = Reason::kFault, .moment = {stretch_->epoch, scene_.moment.turn, turn.last}, .cause = fault->cause};
    if (fault->thread) why.thread = {fault->block, *fault->thread};
    with_debugger([&] { debuggee_.halt({.launch = launch_.get(), .moment = {debuggee_.history.next_epoch()}}, why); });
  }

  Debuggee& debuggee_;
  std::shared_ptr<RecordedLaunch> launch_;
  const sm::Launch* live_ = nullptr;  // Null if it is not followed.
  std::unique_lock<std::mutex> turn_lock_;
  Scene scene_;
  Calls calls_;
  std::unordered_map<u64, Calls> parked_calls_;

  Stretch* stretch_ = nullptr;
  std::unordered_map<const sm::Cluster*, u32> slots_;
  u64 copied_ = 0;

  const Stops* stops_ = nullptr;
  std::pair<u64, u64> version_;
  Interest interest_ = Interest::kNone;
  std::array<std::vector<u8>, 3> tables_;  // By interest.
};

}  // namespace

std::unique_ptr<hooks::LaunchWatcher> follow_launch(Debuggee& debuggee, std::shared_ptr<RecordedLaunch> launch) {
  return std::make_unique<LiveLaunch>(debuggee, std::move(launch));
}

}  // namespace wg::debug
