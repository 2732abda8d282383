#include "instruments/nan/routines.h"

#include <elf.h>

#include "code/binary/elf.h"
#include "instruments/nan/step.h"
#include "support/frameworks.h"
#include "support/text.h"

namespace wg::nan {
namespace {

using RoutineKind = Routine::Kind;

constexpr Slot kFirstArgument = 4;

// By the names of their forms for doubles.
constexpr std::string_view kUnaryFunctions =
    " acos acosh asin asinh atanh cos cosh cospi cyl_bessel_i0 cyl_bessel_i1 erfcinv erfcx erfinv exp exp10 exp2 expm1"
    " lgamma log log10 log1p log2 logb normcdfinv rcbrt rsqrt sin sinh sinpi sqrt tan tgamma y0 y1 ";
constexpr std::string_view kBinaryFunctions = " fdivide fmod hypot pow remainder rhypot ";

std::optional<Routine> function_named(std::string_view name) {
  constexpr size_t kLongest = 16;
  if (name.size() > kLongest) return std::nullopt;
  for (const Format format : {sm::kFp64, sm::kFp32}) {
    if (format == sm::kFp32 && !name.ends_with('f')) break;
    const std::string_view bare = name.substr(0, name.size() - (format == sm::kFp32 ? 1 : 0));
    const std::string word = text(" {} ", bare);
    if (mentions(kUnaryFunctions, {word})) return Routine{RoutineKind::kFunction, text("{}({{}})", bare), format, 1};
    if (mentions(kBinaryFunctions, {word}))
      return Routine{RoutineKind::kFunction, text("{}({{}}, {{}})", bare), format, 2};
  }
  return std::nullopt;
}

std::optional<Routine> routine_named(std::string_view symbol) {
  const std::string_view name = symbol.substr(symbol.rfind('$') + 1);
  if (name.starts_with("__internal_")) return Routine{};
  if (!name.starts_with("__cuda_sm")) return name == symbol ? function_named(name) : std::nullopt;
  if (!mentions(name, {"f32", "f64", "dblrcp"})) return std::nullopt;
  const Format format = mentions(name, {"f32"}) ? sm::kFp32 : sm::kFp64;
  if (mentions(name, {"_div_"})) return Routine{RoutineKind::kDivision, "{} / {}", format, 2};
  if (mentions(name, {"rsqrt"})) return Routine{RoutineKind::kOfOneOperand, "rsqrt({})", format, 1};
  if (mentions(name, {"sqrt"})) return Routine{RoutineKind::kOfOneOperand, "sqrt({})", format, 1};
  return mentions(name, {"rcp"}) ? Routine{RoutineKind::kOfOneOperand, "1 / {}", format, 1} : Routine{};
}

CallState& calls_of(WarpState& warp) {
  if (warp.calls == nullptr) warp.calls = std::make_unique<CallState>();
  return *warp.calls;
}

void enter(const Step& step, CallState::Lane& own, unsigned lane) {
  const Routine& routine = *step.site.routine;
  own.routine = &routine;
  own.routine_call = own.calls;
  step.state.calls->in_routine |= 1U << lane;
  if (routine.kind == RoutineKind::kDivision && routine.format == sm::kFp32)
    return;  // They were noted before the call.
  own.arguments.clear();
  for (size_t index = 0; routine.kind == RoutineKind::kFunction && index < routine.arguments; ++index) {
    const Field field{static_cast<Slot>(kFirstArgument + index * routine.format.width() / 32), routine.format};
    own.arguments.emplace_back(step.result(field, lane), step.state.registers.at(field.top_slot(), lane, 3));
  }
}

// A slow path's other registers hold parts of numbers, so only what it makes itself is taken for a result.
bool is_result(const Routine& routine, u32 word) {
  const Format format = routine.format == sm::kFp32 ? sm::kFp32 : kFp64High;
  const u64 own_nan = routine.format == sm::kFp32 ? format.nan() : 0x7ff8'0000;
  if (routine.kind == RoutineKind::kFunction) return !format.is_finite(word);
  return format.magnitude(word) == format.infinity() || format.magnitude(word) == own_nan;
}

// The tests of a division of doubles do not say which operand is which, but only the larger over the smaller overflows.
Formula formula_of(const Routine& routine, const std::vector<Input>& arguments) {
  // A constant is not tested, and no operand is on the way to an overflow.
  if (arguments.empty()) return {"a division"};
  if (arguments.size() < routine.arguments) return {"a division with the operand {}", {arguments.front().value}};
  Formula formula{routine.pattern};
  std::ranges::transform(arguments, formula.operands.begin(), &Input::value);
  auto& [a, b, unused] = formula.operands;
  if (routine.kind == RoutineKind::kDivision && std::abs(a) < std::abs(b)) std::swap(a, b);
  return formula;
}

void mark_results(const Step& step, const CallState::Lane& own, unsigned lane) {
  const Routine& routine = *own.routine;
  if (routine.kind == RoutineKind::kOther || (routine.kind == RoutineKind::kOfOneOperand && own.arguments.empty()))
    return;
  Input worst;
  for (const Input& argument : own.arguments) worst.keep_worse(argument);
  for (const Slot slot : routine.results) {
    if (!is_result(routine, step.words(slot)[lane])) continue;
    const Field field{slot, routine.format == sm::kFp32 ? sm::kFp32 : kFp64High};
    const double result = step.result(field, lane);
    step.give(field, lane,
              is_made_anew(result, worst)
                  ? step.make_mark(lane, formula_of(routine, own.arguments), result, routine.format, worst)
                  : passed_on(result, worst));
    step.state.registers.write({&slot, 1}, 1U << lane, step.launch.changes);
  }
}

// A call has ended when the instruction after it runs, which also holds for a call to the driver.
void come_back(const Step& step, CallState::Lane& own, unsigned lane) {
  bool leaves_routine = false;
  for (const Call* call = own.calls; call != nullptr; call = call->caller) {
    leaves_routine = leaves_routine || (own.routine != nullptr && call == own.routine_call);
    if (call->site->pc + 1 != step.site.pc) continue;
    own.calls = call->caller;
    if (!leaves_routine) return;
    mark_results(step, own, lane);
    own.routine = nullptr;
    own.arguments.clear();
    step.state.calls->in_routine &= ~(1U << lane);
    return;
  }
}

}  // namespace

RoutineTable::RoutineTable(std::string_view cubin) {
  constexpr std::string_view kCodePrefix = ".text.";
  const binary::Elf elf(as_bytes(cubin));
  for (const binary::Symbol& symbol : elf.symbols()) {
    if (symbol.type != STT_FUNC || symbol.section == 0) continue;
    const std::optional<Routine> routine = routine_named(symbol.name);
    const std::string_view section = routine ? elf.section(symbol.section).name : "";
    if (section.starts_with(kCodePrefix))
      entries_[std::string(section.substr(kCodePrefix.size()))][symbol.value] = {*routine, symbol.size};
  }
}

std::optional<Routine> RoutineTable::starting_at(const hooks::Dispatch& dispatch) const {
  const hooks::CodePlace place = dispatch.place();
  const auto function = entries_.find(place.function);
  if (function == entries_.end() || !function->second.contains(place.offset)) return std::nullopt;
  auto [routine, bytes] = function->second.at(place.offset);
  if (place.offset == 0) {
    routine.results = {routine.format == sm::kFp32 ? kFirstArgument : Slot{kFirstArgument + 1}};
    return routine;
  }
  std::vector<hooks::RegisterRange> written;
  for (u32 pc = dispatch.pc(); pc < dispatch.pc() + bytes / 16 && dispatch.effects_at(pc) != nullptr; ++pc)
    std::ranges::copy(dispatch.effects_at(pc)->writes, std::back_inserter(written));
  routine.results = slots_of(written);
  return routine;
}

bool checks_division(const Site& site) {
  return site.role == Site::Role::kTest && site.pipe == hooks::Pipe::kSpecial &&
         site.arithmetic.in == hooks::Number::kNone;
}

void follow_calls(const Step& step) {
  const Site& site = step.site;
  if (step.state.calls == nullptr && !site.is_call) return;
  CallState& state = calls_of(step.state);
  for (const unsigned lane : SetBits(step.dispatch.active_lanes(step.warp))) {
    CallState::Lane& own = state.lanes[lane];
    if (site.follows_call) come_back(step, own, lane);
    if (site.routine && own.routine == nullptr && own.calls != nullptr) enter(step, own, lane);
    if (site.is_call && bit(step.lanes, lane)) own.calls = step.launch.sites.after_call(own.calls, site);
  }
}

void note_arguments(const Step& step) {
  const auto signed_operand = [&](size_t index, unsigned lane) {
    Field field = step.site.compared[index];
    field.is_absolute = false;
    return step.operand(field, lane);
  };
  const u32 inside = step.state.calls != nullptr ? step.state.calls->in_routine : 0;
  if (checks_division(step.site)) {
    const u32 slow = step.dispatch.read_predicate(step.warp, lowest_bit(step.dispatch.effects().predicates_written));
    for (const unsigned lane : SetBits(step.lanes & slow & ~inside))
      calls_of(step.state).lanes[lane].arguments = {signed_operand(0, lane), signed_operand(1, lane)};
    return;
  }
  for (const unsigned lane : SetBits(step.lanes & inside)) {
    CallState::Lane& own = step.state.calls->lanes[lane];
    if (own.arguments.size() < own.routine->arguments && step.site.compared[0].format == own.routine->format)
      own.arguments.push_back(signed_operand(0, lane));
  }
}

}  // namespace wg::nan
