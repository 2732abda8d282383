// The whole path of a launch, from the driver down, with hooks attached.
#include "machine/driver/launch.h"

#include <gtest/gtest.h>

#include <random>

#include "rig.h"

namespace wg::driver {
namespace {

constexpr u32 kBlocks = 12, kThreads = 256, kCount = kBlocks * kThreads;

struct FixedSchedule : hooks::Schedule {
  FixedSchedule(u32 group, u32 dispatches) : group_(group), dispatches_(dispatches) {}
  u32 group_size(u32 /*registers*/) const override { return group_; }
  u32 quantum() const override { return dispatches_; }

 private:
  u32 group_, dispatches_;
};

struct Counter : hooks::ClusterWatcher {
  void before(const hooks::Dispatch& dispatch) override {
    widest_group = std::max(widest_group, count_bits(dispatch.warps()));
    for (const unsigned warp : SetBits(dispatch.warps())) {
      ++instructions[{dispatch.block().x, warp}];
      if (dispatch.instruction().opcode != "STG") continue;
      std::array<u64, 32> addresses{};
      dispatch.addresses(warp, 0, addresses);
      stored.insert(addresses.begin(), addresses.end());
    }
  }

  std::map<std::pair<u32, unsigned>, u32> instructions;
  std::set<u64> stored;
  unsigned widest_group = 0;
};

// Runs a kernel of the fixture with a[i] = b[i] = i.
template <class Result>
std::vector<Result> run(const char* kernel, const device::Options& options,
                        const hooks::Instruments& instruments = hooks::Instruments::none()) {
  Rig rig(gpus::find("rtx4090"), instruments, options);
  std::vector<float> input(kCount);
  for (u32 i = 0; i < kCount; ++i) input[i] = static_cast<float>(i);
  const u64 in = rig.upload(input), out = rig.upload(input);
  rig.launch(kernel, kBlocks, in, in, out, kCount);
  return rig.download<Result>(out, kCount);
}

TEST(Launch, AWatcherSeesSixteenInstructionsAWarpAtEveryGroupSize) {
  for (u32 group = 1; group <= 32; ++group) {
    const auto counter = std::make_shared<Counter>();
    hooks::Instruments instruments;
    instruments.add(
        std::make_unique<Choosing>([&](const hooks::LaunchFacts&) { return std::make_unique<Sharing>(counter); }));
    const FixedSchedule schedule(group, 1000);
    const std::vector<float> sums = run<float>("vadd", {.schedule = &schedule}, instruments);
    for (u32 i = 0; i < kCount; ++i) ASSERT_EQ(sums[i], static_cast<float>(2 * i));
    ASSERT_EQ(counter->instructions.size(), kCount / 32);
    for (const auto& [warp, count] : counter->instructions) ASSERT_EQ(count, 16U);
    EXPECT_EQ(counter->widest_group, std::min(group, kThreads / 32));
    EXPECT_EQ(counter->stored.size(), kCount);
  }
}

TEST(Launch, DivergentResultsDoNotDependOnTheSchedule) {
  std::vector<int> expected(kCount);
  for (u32 i = 0; i < kCount; ++i) {
    for (u32 value = (i ^ 255) + 1; value != 1; ++expected[i]) value = value % 2 == 0 ? value / 2 : 3 * value + 1;
  }
  std::mt19937 random(5);
  for (int i = 0; i < 12; ++i) {
    const FixedSchedule schedule(1 + random() % 8, 1 + random() % 200);
    ASSERT_EQ(run<int>("collatz", {.threads = 1 + static_cast<u32>(random() % 3), .schedule = &schedule}), expected);
  }
}

TEST(Qmd, EveryVersionCarriesEveryField) {
  std::mt19937_64 random(6);
  const auto below = [&](u64 limit) { return static_cast<u32>(random() % limit); };
  for (const u32 version : {0x23, 0x30, 0x40, 0x50}) {
    for (int i = 0; i < 1000; ++i) {
      device::Qmd qmd{{below(1U << 31), below(65536), below(65536)},
                      {below(1025), below(1025), below(65)},
                      version >= 0x40 ? Dim3{below(17), below(17), below(17)} : Dim3{},
                      random() & low_mask(47) & ~u64{127},
                      below(256),
                      below(17),
                      below(1825) * 128,
                      below(32769) * 16};
      qmd.banks[below(8)] = {random() & low_mask(47) & ~u64{255}, 16 + below(4096) * 16};
      ASSERT_EQ(device::Qmd::decode(qmd.encode(version), version), qmd);
    }
  }
  // Where NVIDIA's header for Ada puts the grid's width and the program's address.
  const std::vector<u32> words = device::Qmd{.grid = {4096}, .program = 0x1234'5600}.encode(0x30);
  EXPECT_EQ(words[12], 4096U);
  EXPECT_EQ(words[48], 0x1234'5600U);
}

}  // namespace
}  // namespace wg::driver
