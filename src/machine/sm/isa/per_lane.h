// Makes a handler of a pure function of one lane's values.
//
// The function's parameters say what to read, in order: u32 takes a source, u64 takes two, bool takes a predicate,
// and any other type is the Op's mode. Its result goes to the destination register, pair or predicate.
#pragma once

#include <utility>

#include "machine/sm/decoder.h"
#include "machine/sm/group.h"
#include "machine/sm/table.h"

namespace wg::sm {
namespace per_lane_detail {

template <class T>
constexpr size_t kSources = std::is_same_v<T, u32>   ? 1
                            : std::is_same_v<T, u64> ? 2
                                                     : 0;

template <class T>
class Argument {
 public:
  Argument(const Op& op, Group& /*group*/, size_t& /*source*/, size_t& /*predicate*/) : mode_(op.mode<T>()) {}
  const T& at(unsigned /*warp*/, size_t /*place*/) const { return mode_; }

 private:
  T mode_;
};

template <>
class Argument<u32> {
 public:
  Argument(const Op& op, Group& group, size_t& source, size_t& /*predicate*/) : words_(group.words(op, source++)) {}
  u32 at(unsigned /*warp*/, size_t place) const { return words_[place]; }

 private:
  Words words_;
};

template <>
class Argument<u64> {
 public:
  Argument(const Op& op, Group& group, size_t& source, size_t& /*predicate*/)
      : low_(group.words(op, source++)), high_(group.words(op, source++)) {}
  u64 at(unsigned /*warp*/, size_t place) const { return join(low_[place], high_[place]); }

 private:
  Words low_, high_;
};

template <>
class Argument<bool> {
 public:
  Argument(const Op& op, Group& group, size_t& /*source*/, size_t& predicate)
      : group_(group), which_(op.in_predicate[predicate++]) {}
  bool at(unsigned warp, size_t place) const { return bit(group_.predicate(which_, warp), place % kLanes); }

 private:
  const Group& group_;
  Predicate which_;
};

template <auto kFunction, class Result, class... Parameters>
struct Loop {
  // Constructed with braces, which evaluate left to right.
  Loop(const Op& op, Group& group, const Argument<Parameters>... arguments) {
    u32* low = group.overwrite(op.out[0]);
    u32* high = kSources<Result> == 2 ? group.overwrite(op.out[0] + 1) : nullptr;
    for (const unsigned warp : SetBits(group.warps)) {
      u32 truths = 0;
      for (const unsigned lane : SetBits(group.lanes[warp])) {
        const size_t place = warp * kLanes + lane;
        const Result result = kFunction(arguments.at(warp, place)...);
        if constexpr (std::is_same_v<Result, bool>) truths |= u32{result} << lane;
        if constexpr (kSources<Result> >= 1) low[place] = low_word(result);
        if constexpr (kSources<Result> == 2) high[place] = high_word(result);
      }
      if constexpr (std::is_same_v<Result, bool>) group.set_predicate(op.out_predicate[0], warp, truths);
    }
  }
};

template <auto kFunction, class Result, class... Parameters>
void run(const Op& op, Group& group, Result (* /*signature*/)(Parameters...)) {
  static_assert(std::is_same_v<Result, bool> || kSources<Result> != 0);
  size_t source = 0, predicate = 0;
  Loop<kFunction, Result, Parameters...>{op, group, Argument<Parameters>(op, group, source, predicate)...};
}

template <class Result, class... Parameters>
constexpr size_t arity(Result (* /*signature*/)(Parameters...)) {
  return sizeof...(Parameters);
}

}  // namespace per_lane_detail

template <auto kFunction>
void per_lane(const Op& op, Group& group) {
  per_lane_detail::run<kFunction>(op, group, kFunction);
}

// The whole row of an instruction that has one result, 32-bit sources and no modifiers.
template <auto kFunction>
void plain(Decoder& decoder) {
  decoder.out();
  for (size_t i = 0; i < per_lane_detail::arity(kFunction); ++i) decoder.in();
  decoder.run(per_lane<kFunction>);
}

// For instructions that order or hint, and change no value in a simulator where each one completes before the next.
inline void do_nothing(const Op& /*op*/, Group& /*group*/) {}

}  // namespace wg::sm
