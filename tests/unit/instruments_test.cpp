// The list of instruments: how they compose, and what each costs the launches that it does not want.
#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "code/binary/cubin.h"
#include "instruments/check/checker.h"
#include "instruments/perf/profiler.h"
#include "records/finding.h"
#include "records/profile.h"
#include "rig.h"

namespace wg {
namespace {

constexpr u32 kBlocks = 4, kCount = kBlocks * 256;

TEST(Instruments, OneLaunchGivesATimeAndAFinding) {
  records::MemorySink sink;
  hooks::Instruments instruments;
  instruments.add(check::make_checker({}, sink));
  instruments.add(perf::make_profiler({}, sink));
  Rig rig(gpus::find("rtx4090"), instruments);

  const u64 in = rig.upload(std::vector<float>(kCount, 1)), too_short = rig.upload(std::vector<float>(kCount - 1));
  rig.launch("vadd", kBlocks, in, in, too_short, kCount);
  rig.context().synchronize();

  const std::vector<records::LaunchProfile> launches = sink.all<records::LaunchProfile>();
  ASSERT_EQ(launches.size(), 1U);
  EXPECT_GT(launches[0].metric(records::kDurationMetric), 1000);
  EXPECT_EQ(launches[0].metric("smsp__inst_executed.sum"), 16 * kCount / 32);
  const std::vector<records::Finding> findings = sink.all<records::Finding>();
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].kind, records::FindingKind::kOutOfBounds);
  EXPECT_EQ(findings[0].parties.at(0).thread.x, 255U);
  EXPECT_EQ(sink.blob(findings[0].parties.at(0).cubin), sink.blob(launches[0].cubin));
  EXPECT_NE(sink.blob(launches[0].cubin), "");
}

TEST(Instruments, EachChoosesItsLaunches) {
  records::MemorySink adds, second;
  hooks::Instruments instruments;
  instruments.add(perf::make_profiler({.selection = {.kernels = {"vadd"}}}, adds));
  instruments.add(perf::make_profiler({.selection = {.skip = 1, .count = 1}}, second));
  Rig rig(gpus::find("rtx4090"), instruments, {.threads = 3});

  const u64 data = rig.upload(std::vector<float>(kCount));
  for (const char* kernel : {"vadd", "collatz", "collatz", "vadd"})
    rig.launch(kernel, kBlocks, data, data, data, kCount);
  rig.context().synchronize();

  const auto numbers = [](const records::MemorySink& sink) {
    std::vector<u64> all;
    for (const records::LaunchProfile& launch : sink.all<records::LaunchProfile>()) all.push_back(launch.number);
    return all;
  };
  EXPECT_EQ(numbers(adds), (std::vector<u64>{0, 3}));
  EXPECT_EQ(numbers(second), std::vector<u64>{1});
}

// Each cluster's first instruction waits a while for company.
struct Company final : hooks::ClusterWatcher {
  explicit Company(std::chrono::milliseconds wait) : patience(wait) {}

  void before(const hooks::Dispatch& dispatch) override {
    if (dispatch.pc() != dispatch.launch().entry || !bit(dispatch.warps(), 0)) return;
    if (++inside > 1) has_met = true;
    const auto end = std::chrono::steady_clock::now() + patience;
    while (!has_met && std::chrono::steady_clock::now() < end) std::this_thread::yield();
    --inside;
  }

  std::chrono::milliseconds patience;
  std::atomic<int> inside = 0;
  std::atomic<bool> has_met = false;
};

bool runs_on_several_threads(hooks::Sight sight, std::chrono::milliseconds patience) {
  const auto company = std::make_shared<Company>(patience);
  records::MemorySink sink;
  hooks::Instruments instruments;
  instruments.add(std::make_unique<Choosing>([&](const hooks::LaunchFacts& facts) {
    return facts.kernel.name == "vadd" ? std::make_unique<Sharing>(company, sight) : nullptr;
  }));
  instruments.add(perf::make_profiler({.selection = {.kernels = {"collatz"}}}, sink));
  Rig rig(gpus::find("rtx4090"), instruments, {.threads = 3});
  const u64 data = rig.upload(std::vector<float>(kCount));
  for (const char* kernel : {"collatz", "vadd"}) rig.launch(kernel, kBlocks, data, data, data, kCount);
  rig.context().synchronize();
  return company->has_met;
}

