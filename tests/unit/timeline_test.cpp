#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "command/analysis/baseline.h"
#include "command/analysis/overlap.h"
#include "command/report/profile_report.h"
#include "records/frames.h"
#include "support/diagnostic.h"

namespace wg::report {
namespace {

using records::Span;

TEST(Timeline, OverlapAndBlameAgreeWithACountOfEveryNanosecond) {
  std::mt19937 random(4);
  for (int trial = 0; trial < 200; ++trial) {
    analysis::Timeline timeline;
    std::array<u32, 400> running{};
    for (u32 stream = 1; stream <= 2 + random() % 8; ++stream) {
      Span span{random() % 2 == 0 ? Span::Kind::kKernel : Span::Kind::kCopyIn, "piece", 0, 0, stream};
      span.submitted = random() % 100;
      span.ready = span.submitted + random() % 50;
      span.start = span.ready + random() % 50;
      span.end = span.start + (span.alone = 1 + random() % 100);
      for (u64 time = span.start; time < span.end; ++time) ++running[time];
      timeline.spans.push_back(span);
    }
    std::ranges::sort(timeline.spans, {}, &Span::start);
    const analysis::Overlap overlap = analysis::analyse(timeline).windows.at(0).overlap;
    ASSERT_EQ(overlap.busy, std::ranges::count_if(running, [](u32 pieces) { return pieces > 0; }));
    ASSERT_EQ(overlap.overlapped, std::ranges::count_if(running, [](u32 pieces) { return pieces > 1; }));
    u64 blamed = 0;
    for (const auto& [obstacle, time] : overlap.obstacles) blamed += time;
    ASSERT_EQ(blamed, timeline.spans.back().start - overlap.start);
  }
}

TEST(Packing, ARecordSurvivesAndEveryPrefixOfItIsSafe) {
  records::Packer packer;
  packer(records::LaunchProfile{.kernel = "vadd", .metrics = {{"a", 1.5}}, .instructions = {{.text = "EXIT"}}});
  for (size_t size = 0; size < packer.bytes().size(); ++size)
    EXPECT_LE(records::Unpacker(std::string_view(packer.bytes()).substr(0, size))
                  .next<records::LaunchProfile>()
                  .instructions.size(),
              1U);
  const auto whole = records::Unpacker(packer.bytes()).next<records::LaunchProfile>();
  EXPECT_TRUE(whole.kernel == "vadd" && whole.metric("a") == 1.5 && whole.instructions.at(0).text == "EXIT");
}

analysis::Baseline baseline_with(std::map<std::string, analysis::KernelTotals> kernels, const char* gpu = "H100") {
  return {"0.1.0", false, {gpu}, std::move(kernels)};
}

TEST(Baseline, TheGateHoldsEachKernelAndTheSum) {
  const analysis::Baseline before = baseline_with({{"a", {1, 100}}, {"b", {1, 1000}}});
  EXPECT_TRUE(analysis::judge(before, baseline_with({{"a", {1, 102}}, {"b", {1, 1000}}}), 2).passed);
  EXPECT_FALSE(analysis::judge(before, baseline_with({{"a", {1, 103}}, {"b", {1, 500}}}), 2).passed);
  EXPECT_TRUE(analysis::judge(before, baseline_with({{"a", {1, 100}}, {"renamed", {1, 1000}}}), 2).passed);
  EXPECT_FALSE(analysis::judge(before, baseline_with({{"a", {1, 100}}, {"renamed", {1, 2000}}}), 2).passed);
  EXPECT_FALSE(analysis::judge(before, baseline_with(before.kernels, "T4"), 2).passed);
}

TEST(Baseline, ADamagedFileIsRefusedOrRead) {
  const std::string saved = baseline_json(baseline_with({{"a", {2, 100, 3, 4, 5}}}));
  EXPECT_EQ(baseline_json(parse_baseline("\xef\xbb\xbf" + saved, "marked.json")), saved);
  std::mt19937 random(5);
  for (int trial = 0; trial < 500; ++trial) {
    std::string damaged = saved;
    damaged[random() % damaged.size()] = "0\"[x-,"[random() % 6];
    try {
      EXPECT_GT(parse_baseline(damaged, "damaged.json").kernels.begin()->second.nanoseconds, 0);
    } catch (const BadInput& refusal) {
      EXPECT_FALSE(refusal.diagnostic().cause.empty());
    }
  }
}

}  // namespace
}  // namespace wg::report
