#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <random>
#include <sstream>

#include "command/compare/buffers.h"
#include "command/compare/difference.h"
#include "command/compare/fingerprint.h"
#include "command/compare/pairing.h"
#include "command/compare/parting.h"
#include "command/compare/statistics.h"

namespace wg::compare {
namespace {

using records::BufferUse;
using enum records::Element;
using Verdict = Gap::Verdict;

// Keeps the bytes of a buffer of which the range from `begin` to `end` was written.
BufferUse keep(const Path& store, Bytes content, u64 begin, u64 end) {
  BufferUse buffer{.size = content.size(), .written_begin = begin, .written_end = end};
  const auto read = [&](u64 offset, std::span<u8> bytes, std::span<u8> written) {
    std::memcpy(bytes.data(), &content[offset], bytes.size());
    std::ranges::fill(written, 0xff);
    for (u64 at = offset; at < begin && at < offset + bytes.size(); ++at) written[(at - offset) / 8] &= ~(1U << at % 8);
    for (u64 at = std::max(offset, end); at < offset + 8 * written.size(); ++at)
      written[(at - offset) / 8] &= ~(1U << at % 8);
  };
  records::keep_output(buffer, read, store);
  return buffer;
}

Difference compare_floats(const Both<std::vector<float>>& values, const Tolerance& tolerance) {
  const ScratchFolder store;
  Both<BufferUse> kept;
  for (const size_t side : kSides) {
    const Bytes bytes(reinterpret_cast<const u8*>(values[side].data()), 4 * values[side].size());
    kept[side] = keep(store.path(), bytes, 0, bytes.size());
  }
  return compare_buffers(store.path(), {&kept[0], &kept[1]}, kF32, tolerance, 0);
}

TEST(Difference, FindsAnyFlippedBitThatWasWrittenAndNoOther) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 60; ++trial) {
    const ScratchFolder store;
    std::vector<u8> bytes(trial % 20 == 0 ? 2 * kMiB + 5 : 1 + random() % 300, 0x5a);
    const u64 begin = random() % std::min<u64>(bytes.size(), 50),
              end = bytes.size() - random() % std::min<u64>(bytes.size() - begin, 50);
    const u64 at = trial % 3 == 0 ? end - 1 : random() % bytes.size();
    const auto type = static_cast<records::Element>(random() % records::kElementNames.size());
    const BufferUse a = keep(store.path(), bytes, begin, end);
    bytes[at] ^= 1U << random() % 8;
    const BufferUse b = keep(store.path(), bytes, begin, end);

    const Difference difference = compare_buffers(store.path(), {&a, &b}, type, {}, 7);
    const bool is_written = at >= begin && at < end;
    const u32 size = records::size_of(type);
    EXPECT_EQ(difference.differing, is_written ? 1 : 0);
    EXPECT_EQ(a.written_digest != b.written_digest, is_written);
    EXPECT_EQ(difference.compared, divide_up(end, size) - begin / size);
    EXPECT_EQ(difference.first.value_or(Element{at / size}).index, at / size);
  }
}

TEST(Difference, BitsCountUnlessAToleranceIsGiven) {
  const float nan = std::nanf("1"), other_nan = std::nanf("2"), next = std::nextafter(1.0F, 2.0F);
  const Both<std::vector<float>> values{{{0.0F, nan, nan, 1, 5, 7}, {-0.0F, nan, other_nan, next, 3, nan}}};
  const Difference exact = compare_floats(values, {});
  EXPECT_EQ(exact.beyond_tolerance, 5);
  EXPECT_EQ(exact.not_finite, 2);
  EXPECT_EQ(exact.largest, 2);
  EXPECT_EQ(exact.net, 2 - 0x1p-23L);
  EXPECT_EQ(compare_floats(values, {.ulps = 1}).beyond_tolerance, 2);
  EXPECT_EQ(compare_floats(values, {.relative = 0.41}).beyond_tolerance, 1);
  EXPECT_EQ(compare_floats(values, {.absolute = 1e30}).beyond_tolerance, 1);  // A NaN is close to no number.
}

