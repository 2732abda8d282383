#include "instruments/nan/wording.h"

#include "instruments/nan/sites.h"
#include "support/text.h"

namespace wg::nan {
namespace {

std::string number_text(double value) { return std::isnan(value) ? "NaN" : text("{:g}", value); }

std::string formula_text(const Formula& formula) {
  std::string words(formula.pattern);
  for (const double operand : formula.operands) {
    size_t at = words.find("{}");
    if (at == std::string::npos) break;
    const bool subtracts = std::signbit(operand) && !std::isnan(operand) && words.substr(0, at).ends_with(" + ");
    if (subtracts) words[at - 2] = '-';
    words.replace(at, 2, number_text(subtracts ? -operand : operand));
  }
  return words;
}

std::string_view format_name(Format format) {
  if (format.exponent_bits == sm::kFp64.exponent_bits) return "FP64";
  return format == sm::kFp32 ? "FP32" : format == sm::kFp16 ? "FP16" : format == sm::kBf16 ? "BF16" : "FP8";
}

records::Party party_at(const Spot& spot, const std::string& action) {
  if (spot.site == nullptr) return {.action = text("{} {}", spot.work->name, action), .stack = spot.work->stack};
  records::Party party{.action = action,
                       .kernel = demangled(spot.work->name),
                       .function = std::string(spot.site->function),
                       .cubin = std::string(spot.site->cubin),
                       .instruction = spot.site->text,
                       .offset = spot.site->offset,
                       .has_thread = true,
                       .block = spot.block,
                       .thread = spot.thread,
                       .stack = spot.work->stack};
  constexpr size_t kMostCalls = 16;
  for (const Call* call = spot.calls; call != nullptr && party.calls.size() < kMostCalls; call = call->caller)
    party.calls.push_back({std::string(call->site->function), call->site->offset});
  return party;
}

records::Party maker_of(const Origin& origin) {
  return party_at(origin.spot, text("computes {}, which is {} in {}", formula_text(origin.formula),
                                    number_text(origin.result), format_name(origin.format)));
}

std::string subject_of(const Origin& origin) {
  const std::string formula = formula_text(origin.formula);
  return origin.spot.site != nullptr ? formula : text("{}, in {},", formula, origin.spot.work->name);
}

std::string remedy_for(const Origin& origin) {
  if (origin.infinity != nullptr) {
    if (std::ranges::all_of(origin.infinity->formula.operands, [](double operand) { return operand == 0; }) ||
        origin.infinity->formula.pattern.ends_with("/ {}"))
      return "keep the divisor, or the argument, away from zero, or select another result there";
    return "keep that value finite: scale or clamp it, subtract the maximum before an exponential, or use a wider type";
  }
  if (std::ranges::any_of(origin.formula.operands, [](double operand) { return std::isinf(operand); }))
    return "treat the infinite operand apart, as in a row that is all masked, or use a large finite number in its "
           "place";
  return "keep the operands where the operation is defined, or select another result there";
}

}  // namespace

records::Finding finding_for(const StoredNan& stored) {
  const Origin& origin = *stored.mark;
  records::Finding finding{records::FindingKind::kNan,
                           text("{} makes a NaN, which reaches a result", subject_of(origin)), remedy_for(origin)};
  if (origin.infinity != nullptr) {
    finding.summary = text("{} makes an infinity, and then {}", subject_of(*origin.infinity), finding.summary);
    finding.parties.push_back(maker_of(*origin.infinity));
  }
  finding.parties.push_back(maker_of(origin));
  finding.parties.push_back(party_at(stored.spot, stored.action));
  return finding;
}

}  // namespace wg::nan
