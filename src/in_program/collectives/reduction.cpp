#include "in_program/collectives/reduction.h"

#include <cmath>
#include <cstring>

namespace wg::collectives {
namespace {

// Calls `visit` with a value of the integer's type.
void with_integer(Element element, auto visit) {
  switch (element) {
    case Element::kInt8: return visit(i8{});
    case Element::kUint8: return visit(u8{});
    case Element::kInt32: return visit(i32{});
    case Element::kUint32: return visit(u32{});
    case Element::kInt64: return visit(i64{});
    default: return visit(u64{});
  }
}

// Integers wrap round.
template <class T>
T combined(Reduction reduction, T a, T b) {
  using Wide = std::conditional_t<std::is_integral_v<T>, u64, T>;
  if (reduction == Reduction::kProduct) return static_cast<T>(static_cast<Wide>(a) * static_cast<Wide>(b));
  if (reduction != Reduction::kMax && reduction != Reduction::kMin)
    return static_cast<T>(static_cast<Wide>(a) + static_cast<Wide>(b));
  if constexpr (std::is_integral_v<T>) {
    return reduction == Reduction::kMax ? std::max(a, b) : std::min(a, b);
  } else {
    return reduction == Reduction::kMax ? std::fmax(a, b) : std::fmin(a, b);
  }
}

// values[i] = combined(values[i], others[i * step]), where `step` is 0 or 1.
void combine(Element element, Reduction reduction, u8* values, const u8* others, u64 step, u64 count) {
  const ElementFacts& facts = facts_of(element);
  const u64 width = facts.bytes();
  if (!facts.is_float) {
    return with_integer(element, [&]<class T>(T /*type*/) {
      for (u64 i = 0; i < count; ++i)
        store(values + i * width, combined(reduction, load<T>(values + i * width), load<T>(others + i * step * width)));
    });
  }
  // A double has more than twice the bits of the narrower formats, so rounding twice is rounding once.
  constexpr u64 kChunk = 1024;
  std::array<double, kChunk> wide{}, wide_others{};
  for (u64 first = 0; first < count; first += kChunk) {
    const u64 length = std::min(kChunk, count - first);
    blas::widen(facts.number, values + first * width, wide.data(), length);
    blas::widen(facts.number, others + first * step * width, wide_others.data(), step == 0 ? 1 : length);
    for (u64 i = 0; i < length; ++i) wide[i] = combined(reduction, wide[i], wide_others[i * step]);
    blas::narrow(facts.number, wide.data(), values + first * width, length);
  }
}

}  // namespace

std::vector<u8> share_of_average(const Call& call, u32 ranks) {
  const ElementFacts& facts = facts_of(call.element);
  if (!call.reduces() || call.reduction != Reduction::kAverage || !facts.is_float) return {};
  const double share = 1.0 / ranks;
  std::vector<u8> factor(facts.bytes());
  blas::narrow(facts.number, &share, factor.data(), 1);
  return factor;
}

void scale(Element element, std::span<u8> values, const u8* factor) {
  combine(element, Reduction::kProduct, values.data(), factor, 0, values.size() / facts_of(element).bytes());
}

void reduce(const Call& call, std::span<const u8* const> inputs, u8* output) {
  std::memcpy(output, inputs.front(), call.bytes());
  for (const u8* input : inputs.subspan(1)) combine(call.element, call.reduction, output, input, 1, call.count);
  if (call.reduction != Reduction::kAverage || facts_of(call.element).is_float) return;
  with_integer(call.element, [&]<class T>(T /*type*/) {
    for (u8* at = output; at != output + call.bytes(); at += sizeof(T))
      store(at, static_cast<T>(load<T>(at) / static_cast<T>(inputs.size())));
  });
}

}  // namespace wg::collectives