TEST(Difference, ALongerBufferDiffersEvenByZeros) {
  const Difference difference = compare_floats({{{1, 2}, {1, 2, 0, 0}}}, {.absolute = 1});
  EXPECT_EQ(difference.written_by_one, 2);
  EXPECT_EQ(difference.beyond_tolerance, 2);
}

TEST(Fingerprint, FollowsExactArithmeticAndIgnoresRounding) {
  std::mt19937_64 random(2);
  const auto draw = [&] {
    return std::ldexp(static_cast<double>(random() % (1 << 24)) - (1 << 23) + 0.5,
                      static_cast<int>(random() % 20) - 30);
  };
  for (int trial = 0; trial < 500; ++trial) {
    const double x = draw(), y = draw();
    const Fingerprint a = Fingerprint::of(x), b = Fingerprint::of(y), c = Fingerprint::of(draw());
    EXPECT_EQ(a * b, Fingerprint::of(x * y));
    EXPECT_EQ(a + -b, Fingerprint::of(x - y));
    EXPECT_EQ((a + b) * c, b * c + c * a);
    EXPECT_EQ(a * b * b.inverse(), a);
    EXPECT_NE(a.unsigned_key(), Fingerprint::of(std::nextafter(x, 0)).unsigned_key());
  }
}

TEST(Parting, AFusionIsFoundAfterDifferentFormulasGaveOneValue) {
  using enum records::Flop::Kind;
  constexpr u32 kLoaded = records::Flop::kLoaded;
  std::mt19937_64 random(5);
  std::uniform_real_distribution<float> draw(1, 2);
  int found = 0;
  for (int trial = 0; trial < 100; ++trial) {
    const float x = draw(random), root = std::sqrt(x), y = draw(random), z = -draw(random);
    const float fused = std::fma(root, y, z), product = root * y, sum = product + z;
    if (fused == sum) continue;
    const records::Trail a{.sites = {{.text = "MUFU.SQRT"}, {.text = "FFMA"}},
                           .operations = {{kFunction, kF32, 1, 0, 0, 0, {kLoaded}, {x}, root},
                                          {kFused, kF32, 3, 0, 0, 1, {0, kLoaded, kLoaded}, {root, y, z}, fused}}};
    const records::Trail b{.sites = {{.text = "MUFU.EX2"}, {.text = "FMUL"}, {.text = "FADD"}},
                           .operations = {{kFunction, kF32, 1, 0, 0, 0, {kLoaded}, {std::log2(root)}, root},
                                          {kMultiply, kF32, 2, 0, 0, 1, {0, kLoaded}, {root, y}, product},
                                          {kAdd, kF32, 2, 0, 0, 2, {1, kLoaded}, {product, z}, sum}}};
    const Parting parting = find_parting({b, a}, Both<double>{sum, fused}).value_or(Parting{});
    EXPECT_EQ(parting.kind, Parting::Kind::kFusion);
    EXPECT_EQ(parting.side, 1);
    ++found;
  }
  EXPECT_GT(found, 10);
}

// A launch that reads `input` and writes the whole of one buffer.
records::CapturedLaunch launch_of(u64 number, u64 input, u64 output) {
  return {.kernel = "step",
          .number = number,
          .buffers = {{.address = 4096,
                       .size = 64,
                       .pointer = 0,
                       .read_digest = input,
                       .written_end = 64,
                       .written_digest = std::to_string(output)}}};
}

TEST(Pairing, WarmUpsOfAnyLengthNeitherHideNorInventADifference) {
  std::mt19937_64 random(3);
  for (int trial = 0; trial < 200; ++trial) {
    Both<compare::Run> runs;
    const bool differs = trial % 2 == 0, is_in_place = trial % 3 == 0;
    for (const size_t side : kSides) {
      const u64 rounds = random() % 6;
      for (u64 round = 0; round < rounds; ++round)
        runs[side].add(launch_of(round, is_in_place ? 1 + round : 1, is_in_place ? 2 + round : 2), 0);
      runs[side].add(launch_of(rounds, 100, differs ? 200 + side : 200), 0);
      runs[side].mark_read_back(0, rounds);
    }
    const Pairing pairing = pair_launches({&runs[0], &runs[1]}, {});
    const auto unequal = [](const auto& pair) {
      return pair[0]->buffers[0].written_digest != pair[1]->buffers[0].written_digest;
    };
    EXPECT_EQ(std::ranges::count_if(pairing.pairs, unequal), differs ? 1 : 0);
  }
}