TEST(Instruments, OnlyALaunchThatIsWatchedInTurnIsKeptToOneThread) {
  EXPECT_TRUE(runs_on_several_threads(hooks::Sight::kParallel, std::chrono::seconds(20)));
  EXPECT_FALSE(runs_on_several_threads(hooks::Sight::kInTurn, std::chrono::milliseconds(10)));
}

struct Budgeted final : hooks::LaunchWatcher {
  Budgeted(u64 instructions, hooks::LaunchEnding& into) : most(instructions), ending(into) {}

  hooks::Sight sight() const override { return hooks::Sight::kEnds; }
  std::optional<u64> budget() const override { return most; }

  std::optional<hooks::Demand> finish(const hooks::LaunchEnding& how) override {
    ending = how;
    return std::nullopt;
  }

  u64 most;
  hooks::LaunchEnding& ending;
};

TEST(Instruments, ALaunchIsGivenUpExactlyWhenItsWorkIsOverItsBudget) {
  std::mt19937 random(17);
  for (int round = 0; round < 20; ++round) {
    const u32 blocks = 1 + random() % 40, count = blocks * 256;
    const bool is_over = random() % 2 == 0;
    hooks::LaunchEnding ending;
    hooks::Instruments instruments;
    instruments.add(std::make_unique<Choosing>([&](const hooks::LaunchFacts&) {
      return std::make_unique<Budgeted>(16 * count / 32 - (is_over ? 1 : 0), ending);
    }));
    Rig rig(gpus::find("rtx4090"), instruments, {.threads = 1 + static_cast<u32>(random() % 3)});
    const u64 data = rig.upload(std::vector<float>(count));
    rig.launch("vadd", blocks, data, data, data, count);
    rig.context().synchronize();
    EXPECT_EQ(ending.hang.starts_with("it took more than"), is_over) << ending.hang;
  }
}

TEST(InstrumentSettings, SurviveTheirVariable) {
  const records::InstrumentSettings sent{.instruments = {"check", "coverage"},
                                         .cold = true,
                                         .selection = {{"a:b,c\n", "\xff"}, 2, {}},
                                         .pass = records::Pass::kFollow,
                                         .focus = {1, 2, 3},
                                         .store = "/tmp/\xe9"};
  const records::InstrumentSettings got = records::InstrumentSettings::decode(sent.encode());
  EXPECT_EQ(got.instruments, sent.instruments);
  EXPECT_EQ(got.selection.kernels, sent.selection.kernels);
  EXPECT_EQ(std::tuple(got.cold, got.selection.skip, got.selection.count, got.pass, got.focus.block, got.store),
            std::tuple(true, sent.selection.skip, sent.selection.count, sent.pass, 3U, sent.store));
  EXPECT_TRUE(records::InstrumentSettings::decode("check").has("check"));
  EXPECT_TRUE(records::InstrumentSettings::decode("").instruments.empty());
}

// Shows the checker's watchers each instruction as if its row had declared nothing.
struct Forgetful final : hooks::LaunchWatcher {
  struct Cluster final : hooks::ClusterWatcher {
    void before(const hooks::Dispatch& dispatch) override { const_cast<hooks::Effects&>(dispatch.effects()).sync = {}; }
  };

  hooks::Sight sight() const override { return hooks::Sight::kInTurn; }
  void watch(u64 /*cluster*/, Dim3 /*first_block*/, hooks::ClusterWatchers& watchers) override {
    watchers.push_back(std::make_shared<Cluster>());
  }
};

TEST(Instruments, AnInstructionThatDeclaresNothingMakesACheckIncomplete) {
  records::MemorySink sink;
  hooks::Instruments instruments;
  instruments.add(std::make_unique<Choosing>([](const hooks::LaunchFacts&) { return std::make_unique<Forgetful>(); }));
  instruments.add(check::make_checker({}, sink));
  Rig rig(gpus::find("rtx4090"), instruments);
  const u64 data = rig.upload(std::vector<float>(kCount));
  rig.launch("vadd", kBlocks, data, data, data, kCount);
  rig.context().synchronize();

  const std::vector<records::Finding> findings = sink.all<records::Finding>();
  ASSERT_FALSE(findings.empty());
  for (const records::Finding& finding : findings) EXPECT_EQ(finding.kind, records::FindingKind::kIncomplete);
  EXPECT_TRUE(findings[0].summary.ends_with("does not declare what it accesses or orders")) << findings[0].summary;
}

}  // namespace
}  // namespace wg
