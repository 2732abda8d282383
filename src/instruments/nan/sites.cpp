#include "instruments/nan/sites.h"

#include "instruments/nan/products.h"

namespace wg::nan {
namespace {

using Computation = hooks::Arithmetic::Kind;
using Role = Site::Role;
using hooks::Dataflow;
using sass::Operand;

bool is_call(const hooks::Effects* effects) {
  return effects != nullptr &&
         (effects->control == hooks::Control::kCall || effects->control == hooks::Control::kFarCall);
}

Role role_of(const hooks::Effects& effects) {
  using enum hooks::MemoryUse::Kind;
  switch (effects.memory.kind) {
    case kDirect:
    case kMatrices:
    case kAsyncCopy:
    case kRemoteStore: return effects.accesses.empty() ? Role::kOther : Role::kAccess;
    case kTensorMemory:
    case kTensorWork: return Role::kTensorMemory;
    case kWarpgroupOperands:
    case kNone: break;
    default: return Role::kOther;
  }
  const hooks::Arithmetic& arithmetic = effects.arithmetic;
  if (arithmetic.kind == Computation::kProduct)
    return effects.multiplies_floats() && !effects.writes.empty() ? Role::kProduct : Role::kOther;
  if (effects.dataflow == Dataflow::kMatrix) return effects.writes.size() == 1 ? Role::kTransposition : Role::kOther;
  if (effects.dataflow == Dataflow::kShuffles) return Role::kShuffle;
  if (effects.dataflow == Dataflow::kReduces) return Role::kReduction;
  if (effects.sync.kind != hooks::Sync::Kind::kNone || effects.control != hooks::Control::kNone) return Role::kOther;
  const bool only_sets_predicates = effects.writes.empty() && effects.predicates_written != 0;
  if (only_sets_predicates || arithmetic.kind == Computation::kCompare || arithmetic.kind == Computation::kToInteger)
    return Role::kTest;
  if (effects.dataflow == Dataflow::kMoves || effects.dataflow == Dataflow::kSelects) return Role::kBits;
  return effects.dataflow == Dataflow::kComputes && !is_float(arithmetic.out) ? Role::kBits : Role::kOther;
}

// The registers follow the address. A compare-and-swap has those that it expects first.
std::vector<Slot> data_of(const sass::Instruction& instruction, const hooks::Effects& effects) {
  const auto address = std::ranges::find(instruction.operands, Operand::Kind::kAddress, &Operand::kind);
  std::vector<Slot> firsts;
  for (auto operand = address; operand != instruction.operands.end(); ++operand) {
    if (operand->kind == Operand::Kind::kRegister) firsts.push_back(slot_of(*operand));
  }
  if (effects.memory.update == hooks::MemoryUse::Update::kCompareAndSwap && !firsts.empty())
    firsts.erase(firsts.begin());

  const u64 words = effects.memory.matrices != 0 ? effects.memory.matrices : divide_up(effects.accesses[0].bytes, 4);
  std::vector<Slot> data;
  for (const Slot first : firsts) {
    for (u64 word = 0; word < words / firsts.size(); ++word)
      data.push_back(first == kNoSlot ? kNoSlot : static_cast<Slot>(first + word));
  }
  return data;
}

Site site_of(const sass::Instruction& instruction, const hooks::Effects& effects) {
  Site site{.role = role_of(effects),
            .is_call = is_call(&effects),
            .is_guarded = instruction.guard.index != sass::kTruePredicate,
            .is_move = effects.dataflow == Dataflow::kMoves,
            .is_select = effects.dataflow == Dataflow::kSelects,
            .reads = slots_of(effects.reads),
            .writes = slots_of(effects.writes),
            .arithmetic = effects.arithmetic,
            .pipe = effects.pipe,
            .text = instruction.text};
  if (std::ranges::count(instruction.operands, Operand::Kind::kNumber, &Operand::kind) != 0)
    site.immediate = instruction.encoding.immediate();
  site.overwrites_operand = std::ranges::any_of(site.reads, [&](Slot slot) { return site.writes_to(slot); });

  if (site.role == Role::kAccess) site.data = data_of(instruction, effects);
  if (site.role == Role::kProduct) site.form = product_form(instruction, effects);
  if (site.role == Role::kTest && (effects.arithmetic.kind == Computation::kCompare || checks_division(site)))
    site.compared = compared_fields(instruction, format_of(effects.arithmetic.in, instruction));
  if ((site.role == Role::kOther || site.role == Role::kBits) && effects.memory.kind == hooks::MemoryUse::Kind::kNone) {
    site.form = form_of(instruction, effects);
    if (!site.form.elements.empty()) site.role = Role::kArithmetic;
  }
  return site;
}

}  // namespace

Sites::Sites(const hooks::ModuleFacts& module, records::Sink& sink)
    : cubin_(sink.keep_cubin(module.id, module.cubin)), routines_(module.cubin) {}

const Site& Sites::add(const hooks::Dispatch& dispatch) {
  const u32 pc = dispatch.pc();
  by_pc_.resize(std::max<size_t>(by_pc_.size(), pc + 1));
  Site& site = *(by_pc_[pc] = std::make_unique<Site>(site_of(dispatch.instruction(), dispatch.effects())));
  const hooks::CodePlace place = dispatch.place();
  const auto known = functions_.find(place.function);
  site.pc = pc;
  site.cubin = cubin_;
  site.function = known != functions_.end() ? *known : *functions_.emplace(place.function).first;
  site.offset = place.offset;
  site.follows_call = is_call(dispatch.effects_at(pc - 1));
  site.routine = routines_.starting_at(dispatch);
  site.idiom = idiom_of(site, *this);
  return site;
}

// ptxas also uses a call as a jump in a loop, so a call straight under itself is kept once.
const Call* Sites::after_call(const Call* calls, const Site& site) {
  return calls != nullptr && calls->site == &site ? calls : &*calls_.insert({calls, &site}).first;
}

}  // namespace wg::nan
