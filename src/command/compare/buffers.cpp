#include "command/compare/buffers.h"

#include <algorithm>
#include <set>

#include "code/listing/names.h"
#include "support/diagnostic.h"

namespace wg::compare {
namespace {

using records::BufferUse;
using Buffers = std::vector<const BufferUse*>;
using Pairs = std::vector<Both<const BufferUse*>>;
using Verdict = InputCheck::Verdict;

bool have_one_layout(const Both<const Launch*>& launches) {
  return launches[0]->kernel == launches[1]->kernel && launches[0]->parameters == launches[1]->parameters;
}

// Takes out of the lists, in their order, the buffers that go together.
template <class Alike>
void take_pairs(Both<Buffers>& left, Pairs& pairs, Alike alike) {
  std::erase_if(left[0], [&](const BufferUse* a) {
    const auto b = std::ranges::find_if(left[1], [&](const BufferUse* each) { return alike(*a, *each); });
    if (b == left[1].end()) return false;
    pairs.push_back({a, *b});
    left[1].erase(b);
    return true;
  });
}

bool hold_the_same(const BufferUse& a, const BufferUse& b) { return a.written_digest == b.written_digest; }

Pairs pair_in_order(Both<Buffers> left, bool trusts_content) {
  Pairs pairs;
  take_pairs(left, pairs, [](const auto& a, const auto& b) { return !a.variable.empty() && a.variable == b.variable; });
  if (trusts_content) take_pairs(left, pairs, hold_the_same);
  take_pairs(left, pairs, [](const auto& a, const auto& b) { return a.size == b.size; });
  take_pairs(left, pairs, [](const auto&, const auto&) { return true; });
  for (const BufferUse* a : left[0]) pairs.push_back({a, nullptr});
  for (const BufferUse* b : left[1]) pairs.push_back({nullptr, b});
  std::ranges::stable_sort(pairs, {}, [](const auto& pair) { return pair[0] == nullptr ? ~0U : pair[0]->pointer; });
  return pairs;
}

auto count_equal(const Pairs& pairs) {
  return std::ranges::count_if(pairs, [](const auto& pair) {
    return pair[0] != nullptr && pair[1] != nullptr && hold_the_same(*pair[0], *pair[1]);
  });
}

// Whether the parameters can differ in their order without the symbols showing it.
bool may_be_reordered(const Both<const Launch*>& launches) {
  return !have_one_layout(launches) || !launches[0]->kernel.starts_with("_Z");
}

InputCheck check_buffers(const Both<const Launch*>& launches) {
  Both<Buffers> left{launches[0]->inputs(), launches[1]->inputs()};
  const bool by_place = !may_be_reordered(launches);
  Pairs pairs;
  take_pairs(left, pairs, [&](const BufferUse& a, const BufferUse& b) {
    return (!by_place || a.pointer == b.pointer) && ((a.read_digest != 0 && a.read_digest == b.read_digest) ||
                                                     (a.whole_digest != 0 && a.whole_digest == b.whole_digest));
  });
  if (!left[0].empty() && !left[1].empty())
    return {Verdict::kDiffer, text("they read different values from {}", launches[0]->name_of(*left[0].front()))};
  for (const size_t side : kSides) {
    if (!left[side].empty())
      return {Verdict::kUnknown,
              text("only {} reads {}", kSideNames[side], launches[side]->name_of(*left[side].front()))};
  }
  return {};
}

std::string shown(u32 word) {
  const float value = std::bit_cast<float>(word);
  const bool looks_like_float = std::abs(value) > 1e-12F && std::abs(value) < 1e12F;
  return looks_like_float ? text("{:#010x} ({} as f32)", word, value) : text("{}", static_cast<i32>(word));
}

InputCheck check_scalars(const Both<const Launch*>& launches) {
  Both<std::set<u32>> values;
  for (const size_t side : kSides) {
    for (const records::Scalar& scalar : launches[side]->scalars) values[side].insert(scalar.value);
  }
  if (have_one_layout(launches) && !(may_be_reordered(launches) && values[0] == values[1])) {
    for (const records::Scalar& a : launches[0]->scalars) {
      const auto b = std::ranges::find(launches[1]->scalars, a.offset, &records::Scalar::offset);
      if (b == launches[1]->scalars.end() || b->value == a.value) continue;
      return {Verdict::kDiffer, text("{} is {} in A and {} in B", launches[0]->name_of({.pointer = a.offset}),
                                     shown(a.value), shown(b->value))};
    }
    return {};
  }
  // One layout may add lengths, or widen an integer.
  for (std::set<u32>& each : values) each.erase(0);
  if (std::ranges::includes(values[0], values[1]) || std::ranges::includes(values[1], values[0])) return {};
  return {Verdict::kUnknown, "their parameters are laid out differently, and each has a value that the other lacks"};
}

std::optional<records::Element> declared_type(const Launch& launch, const BufferUse& buffer) {
  const std::optional<u32> index = launch.parameter_of(buffer);
  const std::vector<std::string> types = listing::parameter_types(launch.kernel);
  if (!index || types.size() != launch.parameters.size()) return std::nullopt;
  const std::string& declared = types[*index];
  if (std::ranges::count(declared, '*') != 1) return std::nullopt;
  std::vector<std::string> words;
  for (const std::string_view word : split(std::string_view(declared).substr(0, declared.find('*')), ' ')) {
    if (word != "const" && word != "volatile") words.emplace_back(word);
  }
  return records::element_named(joined(words, " "));
}

}  // namespace

// Content decides only where the order cannot be known: a kernel that swaps two results must not pass.
std::vector<Both<const BufferUse*>> pair_outputs(const Both<const Launch*>& launches) {
  Both<Buffers> outputs{launches[0]->outputs(), launches[1]->outputs()};
  Pairs by_parameter = pair_in_order(outputs, false);
  const bool same_types =
      launches[0]->parameters == launches[1]->parameters &&
      listing::parameter_types(launches[0]->kernel) == listing::parameter_types(launches[1]->kernel);
  for (Buffers& buffers : outputs) std::ranges::stable_sort(buffers, {}, &BufferUse::allocation);
  Pairs by_allocation = pair_in_order(outputs, !same_types);
  return count_equal(by_allocation) > count_equal(by_parameter) ? by_allocation : by_parameter;
}

InputCheck check_inputs(const Both<const Launch*>& launches) {
  InputCheck buffers = check_buffers(launches), scalars = check_scalars(launches);
  if (scalars.verdict == Verdict::kDiffer) return scalars;
  if (buffers.verdict == Verdict::kDiffer) return buffers;
  if (launches[0]->constant_bytes == launches[1]->constant_bytes &&
      launches[0]->constant_digest != launches[1]->constant_digest)
    return {Verdict::kDiffer, "their __constant__ memory differs"};
  return buffers.verdict == Verdict::kEqual ? scalars : buffers;
}

TypeChoice TypeChoice::parse(const std::string& words) {
  const size_t equals = words.rfind('=');
  const std::optional<records::Element> type = records::element_named(words.substr(equals + 1));
  if (!type) {
    throw BadInput({text("bad --type '{}'", words), "it names no type of element",
                    text("write TYPE or [KERNEL:]PARAMETER=TYPE, with one of {}",
                         joined({records::kElementNames.begin(), records::kElementNames.end()}, " "))});
  }
  const std::string place = equals == std::string::npos ? "" : words.substr(0, equals);
  const size_t colon = place.rfind(':');
  return {colon == std::string::npos ? "" : place.substr(0, colon), place.substr(colon + 1), *type};
}

bool TypeChoice::applies_to(const Launch& launch, const BufferUse& use) const {
  if (!kernel.empty() && !listing::matches_kernel(kernel, launch.kernel)) return false;
  const std::optional<u32> index = launch.parameter_of(use);
  return buffer.empty() || buffer == launch.name_of(use) || (index && buffer == std::to_string(*index)) ||
         (kernel.empty() && listing::matches_kernel(buffer, launch.kernel));
}

// Read as an integer, a float that is a tenth larger differs by a thousandth.
Tolerance ElementType::narrowed(Tolerance tolerance) const {
  if (is_unknown()) tolerance.relative.reset();
  tolerance.may_meet_integers = may_be_mixed && records::is_float(type);
  return tolerance;
}

ElementType infer_type(const Both<const Launch*>& launches, const Both<const BufferUse*>& buffers) {
  records::Element stored = records::Element::kUnknown;
  for (const size_t side : kSides) {
    if (buffers[side] == nullptr) continue;
    // A kernel may move anything as integers.
    const bool only_moves = buffers[side]->stored == records::Element::kUnknown;
    if (const std::optional<records::Element> type = declared_type(*launches[side], *buffers[side]))
      return {*type, "signature", only_moves && !records::is_float(*type)};
    if (!records::is_float(stored) && buffers[side]->stored != records::Element::kUnknown)
      stored = buffers[side]->stored;
  }
  const bool is_mixed =
      std::ranges::any_of(buffers, [](const BufferUse* use) { return use != nullptr && use->may_be_mixed; });
  if (stored != records::Element::kUnknown) return {stored, "instructions", is_mixed};
  return {buffers[buffers[0] == nullptr ? 1 : 0]->size % 4 == 0 ? records::Element::kU32 : records::Element::kU8,
          "default"};
}

}  // namespace wg::compare
