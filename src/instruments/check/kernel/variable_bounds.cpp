#include "instruments/check/kernel/variable_bounds.h"

#include "support/names.h"

namespace wg::check {
namespace {

// An access this near a bound may be to a field of the element there.
constexpr u64 kLargestElement = 16;
constexpr u64 kLargestGap = 1024;
constexpr size_t kFewVariables = 16;

u64 margin_of(const Variable& variable, u64 bytes) {
  return std::max(bytes, std::min(kLargestElement, variable.size / 4));
}

std::string name_of(const Variable& variable) {
  const std::string name = demangled(variable.name);
  const size_t scope = name.rfind("::");
  return text("`{}`", scope == std::string::npos ? name : name.substr(scope + 2));
}

}  // namespace

void VariableBounds::add(const Access& access, const std::vector<Variable>& variables, u64 mask) {
  if (variables.size() < 2 || access.actor || access.manner != Access::Manner::kDirect) return;
  // A function may be given a different variable at each call.
  if (access.state().call_stack(lowest_bit(access.lanes)) != 0 || !access.site.has_one_origin(access.dispatch)) return;
  auto variable = variables.begin();
  const auto end_of = [](const Variable& one) { return one.start + one.size; };
  const u64 lowest = access.shape.lowest & mask;
  for (const Variable& one : variables.size() <= kFewVariables ? variables : std::span<const Variable>()) {
    const u64 margin = margin_of(one, access.bytes), offset = lowest - one.start;
    if (offset < one.size && offset >= margin && access.shape.spread < one.size &&
        offset + access.shape.spread + margin < one.size)
      return;
  }
  Ends* ends = nullptr;
  auto of_ends = variables.end();
  for (const unsigned lane : SetBits(access.lanes & ~(access.shape.repeats & access.lanes << 1))) {
    const u64 place = access.addresses[lane] & mask;
    // The padding before a variable counts as its start.
    if (variable == variables.end() || place - variable->start >= variable->size)
      variable = std::ranges::upper_bound(variables, place, {}, end_of);
    if (variable == variables.end() || place + kLargestGap < variable->start) continue;
    const u64 margin = margin_of(*variable, access.bytes);
    const bool is_at_start = place < variable->start + margin;
    const bool is_at_end = place + margin >= end_of(*variable);
    if (!is_at_start && !is_at_end) continue;
    if (of_ends != variable) ends = &used_[{access.site.pc, &access.site, &*variable}];
    of_ends = variable;
    const Witness witness{access.block.index, access.thread(lane), access.writes, place};
    if (is_at_start && !ends->start) ends->start = witness;
    if (is_at_end && !ends->end) ends->end = witness;
    ends->next = variable + 1 != variables.end() ? &*(variable + 1) : nullptr;
  }
}

void VariableBounds::join(const VariableBounds& other) {
  for (const auto& [key, theirs] : other.used_) {
    Ends& own = used_[key];
    own = {own.start ? own.start : theirs.start, own.end ? own.end : theirs.end, theirs.next};
  }
}

const VariableBounds::Ends* VariableBounds::crossing(const Key& key, const Ends& lower) const {
  const auto [pc, site, variable] = key;
  const auto found = used_.find({pc, site, lower.next});
  if (found == used_.end()) return nullptr;
  const Ends& upper = found->second;
  if (!lower.end || !upper.start || lower.next->start > variable->start + variable->size + kLargestGap) return nullptr;
  // A loop may swap the pointers to two buffers.
  return lower.start && upper.end && variable->size == lower.next->size ? nullptr : &upper;
}

bool VariableBounds::has_overrun() const {
  return std::ranges::any_of(used_, [&](const auto& entry) { return crossing(entry.first, entry.second) != nullptr; });
}

void VariableBounds::report() const {
  Findings& findings = launch_.process().findings;
  for (const auto& [key, lower] : used_) {
    const auto [pc, site, variable] = key;
    const Ends* const crossed = crossing(key, lower);
    if (crossed == nullptr || !findings.is_new(FindingKind::kOutOfBounds, address_of(site))) continue;

    const Ends& upper = *crossed;
    const Variable& next = *lower.next;
    const bool is_underrun = !lower.start && upper.end;
    const Witness& witness = is_underrun ? *lower.end : *upper.start;
    const Variable &own = is_underrun ? next : *variable, &other = is_underrun ? *variable : next;
    const std::string_view verb = site->verb(witness.writes);
    findings.report(
        {FindingKind::kOutOfBounds,
         text("a kernel {} at byte {} of {}, which has {}, and so reaches {}", verb,
              static_cast<i64>(witness.place - own.start), name_of(own), counted(own.size, "byte"), name_of(other)),
         "check the index, its guard and the size of the array",
         {launch_.party(text("{} it", verb), *site, witness.block, witness.thread)}});
  }
}

}  // namespace wg::check
