// The order in which steps are followed. sources.cpp finds each.
#include "instruments/debug/slicer.h"

#include "instruments/debug/evaluation.h"
#include "instruments/debug/flow.h"
#include "machine/sm/math/formats.h"

namespace wg::debug {
namespace {

using wire::Cell;
using wire::Step;

constexpr size_t kMostSteps = 60'000;
constexpr u64 kMostInstructionsRunAgain = 40'000'000;
// Of one instruction in one launch.
constexpr u32 kStoresFollowed = 2, kOddStoresFollowed = 8, kLoadsFollowedFirst = 16, kLoadsFollowed = 512;

// Whether the bits may be a NaN or an infinity, of any width.
bool is_odd(const wire::Link& link) {
  const u64 bits = link.bits.value_or(0);
  if (link.cell.bytes == 2) return !sm::kFp16.is_finite(bits);
  if (link.cell.bytes == 8) return !sm::kFp64.is_finite(bits);
  const bool is_small_negative_integer = low_word(bits) > (sm::kFp32.sign() | sm::kFp32.infinity());
  return !sm::kFp32.is_finite(bits) && !is_small_negative_integer;
}

u64 bits_in(const Scene& scene, const wire::Thread& thread, const Cell& cell) {
  using Op = wire::Term::Op;
  if (!cell.is_memory()) {
    const Op op = cell.kind == Cell::Kind::kRegister  ? Op::kRegister
                  : cell.kind == Cell::Kind::kUniform ? Op::kUniformRegister
                                                      : Op::kPredicate;
    return evaluate({op, wire::Element::kU32, cell.address}, thread, scene, scene);
  }
  std::array<u8, sizeof(u64)> bytes{};
  scene.read(thread, cell, {bytes.data(), std::min<size_t>(cell.bytes, bytes.size())});
  return load<u64>(bytes.data());
}

}  // namespace

wire::Slice Slicer::from_cells(const Scene& scene, const wire::Thread& thread, const std::vector<Cell>& cells) {
  mention(*scene.launch);
  for (const Cell& cell : cells) {
    slice_.roots.push_back(resolve({.cell = cell, .bits = bits_in(scene, thread, cell)},
                                   {scene.launch, thread, scene.moment}, Urgency::kData));
  }
  return finish();
}

wire::Slice Slicer::from_step(const wire::Moment& moment, const wire::Thread& thread, const Cell& result) {
  const Stretch* stretch = history_.stretch_at(moment.epoch);
  if (stretch == nullptr) throw Refusal("that step is now older than the history");
  wire::Moment after = moment;
  after.is_after = true;
  slice_.roots.push_back(resolve({.cell = result}, {stretch->launch.get(), thread, after}, Urgency::kData));
  return finish();
}

wire::Slice Slicer::finish() {
  for (u64 looked_at = 0; !pending_.empty() && slice_.steps.size() < kMostSteps;) {
    if (archive_.work() > kMostInstructionsRunAgain && slice_.steps.size() > slice_.roots.size()) break;
    if (looked_at != archive_.work() && is_interrupted_()) break;
    looked_at = archive_.work();
    const Pending next = pending_.top();
    pending_.pop();
    if (!slice_.steps[next.step].is_followed) follow(next);
  }
  return std::move(slice_);
}

wire::Link Slicer::resolve(wire::Link link, const Reader& reader, Urgency urgency) {
  try {
    link.from = source_of(link, reader);
  } catch (const Refusal& refusal) {
    link.from = add({.kind = Step::Kind::kUnknown, .words = refusal.what()});
  }
  if (link.cell.kind == Cell::Kind::kGlobal)
    link.allocation = history_.start_of_allocation(link.cell.address, reader.moment.epoch);
  const Step& source = slice_.steps[link.from];
  if (source.is_followed) return link;

  if (link.use != wire::Link::Use::kData) urgency = std::max(urgency, Urgency::kAside);
  const auto [queued, is_new] = queued_.try_emplace(link.from, urgency);
  if (!is_new && queued->second <= urgency) return link;
  queued->second = urgency;
  if (is_new && source.kind == Step::Kind::kInstruction) {
    const hooks::Effects& effects =
        history_.stretch_at(source.moment.epoch)->launch->code().ops()[source.pc].detail->effects;
    const u32 times = ++times_queued_[{source.launch, source.pc}];
    const bool is_stack = source.result.kind == Cell::Kind::kLocal;
    const bool is_chain =
        is_stack || effects.memory.update != hooks::MemoryUse::Update::kNone ||
        source.result.kind == Cell::Kind::kTensor ||
        (reader.launch != nullptr && source.launch == reader.launch->facts.number && source.thread == reader.thread);
    const bool is_store = source.result.is_memory() && !is_chain;
    const bool is_load = !source.result.is_memory() && !effects.accesses.empty() &&
                         effects.accesses[0].space != hooks::Space::kLocal &&
                         effects.accesses[0].space != hooks::Space::kGeneric;
    if (is_store && times > (is_odd(link) ? kOddStoresFollowed : kStoresFollowed)) return link;
    if (is_load && !is_odd(link) && times > kLoadsFollowed) return link;
    if (!is_odd(link) && times > kLoadsFollowedFirst && (is_load || source.thread != reader.thread))
      urgency = Urgency::kRepeated;
  }
  pending_.push({urgency, link.from});
  return link;
}

void Slicer::follow(const Pending& pending) {
  const Step step = slice_.steps[pending.step];
  slice_.steps[pending.step].is_followed = true;
  const Stretch* stretch = history_.stretch_at(step.moment.epoch);
  if (const auto copy = copied_from_.find(pending.step); copy != copied_from_.end()) {
    const Reader reader{stretch != nullptr ? stretch->launch.get() : nullptr, step.thread, step.moment};
    const wire::Link link = resolve({.cell = copy->second}, reader, pending.urgency);
    slice_.steps[pending.step].inputs = {link};
    return;
  }
  try {
    follow_instruction(pending.step, pending.urgency);
  } catch (const Refusal&) {
    slice_.steps[pending.step].is_followed = false;
  }
}

void Slicer::add_branches(const WarpTrace& trace, const WarpTrace::Entry& entry, const Reader& reader, Urgency urgency,
                          std::vector<wire::Link>& inputs) {
  constexpr size_t kFarthest = 1000, kMostBranches = 6;
  const sm::Code& code = reader.launch->code();
  const u32 lane = reader.thread.lane();
  std::set<u32> taken;
  u32 decided = entry.pc, calls_ended = 0;
  for (const WarpTrace::Entry& earlier : trace.up_to(entry) | std::views::reverse | std::views::take(kFarthest)) {
    const hooks::Effects& effects = code.ops()[earlier.pc].detail->effects;
    const bool is_call = effects.control == hooks::Control::kCall || effects.control == hooks::Control::kFarCall;
    if (!bit(earlier.active, lane)) continue;
    if (effects.control == hooks::Control::kReturn) ++calls_ended;
    if ((is_call && calls_ended-- == 0) || taken.size() == kMostBranches) break;
    if (calls_ended != 0 || effects.control != hooks::Control::kBranch || !effects.is_conditional) continue;

    const auto [decides, is_new] = decides_.try_emplace({reader.launch->facts.module, earlier.pc, decided});
    if (is_new) decides->second = Flow(code, decided).decides(earlier.pc, decided);
    if (!decides->second || !taken.insert(earlier.pc).second) continue;
    decided = earlier.pc;
    for (const Cell& predicate : cells_in({}, effects.predicates_read)) {
      inputs.push_back(resolve({wire::Link::Use::kCondition, predicate, trace.read(earlier, predicate, lane)},
                               {reader.launch, reader.thread, earlier.moment}, urgency));
    }
  }
}

void Slicer::follow_instruction(u32 index, Urgency urgency) {
  const Step step = slice_.steps[index];
  const Stretch& stretch = *history_.stretch_at(step.moment.epoch);
  const std::shared_ptr<const WarpTrace> trace = archive_.trace_of(stretch, step.thread);
  const WarpTrace::Entry* entry = trace->at(step.moment);
  if (entry == nullptr) throw Refusal("the warp did not execute it");
  const sm::OpDetail& op = *stretch.launch->code().ops()[step.pc].detail;
  const std::optional<u32> result = trace->written(*entry, step.result, step.thread.lane());

  std::vector<wire::Link> inputs;
  bool passes_one_on = false;
  for (Operand& operand : operands_of(*trace, *entry, op, step.thread.lane(), step.result)) {
    const Cell& cell = operand.link.cell;
    if (cell.kind == Cell::Kind::kConstant && !operand.link.bits) {
      const u32 bank = high_word(cell.address), offset = low_word(cell.address);
      const sm::Launch& shape = stretch.launch->shape;
      operand.link.bits = cell.bytes == 8 ? shape.constant<u64>(bank, offset - 4) : shape.constant<u32>(bank, offset);
    }
    const wire::Thread owner{step.thread.block, step.thread.warp() * sm::kLanes + operand.lane};
    inputs.push_back(resolve(operand.link, {stretch.launch.get(), owner, step.moment}, urgency));
    passes_one_on =
        passes_one_on || (operand.link.use == wire::Link::Use::kData && result && operand.link.bits == *result);
  }
  // A constant has nothing else to explain it, and a store may be one that should not have been made.
  const bool is_constant =
      std::ranges::all_of(inputs, [](const wire::Link& input) { return input.use != wire::Link::Use::kData; });
  if (is_constant || (step.result.is_memory() && step.result.kind != Cell::Kind::kLocal))
    add_branches(*trace, *entry, {stretch.launch.get(), step.thread, step.moment}, urgency, inputs);
  Step& followed = slice_.steps[index];
  const auto data_inputs = std::ranges::count(inputs, wire::Link::Use::kData, &wire::Link::use);
  followed.only_moves =
      followed.only_moves || (passes_one_on && data_inputs == 1 && followed.out == wire::Element::kUnknown);
  followed.inputs = std::move(inputs);
}

}  // namespace wg::debug
