// Runs a stretch of a launch again, on clusters and memory of its own.
#pragma once

#include "instruments/debug/scene.h"

namespace wg::debug {

// Looks at some dispatches of a replay.
class Visitor {
 public:
  virtual ~Visitor() = default;

  // Whether it wants those of the turn that begins.
  virtual bool wants(const Scene& /*scene*/) { return true; }
  // With true from either, the replay stays at this scene.
  virtual bool before(const Scene& scene, const hooks::Dispatch& dispatch) = 0;
  virtual bool after(const Scene& /*scene*/, const hooks::Dispatch& /*dispatch*/) { return false; }

  virtual void reached(const Scene& /*scene*/, const hooks::Dispatch& /*dispatch*/, const hooks::Reach& /*reach*/) {}
  virtual void moved(const Scene& /*scene*/, const hooks::Dispatch& /*dispatch*/, const hooks::Moved& /*moved*/) {}
  virtual void tensor_work(const Scene& /*scene*/, unsigned /*warp*/, const hooks::TensorWork& /*work*/) {}
};

class Replay final : sm::Follower, sm::Services {
 public:
  explicit Replay(const History& history) : history_(history), memory_(history) {}

  // Runs up to `limit`, which it shows too. Returns whether the visitor stopped it. Throws Refusal if the stretch does
  // not go as it first did.
  bool run(const Stretch& stretch, const wire::Moment& limit, Visitor& visitor);
  // Throws Refusal if the history does not have it.
  const Scene& go_to(const wire::Moment& moment);

  // Where it was stopped, until it next runs.
  const Scene& scene() const { return scene_; }

 private:
  struct Slot {
    sm::Cluster cluster;
    Calls calls;
  };
  struct Stopped {
    bool by_visitor;
  };

  void prepare(const Stretch& stretch);
  void take_turn(const Stretch::Turn& turn);
  const Stretch::Grant* next_grant(u64 bytes);

  void before(const hooks::Dispatch& dispatch) override;
  void after(const hooks::Dispatch& dispatch) override;
  bool handles_trap() override { return true; }  // One that was not passed has ended the history.

  void print(std::string_view /*message*/) override {}
  void report_assertion(std::string_view /*message*/) override {}
  u64 allocate(u64 bytes) override;
  bool free(u64 /*address*/) override { return true; }
  void note_unconfirmed(std::string_view /*feature*/) override {}

  const History& history_;
  PastMemory memory_;
  std::shared_ptr<const RecordedLaunch> recorded_;
  sm::Launch launch_;
  std::deque<Slot> slots_;
  std::vector<u8> every_instruction_, only_calls_;

  const Stretch* stretch_ = nullptr;
  size_t grants_used_ = 0;
  wire::Moment limit_;
  Visitor* visitor_ = nullptr;
  bool is_wanted_ = false;
  Calls* calls_ = nullptr;
  Scene scene_;
};

}  // namespace wg::debug
