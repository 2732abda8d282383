#include <cuda_occupancy.h>
#include <gtest/gtest.h>

#include <random>

#include "machine/gpus/catalog.h"
#include "machine/gpus/driver_release.h"
#include "machine/gpus/occupancy.h"
#include "machine/gpus/products.h"
#include "support/diagnostic.h"

namespace wg::gpus {
namespace {

std::string refusal(std::string_view toml) {
  try {
    parse_profile(toml, "mine.toml");
  } catch (const BadInput& error) {
    return error.diagnostic().what + ": " + error.diagnostic().cause;
  }
  return "accepted";
}

TEST(Catalog, KnowsTheWaysThatPeopleSpellGpus) {
  for (const char* spelling : {"rtx4090", "RTX 4090", "NVIDIA GeForce RTX 4090", "4090", "sm_89", "8.9"}) {
    EXPECT_EQ(find(spelling).id, "rtx4090") << spelling;
  }
  for (const char* spelling : {"NVIDIA H100 80GB HBM3", "H100", "sm_90a", "9.0"}) EXPECT_EQ(find(spelling).id, "h100");
  EXPECT_EQ(find("Tesla T4").id, "t4");
  EXPECT_THROW(find("h1000"), BadInput);
  EXPECT_THROW(find(""), BadInput);
}

TEST(Catalog, EveryNameOfAProfileFindsIt) {
  for (const Gpu& gpu : built_in()) {
    EXPECT_EQ(find(gpu.name).id, gpu.id);
    for (const std::string& alias : gpu.aliases) EXPECT_EQ(find(alias).id, gpu.id) << alias;
    const u32 by_name = architecture_of_product(simplified_name(gpu.name));
    EXPECT_EQ(by_name, gpu.sm) << gpu.name;
  }
  for (const auto& [spelling, id] : {std::pair("A100 40GB", "a100-40gb"),
                                     {"DGX Spark", "dgx-spark"},
                                     {"8.6", "rtx3090"},
                                     {"sm_103", "b300"},
                                     {"12.0", "rtx5090"},
                                     {"RTX PRO 6000", "rtxpro6000"}})
    EXPECT_EQ(find(spelling).id, id);
}

TEST(Catalog, KnowsTheArchitectureOfNamesThatDriversPrint) {
  for (const auto& [name, sm] : {std::pair("Tesla V100-SXM2-16GB", 70U),
                                 {"NVIDIA RTX 6000 Ada Generation", 89},
                                 {"Quadro RTX 6000", 75},
                                 {"NVIDIA RTX A4500", 86},
                                 {"NVIDIA RTX A1000 6GB Laptop GPU", 86},
                                 {"NVIDIA GeForce RTX 2080 SUPER", 75},
                                 {"NVIDIA GeForce RTX 2050", 86},
                                 {"NVIDIA GeForce RTX 3050 A Laptop GPU", 89},
                                 {"RTX 5050", 120},
                                 {"NVIDIA Thor", 110},
                                 {"NVIDIA GH200 144G HBM3e", 90},
                                 {"NVIDIA A800 80GB PCIe", 80},
                                 {"Jetson Orin Nano", 87},
                                 {"NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", 120}})
    EXPECT_EQ(find_architecture(name).sm, sm) << name;
  for (const char* name : {"t4 h100", "h1000", "RTX 6000"}) EXPECT_THROW(find_architecture(name), BadInput) << name;
  EXPECT_EQ(find_architecture("10.3").name, "sm_103");
}

TEST(Driver, EachVersionOfCudaHasItsBranchAndItsPtx) {
  for (const auto& [spelling, branch, cuda, ptx] :
       std::vector<std::tuple<const char*, u32, u32, u32>>{{"12.0", 525, 12000, 80},
                                                           {"13.3", 610, 13030, 93},
                                                           {"610.57.04", 610, 13030, 93},
                                                           {"616.64", 616, 13040, 94},
                                                           {"CUDA 13.5", 620, 13050, 95},
                                                           {"700", 700, 13050, 95},
                                                           {"13.6", 625, 13060, 96},
                                                           {"14", 625, 14000, 100}}) {
    const DriverRelease release = DriverRelease::parse(spelling);
    EXPECT_EQ(std::tuple(release.branch, release.cuda, release.ptx), std::tuple(branch, cuda, ptx)) << spelling;
  }
  for (const char* spelling : {"440", "99", "12.10", "12.100", "10.2", ""})
    EXPECT_THROW(DriverRelease::parse(spelling), BadInput) << spelling;
}

TEST(Driver, KnowsTheGpusOfItsTime) {
  for (const auto& [sm, last_without, first_with] :
       std::vector<std::tuple<u32, const char*, const char*>>{{87, "465", "470"},
                                                              {88, "575", "580"},
                                                              {100, "565", "570"},
                                                              {103, "570", "575"},
                                                              {107, "610", "615"},
                                                              {110, "575", "580"},
                                                              {121, "570", "575"},
                                                              {130, "700", "13.6"}}) {
    EXPECT_FALSE(DriverRelease::parse(last_without).knows_gpu(sm)) << sm;
    EXPECT_TRUE(DriverRelease::parse(first_with).knows_gpu(sm)) << sm;
  }
  EXPECT_FALSE(DriverRelease::parse("581.15").has_dropped_gpu(70));
  EXPECT_TRUE(DriverRelease::parse("590").has_dropped_gpu(70));
}

TEST(Profile, StartsFromABaseWhateverTheEditorSaved) {
  const Gpu gpu = parse_profile(
      "\xef\xbb\xbf"
      "Base = \"H100\"\r\nSM_Count = 114\r\ncompute_capability = 9.0\r\n",
      "pcie.toml");
  EXPECT_EQ(gpu.id, "pcie");
  EXPECT_EQ(gpu.sm_count, 114U);
  EXPECT_EQ(gpu.shared_kib_per_sm, 228U);
}

TEST(Profile, AMistakeNamesItsLine) {
  EXPECT_EQ(refusal("base = \"t4\"\nsm_cuont = 4\n"), "bad GPU profile at mine.toml:2: 'sm_cuont' is not a known key");
  EXPECT_TRUE(refusal("base = \"t4\"\n\nsm_count = 0\n").starts_with("bad GPU profile at mine.toml:3"));
  EXPECT_TRUE(refusal("schema = 2\n").starts_with("bad GPU profile at mine.toml:1"));
  EXPECT_EQ(refusal("name = \"x\"\n"), "bad GPU profile mine.toml: it has no 'compute_capability'");
}

TEST(Profile, AKeyCannotNestDeeplyEnoughToOverflowTheStack) {
  std::string key = "a";
  for (int i = 0; i < 200'000; ++i) key += ".a";
  EXPECT_THROW(parse_profile(key + " = 1", "deep.toml"), BadInput);
}

TEST(Occupancy, EqualsTheToolkitsCalculator) {
  std::mt19937 random(1);
  for (int i = 0; i < 100'000; ++i) {
    const Gpu& gpu = built_in()[random() % built_in().size()];
    const auto below = [&](u32 limit) { return static_cast<u32>(random() % limit); };
    const BlockNeeds needs{1 + below(1024), 1 + below(255), below(2) * below(gpu.max_shared_per_block()), below(17),
                           below(2) == 0 ? -1 : static_cast<int>(below(101))};
    cudaOccDeviceProp device;
    device.computeMajor = static_cast<int>(gpu.major());
    device.computeMinor = static_cast<int>(gpu.minor());
    device.maxThreadsPerBlock = kMaxThreadsPerBlock;
    device.maxThreadsPerMultiprocessor = static_cast<int>(gpu.threads_per_sm);
    device.regsPerBlock = device.regsPerMultiprocessor = kRegistersPerSm;
    device.warpSize = kWarpSize;
    device.sharedMemPerBlock = kDefaultSharedPerBlock;
    device.sharedMemPerMultiprocessor = gpu.shared_per_sm();
    device.numSms = static_cast<int>(gpu.sm_count);
    device.sharedMemPerBlockOptin = gpu.max_shared_per_block();
    device.reservedSharedMemPerBlock = gpu.reserved_shared_per_block();
    cudaOccFuncAttributes kernel;
    kernel.maxThreadsPerBlock = kMaxThreadsPerBlock;
    kernel.numRegs = static_cast<int>(needs.registers_per_thread);
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    kernel.maxDynamicSharedSizeBytes = gpu.max_shared_per_block();
    kernel.numBlockBarriers = static_cast<int>(needs.barriers);
    cudaOccDeviceState state;
    state.carveoutConfig = needs.carveout_percent;
    cudaOccResult expected{};
    ASSERT_EQ(cudaOccMaxActiveBlocksPerMultiprocessor(&expected, &device, &kernel, &state,
                                                      static_cast<int>(needs.threads), needs.shared_bytes),
              CUDA_OCC_SUCCESS);
    ASSERT_EQ(static_cast<int>(occupancy(gpu, needs).blocks_per_sm()), expected.activeBlocksPerMultiprocessor)
        << gpu.id << " in case " << i;
  }
}

}  // namespace
}  // namespace wg::gpus
