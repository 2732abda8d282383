// What a visit says to the debugger's questions.
#include "instruments/debug/evaluation.h"
#include "instruments/debug/slicer.h"
#include "instruments/debug/visit.h"
#include "support/diagnostic.h"

namespace wg::debug {
namespace {

class Tracker final : public Visitor {
 public:
  Tracker(const wire::Thread& thread, std::vector<wire::Footstep>& path) : thread_(thread), path_(path) {}

  bool wants(const Scene& scene) override { return scene.launch->cluster_of(thread_.block) == scene.cluster->number(); }

  bool before(const Scene& scene, const hooks::Dispatch& dispatch) override {
    const unsigned warp = thread_.warp();
    if (dispatch.block() != thread_.block || !bit(scene.warps, warp) ||
        !bit(dispatch.active_lanes(warp), thread_.lane()))
      return false;
    const bool exits = dispatch.effects().control == hooks::Control::kExit &&
                       bit(dispatch.executing_lanes(warp) & dispatch.source_predicate(0, warp), thread_.lane());
    path_.push_back({scene.moment, scene.pc, scene.calls->depth(scene.rank, thread_.index), exits});
    return false;
  }

 private:
  wire::Thread thread_;
  std::vector<wire::Footstep>& path_;
};

}  // namespace

wire::Resume Visit::serve() {
  const auto reply = [&]<class Question>(const Question& question) {
    if constexpr (requires { answer(question); }) {
      wire::Answer<typename Question::Content> given;
      try {
        given.content = answer(question);
      } catch (const Refusal& refusal) {
        given.refusal = refusal.what();
      } catch (const Failure& failure) {
        given.refusal = failure.what();
      }
      line_.answer(given);
    }
  };
  while (true) {
    wire::Request request = line_.next_request();
    if (auto* const order = std::get_if<wire::Resume>(&request)) return std::move(*order);
    std::visit(reply, request);
  }
}

const Scene& Visit::frame(const wire::Thread& thread, u32 number) {
  if (number == 0) return *scene_;
  const std::vector<const Calls::Call*> calls = scene_->calls_of(thread);
  if (number > calls.size()) throw Refusal("the thread has no such frame");
  const wire::Moment moment = calls[number - 1]->moment;
  const auto was_at = std::exchange(aside_moment_, std::nullopt);
  if (was_at != moment) aside_.go_to(moment);
  aside_moment_ = moment;
  return aside_.scene();
}

u64 Visit::answer(const wire::AskValue& question) {
  return evaluate(question.term, question.thread, *scene_, frame(question.thread, question.frame));
}

std::vector<u8> Visit::answer(const wire::AskBytes& question) const {
  std::vector<u8> bytes(question.size);
  scene_->read(question.thread, scene_->cell_at(question.thread, question.space, question.address), bytes);
  return bytes;
}

wire::Cell Visit::answer(const wire::AskCell& question) const {
  return scene_->cell_at(question.thread, question.space, question.address);
}

std::vector<wire::Split> Visit::answer(const wire::AskSplits& /*question*/) const { return scene_->splits(); }

std::vector<u32> Visit::answer(const wire::AskCalls& question) const {
  std::vector<u32> pcs;
  for (const Calls::Call* call : scene_->calls_of(question.thread)) pcs.push_back(call->pc);
  return pcs;
}

std::vector<std::string> Visit::answer(const wire::AskListing& question) const {
  sm::Code& code = *scene_->launch->module->code;
  std::vector<std::string> lines;
  for (u32 pc = question.range.first; pc < question.range.end && code.enter(code.address_of(pc)); ++pc)
    lines.push_back(code.ops()[pc].detail->instruction.text);
  return lines;
}

std::vector<wire::Footstep> Visit::answer(const wire::AskPath& question) {
  constexpr std::ptrdiff_t kMostAtOnce = 4096;
  const RecordedLaunch& launch = *present_.launch;
  for (const Stretch* stretch = stretch_up_to(question.before); stretch != nullptr;
       stretch = history_.last_before(stretch->epoch, launch)) {
    if (!stretch->has(launch.cluster_of(question.thread.block))) continue;
    if (path_epoch_ != stretch->epoch || path_thread_ != question.thread) {
      path_epoch_ = 0;
      path_.clear();
      aside_moment_.reset();
      Tracker tracker(question.thread, path_);
      aside_.run(*stretch, home_, tracker);
      path_epoch_ = stretch->epoch;
      path_thread_ = question.thread;
    }
    const auto end = std::ranges::lower_bound(path_, question.before, {}, &wire::Footstep::moment);
    if (end != path_.begin()) return {end - std::min(end - path_.begin(), kMostAtOnce), end};
  }
  return {};
}

wire::Slice Visit::answer(const wire::AskWhy& question) {
  line_.take_interrupt();
  Slicer slicer(history_, home_, [this] {
    line_.listen();
    return line_.is_interrupted();
  });
  if (question.step) return slicer.from_step(*question.step, question.thread, question.cells.at(0));
  const bool is_in_registers = !question.cells.at(0).is_memory();
  return slicer.from_cells(is_in_registers ? frame(question.thread, question.frame) : *scene_, question.thread,
                           question.cells);
}

}  // namespace wg::debug