TEST(Pairing, ALaunchWhoseResultIsFetchedNeedsAPartner) {
  Both<compare::Run> runs;
  runs[0].add(launch_of(0, 1, 2), 0);
  for (compare::Run& run : runs) run.add(launch_of(1, 3, 4), 0);
  EXPECT_EQ(pair_launches({&runs[0], &runs[1]}, {}).left_out[0], 1);
  runs[0].mark_read_back(0, 0);
  const Pairing pairing = pair_launches({&runs[0], &runs[1]}, {});
  EXPECT_EQ(pairing.unpaired[0].size(), 1);
  EXPECT_TRUE(pairing.obstacle.has_value());
}

TEST(Pairing, SwappedResultsOfOneSignatureStayUnequal) {
  Both<Launch> launches;
  for (const size_t side : kSides) {
    launches[side].kernel = "k";
    for (u32 index = 0; index < 2; ++index)
      launches[side].buffers.push_back({.size = 4,
                                        .allocation = index,
                                        .pointer = 8 * index,
                                        .written_end = 4,
                                        .written_digest = std::to_string(index ^ side)});
  }
  for (const auto& [a, b] : pair_outputs({&launches[0], &launches[1]})) EXPECT_NE(a->written_digest, b->written_digest);
}

TEST(Rounds, APredictedGapWithinTheErrorDecidesNothing) {
  EXPECT_EQ(predicted_gap(100, 104, 0.05).verdict, Verdict::kCannotTell);
  EXPECT_EQ(predicted_gap(104, 100, 0.05).verdict, Verdict::kCannotTell);
  EXPECT_EQ(predicted_gap(100, 106, 0.05).verdict, Verdict::kAFaster);
  EXPECT_EQ(predicted_gap(106, 100, 0.05).verdict, Verdict::kBFaster);
}

TEST(Rounds, ThoseOfAnH100GiveNoFalseVerdictAndFindThePlantedSlowdown) {
  std::ifstream file(CARD_ROUNDS);
  std::map<std::string, int> trials;
  for (std::string line, kind; std::getline(file, line); ++trials[kind]) {
    std::istringstream words(line);
    words >> kind;
    std::vector<Round> rounds;
    for (Round round; words >> round.a >> round.b >> round.control;) rounds.push_back(round);
    ASSERT_EQ(rounds.size(), kLeastRounds);
    const Gap gap = judge_rounds(rounds).gap;
    EXPECT_EQ(gap.verdict, kind == "same" ? Verdict::kCannotTell : Verdict::kAFaster);
    EXPECT_NEAR(gap.value, kind == "same" ? 0 : 0.03, 0.002);
  }
  EXPECT_GE(trials["same"], 20);
  EXPECT_GE(trials["slower"], 10);
}

// Far noisier than that card: 0.5% on every run, a drift from round to round, and one run in a hundred disturbed.
TEST(Rounds, NoiseSeldomMakesOrHidesAVerdict) {
  std::mt19937_64 random(4);
  std::normal_distribution<double> noise(1, 0.005);
  constexpr int kTrials = 1000;
  int false_verdicts = 0, found = 0;
  for (int trial = 0; trial < 2 * kTrials; ++trial) {
    std::vector<Round> rounds;
    for (u32 round = 0; round < kLeastRounds; ++round) {
      const auto time = [&] { return (100 + round) * noise(random) * (random() % 100 == 0 ? 1.5 : 1); };
      rounds.push_back({time(), time() * (trial % 2 == 0 ? 1 : 1.03), time()});
    }
    const Measured measured = judge_rounds(rounds);
    ASSERT_NEAR(measured.confidence, 1 - 22.0 / 1024, 1e-12);
    false_verdicts += trial % 2 == 0 && measured.gap.verdict != Verdict::kCannotTell ? 1 : 0;
    found += trial % 2 == 1 && measured.gap.verdict == Verdict::kAFaster ? 1 : 0;
  }
  EXPECT_LE(false_verdicts, kTrials / 20);
  EXPECT_GE(found, kTrials * 9 / 10);
}

}  // namespace
}  // namespace wg::compare
