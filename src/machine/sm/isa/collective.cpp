// Instructions that look across the lanes of a warp: votes, matches and reductions.
#include "machine/sm/isa/modes.h"
#include "machine/sm/isa/per_lane.h"

namespace wg::sm {
namespace {

using WarpWords = std::array<u32, kLanes>;

WarpWords read_warp(const Words& words, unsigned warp) {
  WarpWords values = load<WarpWords>(words.of_warp(size_t{warp} * kLanes));
  for (u32& value : values) value = (value & words.keep) ^ words.flip;
  return values;
}

enum class Vote : u8 { kAll, kAny, kSame };

void vote(const Op& op, Group& group) {
  for (const unsigned warp : SetBits(group.warps)) {
    const u32 ballot = group.predicate(op.in_predicate[0], warp) & group.lanes[warp];
    const bool all = ballot == group.lanes[warp], any = ballot != 0;
    const auto mode = op.mode<Vote>();
    group.set_all(op.out[0], warp, ballot);
    group.set_all_predicate(op.out_predicate[0], warp,
                            mode == Vote::kAll   ? all
                            : mode == Vote::kAny ? any
                                                 : all || !any);
  }
}

void decode_vote(Decoder& decoder) {
  if (!decoder.next_is_predicate()) decoder.out();
  decoder.out_predicate();
  decoder.in_predicate();
  decoder.run(vote, decoder.required<Vote>({{"ALL", Vote::kAll}, {"ANY", Vote::kAny}, {"EQ", Vote::kSame}}));
}

template <bool kAllMustMatch>
void match(const Op& op, Group& group) {
  for (const unsigned warp : SetBits(group.warps)) {
    const WarpWords low = read_warp(group.words(op, 0), warp), high = read_warp(group.words(op, 1), warp);
    const u32 lanes = group.lanes[warp];
    bool all = true;
    for (const unsigned lane : SetBits(lanes)) {
      u32 same = 0;
      for (const unsigned other : SetBits(lanes))
        same |= u32{low[other] == low[lane] && high[other] == high[lane]} << other;
      all = same == lanes;
      group.row(op.out[0])[warp * kLanes + lane] = kAllMustMatch && !all ? 0 : same;
    }
    group.set_all_predicate(op.out_predicate[0], warp, all);
  }
}

void decode_match(Decoder& decoder) {
  decoder.out_predicates_if_present();
  decoder.out();
  decoder.in(decoder.flag("U64") ? Type::kBits64 : Type::kBits);
  decoder.run(decoder.required<Handler>({{"ALL", match<true>}, {"ANY", match<false>}}));
}

using Combine = u32 (*)(u32, u32);

template <bool kFloats>
void reduce(const Op& op, Group& group) {
  for (const unsigned warp : SetBits(group.warps)) {
    const WarpWords values = read_warp(group.words(op, 0), warp);
    const u32 lanes = group.lanes[warp];
    u32 result = values[lowest_bit(lanes)];
    if (kFloats && kFp32.is_nan(result)) result = low_word(kFp32.nan());  // Even a lone NaN loses its payload.
    for (const unsigned lane : SetBits(lanes & (lanes - 1))) result = op.mode<Combine>()(result, values[lane]);
    group.set_all(op.out[0], warp, result);
  }
}

template <class T, bool kMinimum>
u32 extreme_integer(u32 a, u32 b) {
  return (static_cast<T>(a) < static_cast<T>(b)) == kMinimum ? a : b;
}

template <bool kMinimum, bool kNanWins>
u32 extreme_float(u32 a, u32 b) {
  return low_word(extreme(kFp32, a, b, kMinimum, kNanWins));
}

void decode_reduce_floats(Decoder& decoder) {
  const auto [minimum, absolute] = decoder.required<std::pair<bool, bool>>(
      {{"MIN", {true, false}}, {"MAX", {false, false}}, {"MINABS", {true, true}}, {"MAXABS", {false, true}}});
  constexpr std::array<Combine, 4> kCombines{extreme_float<false, false>, extreme_float<false, true>,
                                             extreme_float<true, false>, extreme_float<true, true>};
  decoder.out();
  decoder.in();
  if (absolute) decoder.op().in[0].keep = 0x7fff'ffff;
  decoder.run(reduce<true>, kCombines[(minimum ? 2 : 0) + (decoder.flag("NAN") ? 1 : 0)]);
}

void decode_reduce(Decoder& decoder) {
  if (decoder.flag("F32")) return decode_reduce_floats(decoder);
  const bool is_signed = decoder.flag("S32");
  decoder.out();
  decoder.in();
  decoder.run(reduce<false>,
              decoder
                  .choice<Combine>({{"SUM", [](u32 a, u32 b) { return a + b; }},
                                    {"OR", [](u32 a, u32 b) { return a | b; }},
                                    {"XOR", [](u32 a, u32 b) { return a ^ b; }},
                                    {"MIN", is_signed ? extreme_integer<i32, true> : extreme_integer<u32, true>},
                                    {"MAX", is_signed ? extreme_integer<i32, false> : extreme_integer<u32, false>}})
                  .value_or([](u32 a, u32 b) { return a & b; }));
}

void elect(const Op& op, Group& group) {
  for (const unsigned warp : SetBits(group.warps)) {
    const u32 candidates = group.lanes[warp] & group.predicate(op.in_predicate[0], warp);
    group.set_predicate(op.out_predicate[0], warp, candidates & (0 - candidates));
    if (candidates != 0) group.set_all(op.out[0], warp, lowest_bit(candidates));
  }
}

void decode_elect(Decoder& decoder) {
  decoder.out_predicate();
  decoder.out();
  decoder.in_predicate();
  decoder.run(elect);
}

// Takes the first executing lane's value. The predicate marks the lanes that hold another.
template <bool kAccumulates>
void to_uniform(const Op& op, Group& group) {
  const Words source = group.words(op, 0);
  for (const unsigned warp : SetBits(group.warps)) {
    const u32 chosen = source[warp * kLanes + lowest_bit(group.lanes[warp])];
    group.set_all(op.out[0], warp, chosen);
    if (op.out_predicate[0] == kSinkPredicate) continue;
    u32 others = kAccumulates ? group.predicate({op.out_predicate[0]}, warp) : 0;
    for (unsigned lane = 0; lane < kLanes; ++lane) others |= u32{source[warp * kLanes + lane] != chosen} << lane;
    group.set_predicate(op.out_predicate[0], warp, others);
  }
}

void define_uniform(const Op& op, Group& group) {
  const std::optional<u32> value = group.uniform(op.in[0]);
  value ? group.define(op.out[0], {*value}) : op.run(op, group);
}

void decode_to_uniform(Decoder& decoder) {
  decoder.hints({"FILL", "BROADCAST"});  // They say why the lanes agree.
  decoder.out_predicates_if_present();
  decoder.out();
  decoder.in();
  if (decoder.op().out_predicate[0] == kSinkPredicate) decoder.shortcut(define_uniform);
  decoder.run(decoder.flag("OR") ? to_uniform<true> : to_uniform<false>);
}

}  // namespace

Rows collective_rows() {
  return {
      {"VOTE", decode_vote, means::registers(Pipe::kAlu, Dataflow::kVotes), R"(
         vote.sync.<all.pred #p|any.pred #p|uni.pred #p|ballot.b32 #r>, $p, <-1|$t>;)"},
      {"VOTEU", decode_vote, means::registers(Pipe::kUniform, Dataflow::kVotes), "activemask.b32 #r;"},
      {"MATCH", decode_match, means::registers(Pipe::kSharedQueue, Dataflow::kMatches), R"(
         and.b32 %t0, $r, <0|3>; match.<any.sync.b32 #r|all.sync.b32 #r\|#p>, %t0, <-1|$t>;
         and.b64 %u0, $l, <0|0x100000001>; match.<any.sync.b64 #r|all.sync.b64 #r\|#p>, %u0, -1;)"},
      {"REDUX", decode_reduce, means::registers(Pipe::kSharedQueue, Dataflow::kReduces),
       "80: redux.sync.<add.s32|and.b32|or.b32|xor.b32> #r, $r, <-1|$t>;"},
      {"CREDUX", decode_reduce, means::registers(Pipe::kUniform, Dataflow::kReduces), R"(
         80: redux.sync.<min|max>.<s|u>32 #r, $r, <-1|$t>;
         100a: redux.sync.<min|max><|.abs><|.NaN>.f32 #f, $F, -1;)"},
      {"ELECT", decode_elect, means::registers(Pipe::kNone), "90: elect.sync #r|#p, <-1|$t>;"},
      {"R2UR", decode_to_uniform, means::registers(Pipe::kUniform, Dataflow::kMoves),
       R"(shfl.sync.idx.b32 %t0, $R, 0, 31, -1; and.b32 %t0, %t0, 0x1f8; cvt.u64.u32 %u0, %t0; mov.u64 %u1, table; add.s64 %u0, %u0, %u1; ld.const.b64 #l, [%u0];)"},
  };
}

}  // namespace wg::sm
