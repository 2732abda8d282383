#include <gtest/gtest.h>

#include <list>
#include <random>
#include <set>

#include "instruments/perf/cycle_model.h"
#include "instruments/perf/engines.h"
#include "instruments/perf/floor_plan.h"
#include "instruments/perf/metrics.h"
#include "instruments/perf/recent_pages.h"
#include "machine/gpus/catalog.h"
#include "machine/sm/decoder.h"
#include "rig.h"

namespace wg::perf {
namespace {

constexpr u32 kAll = 0xffff'ffff;

template <class Address>
LaneAddresses lanes_at(Address address) {
  LaneAddresses addresses{};
  for (u32 lane = 0; lane < 32; ++lane) addresses[lane] = address(lane);
  return addresses;
}

TEST(Coalescer, NamesExactlyTheSectorsThatLanesTouch) {
  std::mt19937_64 random(1);
  Coalesced coalesced;
  for (int trial = 0; trial < 2000; ++trial) {
    const u32 bytes = 1U << random() % 5, lanes = low_word(random()) | 1U << random() % 32;
    const u64 spread = u64{1} << random() % 12;
    const LaneAddresses addresses = lanes_at([&](u32) { return kGiB + random() % spread * bytes; });
    std::map<u64, std::set<u64>> wanted;
    for (const unsigned lane : SetBits(lanes)) {
      for (u64 byte = addresses[lane]; byte < addresses[lane] + bytes; ++byte) wanted[byte / kSectorBytes].insert(byte);
    }
    coalesce(addresses, lanes, bytes, coalesced);
    ASSERT_EQ(coalesced.sectors, wanted.size());
    for (const LineRequest& request : coalesced.requests()) {
      for (u32 sector = 0; sector < kSectorsPerLine; ++sector) {
        const size_t named = wanted[request.line * u64{kSectorsPerLine} + sector].size();
        ASSERT_EQ(bit(request.sectors, sector), named != 0);
        ASSERT_EQ(bit(request.whole, sector), named == kSectorBytes);
      }
    }
  }
}

// The figures are an H100's, from the probes in benchmarks/accuracy.
TEST(Coalescer, TakesTheWavefrontsThatTheCardDoes) {
  const auto shared = [](u32 bytes, BankAccess access, auto element) {
    return use_banks(lanes_at([&](u32 lane) { return element(lane) * bytes; }), kAll, bytes, access).wavefronts;
  };
  EXPECT_EQ(shared(4, BankAccess::kLoad, [](u32 lane) { return lane * 8; }), 8U);
  EXPECT_EQ(shared(4, BankAccess::kLoad, [](u32 lane) { return lane % 8; }), 1U);
  EXPECT_EQ(shared(4, BankAccess::kSerial, [](u32 lane) { return lane % 8; }), 4U);
  EXPECT_EQ(shared(16, BankAccess::kLoad, [](u32 lane) { return lane % 8; }), 4U);
  EXPECT_EQ(shared(16, BankAccess::kLoad, [](u32 lane) { return lane / 2; }), 2U);
  EXPECT_EQ(shared(8, BankAccess::kLoad, [](u32 lane) { return lane % 2; }), 1U);
  Coalesced coalesced;
  for (const auto& [pitch, cycles] : {std::pair(8U, 2U), {128, 32}, {132, 8}}) {
    coalesce(lanes_at([pitch = pitch](u32 lane) { return lane * pitch; }), kAll, 4, coalesced);
    EXPECT_EQ(coalesced.cycles, cycles);
  }
}

TEST(SectorCache, EvictsTheLeastRecentlyUsedLineOfASet) {
  std::mt19937 random(2);
  Arena arena;
  SectorCache cache(arena);
  cache.reset(SectorCache::kWays * kLineBytes);
  std::list<u32> recent;
  for (int step = 0; step < 5000; ++step) {
    const u32 line = random() % 24;
    const bool held = std::erase(recent, line) != 0;
    recent.push_front(line);
    u32 evicted = ~0U;
    ASSERT_EQ(std::exchange(
                  SectorCache::touch(cache.set_of(line), line, [&](u32 old, const auto&) { evicted = old; }).valid, 1),
              held);
    if (recent.size() <= SectorCache::kWays) continue;
    ASSERT_EQ(evicted, recent.back());
    recent.pop_back();
  }
}

TEST(MicroOp, AnInstructionThatDeclaresNothingHasNoTiming) {
  const TimedGpu machine(gpus::find("h100"));
  EXPECT_THROW(MicroOpDecoder(machine).decode(sass::parse("UTCMMA"), {}), Stop);
}

// NVIDIA gives the RTX 5090 419 dense TFLOPS of FP8 with FP32 sums, and 1,676 of FP4.
TEST(MicroOp, ProductsRunAtAGeForceCardsPublishedRates) {
  const TimedGpu machine(gpus::find("rtx5090"));
  const auto teraflops = [&](std::string_view line) {
    sm::OpDetail detail{.instruction = sass::parse(line)};
    sm::decode(detail, {.sm = 120, .end = 16});
    const double interval = MicroOpDecoder(machine).decode(detail.instruction, detail.effects).interval;
    return 2.0 * detail.effects.arithmetic.products / interval * gpus::kSchedulersPerSm * 170 * 2.407e-3;
  };
  EXPECT_NEAR(teraflops("QMMA.16832.F32.E4M3.E2M1 R8, R8, R12, R4"), 419, 1);
  EXPECT_NEAR(teraflops("QMMA.SF.16832.F32.E4M3.E4M3.E8 R8, R8, R12, R4, R0, R15, URZ"), 838, 1);
  EXPECT_NEAR(teraflops("OMMA.SF.16864.F32.E2M1.E2M1.UE4M3.4X R8, R8, R12, R4, R0, R15, URZ"), 1676, 1);
  EXPECT_NEAR(teraflops("OMMA.SF.SP.168128.F32.E2M1.E2M1.E8 R8, R8, R12, R4, R16, R0, URZ, 0x0"), 3352, 1);
}

TEST(Coalescer, ACopyTakesARequestForEachLineUnlessItsRowsAreSkewed) {
  const LaneAddresses from = lanes_at([](u32 lane) { return lane / 8 * 4096 + lane % 8 * 16; });
  const auto requests = [&](auto place) { return count_copy_requests(from, lanes_at(place), kAll); };
  EXPECT_EQ(requests([](u32 lane) { return lane * 16; }), 4);
  EXPECT_EQ(requests([](u32 lane) { return (lane ^ lane / 8) * 16; }), 4);      // Swizzled.
  EXPECT_EQ(requests([](u32 lane) { return lane * 16 + lane / 8 * 32; }), 7);   // Three rows straddle.
  EXPECT_EQ(requests([](u32 lane) { return lane * 16 + lane / 8 * 16; }), 10);  // Two also split their sectors.
}

TEST(RecentPages, ForgetAPageOnceTheCapacityOfL2HasPassed) {
  const TimedGpu machine(gpus::find("h100"));
  const u64 capacity = MemorySystem::capacity_in_lines(machine) * kLineBytes;
  const auto page_at = [](u64 address) { return RecentPages::page_of(line_number(address / kLineBytes)); };
  RecentPages recent(machine);
  recent.note_copy(0, 2 * capacity);
  EXPECT_FALSE(recent.holds(page_at(0)));
  const u32 last = page_at(2 * capacity - 1), other = page_at(3 * capacity);
  EXPECT_TRUE(recent.holds(last));

  for (int repeat = 0; repeat < 100; ++repeat) recent.note({other}, capacity / 4);
  EXPECT_TRUE(recent.holds(last));
  recent.note({other}, capacity);
  EXPECT_FALSE(recent.holds(last) || recent.holds(other));
}

TEST(FloorPlan, OverfillsNoSmAndKeepsAClusterInOneGpc) {
  const TimedGpu machine(gpus::find("h100"));
  const FloorPlan plan(machine);
  std::mt19937 random(4);
  for (int trial = 0; trial < 500; ++trial) {
    const u32 cluster = 1U << random() % 4, room = 1 + random() % 8, blocks = cluster * (1 + random() % 400);
    const std::vector<u32> sms = plan.first_wave(blocks, room, cluster);
    if (cluster == 1) {
      ASSERT_EQ(sms.size(), std::min(blocks, room * machine.gpu.sm_count));
    }
    std::vector<u32> held(machine.gpu.sm_count);
    for (size_t block = 0; block < sms.size(); ++block) {
      ASSERT_LE(++held.at(sms[block]), room);
      ASSERT_EQ(plan.gpc_of(sms[block]), plan.gpc_of(sms[block / cluster * cluster]));
    }
  }
}

TEST(Engines, NeverDoMoreThanTheGpuCan) {
  const TimedGpu machine(gpus::find("h100"));
  std::mt19937 random(3);
  Engines engines(machine);
  double work = 0;
  Nanoseconds end = 0;
  for (int kernel = 0; kernel < 500; ++kernel) {
    const Nanoseconds ready = random() % 100'000, alone = 1000 + random() % 9000;
    const double share = static_cast<double>(1 + random() % 8) / 8;
    const Booking booking = engines.run_kernel(ready, alone, share);
    ASSERT_GE(booking.start, ready);
    ASSERT_GE(booking.end - booking.start, alone);
    work += static_cast<double>(alone) * share;
    end = std::max(end, booking.end);
  }
  EXPECT_NEAR(work / static_cast<double>(end), 0.99, 0.0101);
}

TEST(Engines, RunAtMost128KernelsAtOnceAndShareTheLink) {
  const TimedGpu machine(gpus::find("h100"));
  Engines engines(machine);
  for (int kernel = 0; kernel < 128; ++kernel) ASSERT_EQ(engines.run_kernel(0, 1000, 1e-6).start, 0U);
  EXPECT_EQ(engines.run_kernel(0, 1000, 1e-6).start, 1000U);
  const Booking in = engines.copy(0, hooks::Link::kHostToDevice, kGiB),
                out = engines.copy(0, hooks::Link::kDeviceToHost, kGiB);
  EXPECT_TRUE(out.start == 0 && out.end > out.alone && out.end < in.alone + out.alone);
  EXPECT_EQ(engines.copy(0, hooks::Link::kHostToDevice, 4).start, in.end);
}

struct Keeper final : hooks::LaunchWatcher {
  Keeper(CycleModel& on, records::LaunchProfile& into) : model(on), profile(into) {}

