// The whole path of a launch, from the driver down, with hooks attached.
#include "machine/driver/launch.h"

#include <gtest/gtest.h>

#include <random>

#include "fixtures.h"
#include "machine/driver/context.h"
#include "machine/driver/host.h"
#include "machine/driver/library.h"
#include "machine/gpus/catalog.h"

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

struct Counter : hooks::Observer {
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
std::vector<Result> run(const char* kernel, const device::Options& options) {
  const std::scoped_lock lock(driver_mutex());
  const gpus::Gpu gpu = gpus::find("rtx4090");
  Memory memory({gpu}, 0);
  Context context(gpu, memory, options);
  const std::string file = fat_binary_fixture();
  Jit jit;
  ManagedVariables managed;
  const auto module = Module::load(context, cubin_for(images_at(file.data()), gpu, "fixture", jit), managed);

  std::vector<float> input(kCount);
  for (u32 i = 0; i < kCount; ++i) input[i] = static_cast<float>(i);
  std::vector<Result> output(kCount);
  constexpr u64 kBytes = kCount * sizeof(float);
  u64 in = memory.allocate({.size = kBytes, .owner = &context}),
      out = memory.allocate({.size = kBytes, .owner = &context});
  u32 count = kCount;
  KernelLaunch launch{module->kernel(kernel), {kBlocks}, {kThreads}};
  launch.parameters = pack_parameters(*launch.kernel, std::array<void*, 4>{&in, &in, &out, &count}.data());
  prepare_launch(launch);
  Stream& stream = context.legacy_stream();
  stream.enqueue(Copy{{in}, {.address = address_of(input.data()), .pageable = true}, {kBytes}});
  stream.enqueue(launch);
  stream.enqueue(Copy{{.address = address_of(output.data()), .pageable = true}, {out}, {kBytes}});
  return output;
}

TEST(Launch, AnObserverSeesSixteenInstructionsAWarpAtEveryGroupSize) {
  for (u32 group = 1; group <= 32; ++group) {
    Counter counter;
    const FixedSchedule schedule(group, 1000);
    const std::vector<float> sums = run<float>("vadd", {.observer = &counter, .schedule = &schedule});
    for (u32 i = 0; i < kCount; ++i) ASSERT_EQ(sums[i], static_cast<float>(2 * i));
    ASSERT_EQ(counter.instructions.size(), kCount / 32);
    for (const auto& [warp, count] : counter.instructions) ASSERT_EQ(count, 16U);
    EXPECT_EQ(counter.widest_group, std::min(group, kThreads / 32));
    EXPECT_EQ(counter.stored.size(), kCount);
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
