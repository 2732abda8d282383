#include "instruments/check/kernel/variable_bounds.h"

#include "support/names.h"

namespace wg::check {
namespace {

// An access this near a bound may be to a field of the element there.
constexpr u64 kLargestElement = 16;
constexpr u64 kLargestGap = 1024;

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
  for (const unsigned lane : SetBits(access.lanes)) {
    const u64 place = access.addresses[lane] & mask;
    // The padding before a variable counts as its start.
    if (variable == variables.end() || place - variable->start >= variable->size)
      variable = std::ranges::upper_bound(variables, place, {}, end_of);
    if (variable == variables.end() || place + kLargestGap < variable->start) continue;
    const u64 margin = std::max<u64>(access.bytes, std::min(kLargestElement, variable->size / 4));
    const bool is_at_start = place < variable->start + margin;
    const bool is_at_end = place + margin >= end_of(*variable);
    if (!is_at_start && !is_at_end) continue;
    Ends& ends = used_[{access.site.pc, &access.site, &*variable}];
    const Witness witness{access.block.index, access.thread(lane), access.writes, place};
    if (is_at_start && !ends.start) ends.start = witness;
    if (is_at_end && !ends.end) ends.end = witness;
    ends.next = variable + 1 != variables.end() ? &*(variable + 1) : nullptr;
  }
}

void VariableBounds::report() const {
  Findings& findings = launch_.process.findings;
  for (const auto& [key, lower] : used_) {
    const auto [pc, site, variable] = key;
    const auto found = used_.find({pc, site, lower.next});
    if (found == used_.end()) continue;
    const Ends& upper = found->second;
    const Variable& next = *lower.next;
    if (!lower.end || !upper.start || next.start > variable->start + variable->size + kLargestGap) continue;
    // A loop may swap the pointers to two buffers.
    if (lower.start && upper.end && variable->size == next.size) continue;
    if (!findings.is_new(FindingKind::kOutOfBounds, address_of(site))) continue;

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
