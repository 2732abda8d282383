#include "command/debugger/session/context.h"

#include "code/toolkit/disassembler.h"
#include "command/debugger/symbols/names.h"
#include "support/text.h"

namespace wg::debugger {
namespace {

using Op = Term::Op;

Refusal no_kernel() { return Refusal("no kernel is stopped, so only constants can be shown"); }

class NoThread final : public wire::State {
  u64 value_of(const Term& /*term*/) const override { throw no_kernel(); }
  u64 load(wire::Space /*space*/, u64 /*address*/, u32 /*bytes*/) const override { throw no_kernel(); }
};

std::optional<u64> number_after(std::string_view prefix, const std::string& name) {
  return lower_case(name).starts_with(prefix) ? parse_unsigned(std::string_view(name).substr(prefix.size()))
                                              : std::nullopt;
}

// A name in a namespace answers to its last part too.
bool answers_to(std::string_view own, std::string_view name) {
  if (name.starts_with("::")) return own == name.substr(2);
  return own == name || (own.ends_with(name) && own[own.size() - name.size() - 1] == ':');
}

// As in C++, the nearest wins. So does a static variable of the same file.
struct Candidate {
  std::string name, scope;
  Value value;
  bool is_in_unit = false;
};

std::optional<Value> nearest_of(const std::vector<Candidate>& all, const std::string& scope) {
  const std::vector<Candidate> best =
      best_of(all, [&](const Candidate& each) { return std::pair(nearness(each.scope, scope), each.is_in_unit); });
  if (best.empty()) return std::nullopt;
  for (const auto& [name, own_scope, value, is_in_unit] : best) {
    const Value& first = best.front().value;
    if (value.address && first.address && value.address->value != first.address->value)
      throw Refusal(
          name == best.front().name
              ? text("there are several variables named {}, and the build does not say which is meant here", name)
              : text("that may be {} or {}; name its namespace", best.front().name, name));
  }
  return best.front().value;
}

}  // namespace

Context::Context(Program& program, const std::vector<Value>& history, Inferior& inferior, const wire::Launch& launch,
                 std::optional<Frame> frame, const wire::Thread& thread)
    : program_(program),
      history_(history),
      inferior_(&inferior),
      launch_(&launch),
      module_(&program.module_of(inferior, launch)),
      frame_(std::move(frame)),
      thread_(thread) {}

u64 Context::evaluate(const Term& term) const {
  if (inferior_ == nullptr || term.op == Op::kConstant) return wire::evaluate(term, NoThread());
  return inferior_->ask(wire::AskValue{thread_, calls(), term});
}

std::vector<u8> Context::read(wire::Space space, u64 address, u64 bytes) const {
  if (inferior_ == nullptr) throw no_kernel();
  return inferior_->ask(wire::AskBytes{thread_, space, address, bytes});
}

std::string Context::show(const Value& value, const Style& style) const {
  try {
    return format(value.referent(), *this, style);
  } catch (const Refusal& refusal) {
    return text("<{}>", refusal.what());
  }
}

std::vector<const Scope*> Context::scopes() const {
  std::vector<const Scope*> own;
  if (!frame_ || !has_variables()) return own;
  size_t depth = 0;
  for (const Scope* scope : module_->dwarf().scopes_at(module_->dwarf_address(frame_->pc))) {
    depth += scope->kind == Scope::Kind::kBlock ? 0 : 1;
    if (depth == frame_->depth) own.insert(own.begin(), scope);
  }
  return own;
}

Value Context::value_of(const Scope::Variable& variable) const {
  const u32 pc = frame_ ? frame_->pc : launch_->entry;
  const auto address_of = [&](std::string_view symbol) -> std::optional<u64> {
    const auto found = std::ranges::find(module_->variables(), symbol, &wire::Module::Symbol::name);
    return found == module_->variables().end() ? std::nullopt : std::optional(found->address);
  };
  Value value =
      module_->dwarf().value_of(variable, module_->function_at(pc).symbol, module_->dwarf_address(pc), address_of);
  const bool is_on_stack = value.address && value.space == wire::Space::kLocal;
  if (is_on_stack && module_->run_at(pc).is_prologue)
    return Value::absent(value.type, text("{} is not live here", variable.name));
  const std::vector<Type::Member>& members = value.type->bare().members;
  if (std::ranges::none_of(members, [](const Type::Member& member) { return member.variant.has_value(); }))
    return value;
  try {
    const auto held =
        std::ranges::find(members, evaluate(value.member(members.front()).term()), &Type::Member::variant);
    return held != members.end() ? value.member(*held) : value;
  } catch (const Refusal&) {
    return value;
  }
}

std::vector<Named> Context::variables(bool parameters) const {
  std::vector<Named> found;
  for (const Scope* scope : scopes()) {
    for (const Scope::Variable& variable : scope->variables) {
      if (variable.is_parameter == parameters) found.push_back({variable.name, value_of(variable)});
    }
  }
  return found;
}

bool Context::is_in_kernel() const {
  return !frame_ || (frame_->depth == 1 && module_->symbol_at(frame_->pc).second == launch_->entry);
}

// A kernel's parameters outlast its threads, as they were when it began.
std::vector<Named> Context::parameters() const {
  if (module_ == nullptr) return {};
  if (frame_ && has_variables()) return variables(true);
  if (!is_in_kernel()) return {};
  std::vector<Named> named = program_.declarations_of(*inferior_, *launch_).parameters;
  const std::vector<const Scope*> at_entry = module_->dwarf().scopes_at(module_->dwarf_address(launch_->entry));
  for (size_t index = 0; !at_entry.empty() && index < std::min(named.size(), at_entry[0]->variables.size()); ++index) {
    const Scope::Variable& variable = at_entry[0]->variables[index];
    const Type* type = module_->dwarf().type_of(variable.die);
    if (variable.is_parameter && type->bytes() == named[index].value.type->bytes())
      named[index] = {variable.name, named[index].value.part(type, 0)};
  }
  std::erase_if(named, [](const Named& each) { return each.name == Declarations::kNotTheUsers; });
  return named;
}

std::vector<Named> Context::locals() const {
  if (module_ == nullptr || has_variables()) return variables(false);
  std::vector<Named> shared;
  for (const auto& [name, value, scope] : program_.declarations_of(*inferior_, *launch_).variables) {
    if (value.space == wire::Space::kShared && frame_) shared.push_back({name, value});
  }
  return shared;
}

std::vector<Named> Context::built_ins() const {
  const auto vector = [&](const char* type, const auto& term_of_axis) {
    Value value{.type = types().parse(type)};
    for (u32 axis = 0; axis < 3; ++axis) value.pieces.push_back({axis * sizeof(u32), sizeof(u32), term_of_axis(axis)});
    return value;
  };
  const auto index = [&](Op op) { return vector("uint3", [&](u32 axis) { return Term{op, Element::kU32, axis}; }); };
  const auto extent = [&](Dim3 size) {
    return vector("dim3", [&](u32 axis) {
      return Term::constant(Element::kU32, std::array{size.x, size.y, size.z}.at(axis));
    });
  };
  if (launch_ == nullptr) return {};
  return {{"threadIdx", index(Op::kThreadIndex)},
          {"blockIdx", index(Op::kBlockIndex)},
          {"blockDim", extent(launch_->block)},
          {"gridDim", extent(launch_->grid)},
          {"clusterDim", extent(launch_->cluster)},
          {"warpSize", Value::computed(types().number(Element::kI32), Term::constant(Element::kI32, 32))}};
}

std::optional<Value> Context::find_in_history(const std::string& name) const {
  const std::optional<u64> number = name == "$"    ? history_.size()
                                    : name == "$$" ? history_.size() - 1
                                                   : number_after("$", name);
  if (!number) return std::nullopt;
  if (*number - 1 >= history_.size()) throw Refusal(text("the history has no value {}", name));
  return history_[*number - 1];
}

std::optional<Value> Context::find_special(const std::string& name) const {
  const auto word = [&](Op op, u64 number) {
    return Value::computed(types().number(Element::kU32), {op, Element::kU32, number});
  };
  const auto predicate = [&](u64 number) {
    return Value::computed(types().boolean(), {Op::kPredicate, Element::kU8, number});
  };
  constexpr u64 kRegisters = 255, kUniformRegisters = 80, kPredicates = 7, kFirstUniformPredicate = 8;
  if (const auto number = number_after("$r", name); number < kRegisters && number) return word(Op::kRegister, *number);
  if (const auto number = number_after("$ur", name); number < kUniformRegisters && number)
    return word(Op::kUniformRegister, *number);
  if (const auto number = number_after("$p", name); number < kPredicates && number) return predicate(*number);
  if (const auto number = number_after("$up", name); number < kPredicates && number)
    return predicate(kFirstUniformPredicate + *number);
  if (name == "$lane") return word(Op::kLane, 0);
  if (name == "$warp") return word(Op::kWarp, 0);
  if (name == "$pc" && frame_) {
    const u64 offset = (frame_->pc - module_->function_at(frame_->pc).range.first) * toolkit::kInstructionBytes;
    return Value::computed(types().parse("void*"), whole_number(offset));
  }
  if (name == "$shared")
    return Value::in_memory(types().array_of(types().number(Element::kU8), launch_->shared_bytes), wire::Space::kShared,
                            whole_number(launch_->shared_start));
  if (const auto number = number_after("$arg", name); number < launch_->parameters.size() && number)
    return program_.declarations_of(*inferior_, *launch_).parameters[*number].value;
  return std::nullopt;
}

std::optional<Value> Context::find_declared(const std::string& name) const {
  for (const Scope* scope : scopes()) {
    const auto variable = std::ranges::find(scope->variables, name, &Scope::Variable::name);
    if (variable != scope->variables.end()) return value_of(*variable);
  }
  const std::vector<const Scope*> own = scopes();
  if (!own.empty()) {
    const auto self = std::ranges::find(own.back()->variables, "this", &Scope::Variable::name);
    const Value pointer =
        self != own.back()->variables.end() ? value_of(*self) : Value::absent(types().parse("void"), "");
    const Type* target = pointer.type->bare().kind == Type::Kind::kPointer ? pointer.type->bare().target : nullptr;
    if (target != nullptr && Value::absent(target, "").member(name))
      return Value::in_memory(target, wire::Space::kGeneric, pointer.term()).member(name);
  }
  const std::string scope = scope_of_name((frame_ ? frame_->line.function : function_name(launch_->kernel)) + "::");
  std::vector<Candidate> candidates;
  for (const Scope::Variable& global : module_->dwarf().globals()) {
    if (!answers_to(global.name, name)) continue;
    const bool is_in_unit = !own.empty() && unit_of(global.die) == unit_of(own.back()->die);
    candidates.push_back({global.name, scope_of_name(global.name), value_of(global), is_in_unit});
  }
  if (!candidates.empty()) return nearest_of(candidates, scope);
  if (has_variables() && frame_) return module_->dwarf().enumerator(name);

  for (const Named& parameter : is_in_kernel() ? parameters() : std::vector<Named>()) {
    if (parameter.name == name) return parameter.value;
  }
  const Declarations& declared = program_.declarations_of(*inferior_, *launch_);
  for (const Declarations::Variable& variable : declared.variables) {
    if (answers_to(variable.name, name)) candidates.push_back({variable.name, variable.scope, variable.value});
  }
  if (!candidates.empty()) return nearest_of(candidates, scope);
  if (std::ranges::count(declared.parameters, name, &Named::name) != 0 && !has_variables())
    throw Refusal(text("{} is the kernel's parameter, and this frame is {}'s; go `up` to see it", name,
                       frame_.value_or(Frame{}).line.function));
  return std::nullopt;
}

Value Context::find(const std::string& name) const {
  if (std::optional<Value> value = find_in_history(name)) return *value;
  if (launch_ == nullptr) throw Refusal(text("no symbol \"{}\" in current context, as no kernel is stopped", name));
  if (std::optional<Value> value = name.starts_with('$') ? find_special(name) : find_declared(name)) return *value;
  for (const Named& built_in : built_ins()) {
    if (built_in.name == name) return built_in.value;
  }
  const bool lacks_names = !has_variables() && !name.starts_with('$');
  throw Refusal(
      text("no symbol \"{}\" in current context{}", name,
           lacks_names
               ? "; optimised code has parameters, arrays and registers, and only a build with -G has local variables"
               : ""));
}

const Type* Context::find_type(const std::string& name) const {
  return module_ != nullptr ? module_->dwarf().type_named(name) : nullptr;
}

}  // namespace wg::debugger