  hooks::Sight sight() const override { return hooks::Sight::kInTurn; }
  void start(const hooks::LaunchInfo& launch) override { timed = std::make_unique<TimedLaunch>(model, launch); }
  void watch(u64 cluster, Dim3 /*first_block*/, hooks::ClusterWatchers& watchers) override {
    timed->watch(cluster, watchers);
  }

  std::optional<hooks::Demand> finish(const hooks::LaunchEnding& ending) override {
    const hooks::Demand demand = timed->finish(ending);
    profile = profile_of(model.machine(), timed->model(), timed->prediction());
    return demand;
  }

  CycleModel& model;
  records::LaunchProfile& profile;
  std::unique_ptr<TimedLaunch> timed;
};

// A GPU of two SMs makes many waves of a small grid.
records::LaunchProfile profile_with(const char* kernel, u32 blocks, const Budget& budget) {
  const gpus::Gpu gpu = gpus::parse_profile("base = 'rtx4090'\nsm_count = 2", "small.toml");
  CycleModel model(gpu, true, budget);
  records::LaunchProfile profile;
  hooks::Instruments instruments;
  instruments.add(
      std::make_unique<Choosing>([&](const hooks::LaunchFacts&) { return std::make_unique<Keeper>(model, profile); }));
  Rig rig(gpu, instruments);
  const u32 count = blocks * 256;
  std::array<u64, 3> arrays{};
  for (u64& array : arrays) array = rig.context().allocate({.size = count * sizeof(float)});
  rig.launch(kernel, blocks, arrays[0], arrays[1], arrays[2], count);
  rig.context().synchronize();
  return profile;
}

void expect_a_good_sample(const char* kernel, u32 blocks, const Budget& budget, double tolerance) {
  const records::LaunchProfile full = profile_with(kernel, blocks, {}), sampled = profile_with(kernel, blocks, budget);
  EXPECT_EQ(full.replayed_share, 1);
  EXPECT_LT(sampled.replayed_share, 0.5);
  for (const char* count : {"smsp__inst_executed.sum", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"})
    EXPECT_EQ(sampled.metric(count), full.metric(count));
  EXPECT_NEAR(sampled.metric(records::kDurationMetric) / full.metric(records::kDurationMetric), 1, tolerance);
}

TEST(LaunchModel, SkippingWavesKeepsTheCountsAndNearlyTheTime) {
  expect_a_good_sample("vadd", 1000, {.in_full = 0}, 0.05);
}

// The cold start is scaled too, which shows much more at 300 instructions a warp than at the real budget.
TEST(LaunchModel, CuttingWarpsKeepsTheCountsAndNearlyTheTime) {
  expect_a_good_sample("collatz", 12, {.resident = 96 * 300}, 0.3);
}

TEST(LaunchModel, AWarpMayBeCutAnywhere) {
  for (u64 instructions = 1; instructions < 60; ++instructions)
    EXPECT_GT(profile_with("collatz", 1, {.resident = 8 * instructions}).metric("sm__cycles_active.max"), 0);
}

TEST(TimingFigures, AProfileWithoutThemBorrowsThem) {
  for (const gpus::Gpu& gpu : gpus::built_in()) {
    for (const gpus::TimingKey& key : gpus::kTimingKeys)
      EXPECT_GE(gpus::timing_of(gpu).*key.member, key.lowest) << gpu.id << ' ' << key.key;
  }
  const gpus::TimingFigures own =
      gpus::timing_of(gpus::parse_profile("base = 'h100'\n[timing]\nl2_slices = 64", "own.toml"));
  EXPECT_TRUE(!own.calibrated && own.l2_slices == 64 && own.l1_kib == 256 && own.source == "own.toml");
  for (const char* line : {"l2_slices = 0", "l2_slices = 'many'", "l2_slices = nan", "sm_count = 4", "calibrated = 1"})
    EXPECT_THROW(gpus::parse_profile(text("base = 'h100'\n[timing]\n{}", line), "bad.toml"), BadInput) << line;
}

}  // namespace
}  // namespace wg::perf
