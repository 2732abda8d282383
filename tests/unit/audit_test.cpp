#include "command/audit/audit.h"

#include <gtest/gtest.h>

#include <random>

#include "code/binary/fat_binary.h"
#include "code/listing/names.h"
#include "code/sass/flow.h"
#include "fixtures.h"
#include "machine/gpus/catalog.h"
#include "machine/gpus/occupancy_advice.h"

namespace wg::audit {
namespace {

using binary::Body;
using binary::ImageKind;
using Strings = std::vector<std::string>;

constexpr std::string_view kPtxHeader = ".version 8.7\n.target sm_80\n.address_size 64\n";

Fleet fleet_of(const Strings& gpus, const char* driver = nullptr) {
  Fleet fleet;
  for (const std::string& gpu : gpus) {
    fleet.environments.push_back(Environment::of(gpu));
    if (driver != nullptr) fleet.environments.back().driver = gpus::DriverRelease::parse(driver);
  }
  return fleet;
}

FileAudit audit_bytes(std::string_view bytes, const Fleet& fleet) {
  Budget budget(bytes.size());
  const Input input{"file", {as_bytes(bytes)}, budget};
  return judge(input.path, take_inventory(input, binary::find_device_code(input.file)), fleet);
}

std::string reason_for(std::string_view bytes, const std::string& gpu, const char* driver = nullptr) {
  return std::string(name_of(audit_bytes(bytes, fleet_of({gpu}, driver)).groups.at(0).outcomes.at(0).reason));
}

std::string ptx_kernel(std::string_view body) {
  return text("{}.entry k(.param .u64 p) {{\n{}\n}}\n", kPtxHeader, body);
}

TEST(Audit, TheDriverLimitsPtxCubinsAndGpus) {
  const std::string ptx = ptx_kernel("ret;"), fat_binary = fat_binary_fixture();
  EXPECT_EQ(reason_for(ptx, "h100", "570"), "only-ptx");
  EXPECT_EQ(reason_for(ptx, "h100", "565"), "ptx-too-new");
  EXPECT_EQ(reason_for(ptx, "b200", "565"), "gpu-too-new");
  EXPECT_EQ(reason_for(ptx, "t4"), "no-image");
  EXPECT_EQ(reason_for(fat_binary, "l40s", "580"), "machine-code");
  EXPECT_EQ(reason_for(fat_binary, "l40s", "575"), "cubin-too-new");
  EXPECT_EQ(audit_bytes(ptx, fleet_of({"h100"})).loads.at(0).driver_needed, 570U);
  const std::string from_the_future = ".version 9.7\n.target sm_80\n.entry k() { ret; }";
  for (const char* driver : {"595", "990", "13.6"})
    EXPECT_EQ(reason_for(from_the_future, "h100", driver), "ptx-too-new");
  EXPECT_EQ(reason_for(from_the_future, "h100", "13.7"), "only-ptx");
}

TEST(Ptx, CommentsAndStringsHoldNoKernels) {
  const std::string ptx = text(
      "\xef\xbb\xbf// .target sm_90\r\n{}/* .entry a() {{ */ .file 1 \"{{.entry\"\n.extern .entry b();\n"
      ".visible .entry c() .maxntid 64, 1, 1 .pragma \"x\"; {{ {{ // }}\n }} ret; }}\n",
      kPtxHeader);
  const binary::Outline outline = binary::outline_ptx(ptx);
  ASSERT_EQ(outline.kernels.size(), 1U);
  EXPECT_EQ(outline.kernels[0].name, "c");
  EXPECT_EQ(std::pair(outline.target.sm, outline.ptx_version), std::pair(80U, 87U));
}

TEST(Ptx, AStubDoesNothingButTrapOrReturn) {
  for (const auto& [body, expected] : std::initializer_list<std::pair<const char*, Body>>{
           {"trap; ret;", Body::kTraps},
           {"st.global.u32 [%rd1], 1; trap;", Body::kTraps},
           {"ld.param.u64 %rd1, [p]; @%p1 bra END; call.uni __assertfail, (a); END: ret;", Body::kMayTrap},
           {"ld.global.u32 %r1, [%rd1]; @%p1 bra END; trap; END: ret;", Body::kWorks},
           {"@%p1 trap; call.uni work, (a); ret;", Body::kWorks},
           {"call.uni vprintf, (a); ret;", Body::kWorks},
           {"// trap;\nret;", Body::kEmpty}})
    EXPECT_EQ(binary::outline_ptx(ptx_kernel(body)).kernels.at(0).body, expected) << body;
}

// A cut between two definitions leaves valid PTX, so only cuts inside a kernel can be told.
TEST(Ptx, EveryCutInsideAKernelIsRefused) {
  const std::string ptx = ptx_kernel("{ ret; }");
  for (size_t size = ptx.find(" k("); size + 1 < ptx.size(); ++size)
    EXPECT_THROW(binary::outline_ptx(ptx.substr(0, size)), BadInput) << size;
}

std::string oxide_bundle(u16 kind, const std::string& payload) {
  std::string bundle = "OXIDEART";
  const auto put = [&](auto... values) { (bundle.append(reinterpret_cast<const char*>(&values), sizeof values), ...); };
  put(u16{2}, u16{32}, low_word(88 + payload.size()), u16{2}, u16{5}, u16{1}, u16{1}, u64{0});
  bundle += "mesm_80";
  put(kind, u16{0}, u32{88}, low_word(payload.size()), u32{0}, u64{0});
  put(u16{1}, u16{0}, u64{0}, u32{87}, u64{1});
  return bundle + "k" + payload;
}

// An ELF object with one section of data.
std::string object_with(const std::string& name, const std::string& content) {
  const std::string names = text("{0}{1}{0}", '\0', name);
  std::string file("\177ELF\2\1\1\0\0\0\0\0\0\0\0\0", 16);
  const auto put = [&](auto... values) { (file.append(reinterpret_cast<const char*>(&values), sizeof values), ...); };
  put(u16{1}, u16{62}, u32{1}, u64{0}, u64{0}, u64{64}, u32{0}, u16{64}, u32{0}, u16{64}, u16{3}, u16{1});
  file.append(64, '\0');
  put(u32{0}, u32{3}, u64{0}, u64{0}, u64{256}, names.size(), u64{0}, u64{1}, u64{0});
  put(u32{1}, u32{1}, u64{2}, u64{0}, 256 + names.size(), content.size(), u64{0}, u64{1}, u64{0});
  return file + names + content;
}

std::string cubin_fixture() {
  const std::string file = fat_binary_fixture();
  return binary::choose_image(binary::read_fat_binary(as_bytes(file)).images, 89).image->unpack();
}

TEST(DeviceCode, IsFoundInCudaOxidesBundles) {
  const std::string ptx = ptx_kernel("ret;");
  EXPECT_EQ(reason_for(object_with(".oxart", oxide_bundle(0x100, ptx) + std::string(9, '\0')), "h100"), "only-ptx");
  EXPECT_EQ(reason_for(object_with(".oxart", oxide_bundle(0x110, "; IR")), "h100"), "only-ir");
  EXPECT_EQ(reason_for(object_with(".oxart", oxide_bundle(0x110, "; IR")), "t4"), "no-image");
  EXPECT_THROW(reason_for(object_with(".oxart", oxide_bundle(0x100, ptx).substr(0, 100)), "h100"), BadInput);
  EXPECT_THROW(reason_for(object_with(".oxart", "something else"), "h100"), BadInput);
}

TEST(DeviceCode, IsFoundAtAnyOffsetAmongOtherData) {
  std::mt19937 random(3);
  const Fleet fleet = fleet_of({"l4"});
  const Strings payloads{fat_binary_fixture("size"), cubin_fixture(), ptx_kernel("ret;")};
  for (size_t i = 0; i < 60; ++i) {
    // The search works in windows of 128 KiB, so these straddle the end of one.
    std::string noise(128 * kKiB - i / 3, '\0');
    for (char& letter : noise) letter = static_cast<char>(random());
    const FileAudit file =
        audit_bytes(object_with(".rodata", noise + payloads[i % 3] + "index out of bounds {"), fleet);
    EXPECT_EQ(file.kernel_count(), i % 3 == 2 ? 1U : 2U) << i;
  }
}

TEST(DeviceCode, AProgramPicksTheBestOfItsOwnModulesAndTheRuntimeAnyOfIts) {
  const std::string vadd = text("{}.entry vadd() {{ ret; }}", kPtxHeader) + '\0';
  const FileAudit data = audit_bytes(object_with(".rodata", vadd + cubin_fixture()), fleet_of({"l4", "a100"}));
  ASSERT_EQ(data.groups.size(), 2U);
  EXPECT_EQ(data.groups[0].symbols, Strings{"vadd"});
  EXPECT_EQ(data.groups[0].outcomes[0].verdict(), Verdict::kNative);
  EXPECT_EQ(data.groups[0].outcomes[1].verdict(), Verdict::kJit);

  const std::string both = oxide_bundle(0x100, vadd) + oxide_bundle(0x200, cubin_fixture()).replace(37, 2, "89");
  const FileAudit crates = audit_bytes(object_with(".oxart", both), fleet_of({"l4"}));
  EXPECT_EQ(crates.groups.at(1).symbols, Strings{"vadd"});
  EXPECT_EQ(crates.groups.at(1).outcomes[0].verdict(), Verdict::kJit);
}

// Under the sanitizers, this also shows that no reader leaves its bytes.
TEST(DeviceCode, DamageIsRefusedOrHarmless) {
  std::mt19937 random(4);
  const Fleet fleet = fleet_of({"t4", "l4", "b200"}, "570");
  const std::string object = object_with(".nv_fatbin", fat_binary_fixture("speed"));
  const Strings samples{fat_binary_fixture(),
                        cubin_fixture(),
                        object,
                        text("!<arch>\n{:<48}{:<10}`\n", "a.o/", object.size()) + object,
                        object_with(".rodata", cubin_fixture() + ptx_kernel("trap;")),
                        object_with(".oxart", oxide_bundle(0x100, ptx_kernel("ret;")) + oxide_bundle(0x110, "IR"))};
  int refused = 0;
  for (int i = 0; i < 12'000; ++i) {
    std::string file = samples[i % samples.size()];
    for (int flips = 0; flips < 3; ++flips)
      file[random() % (i % 5 == 0 ? 300 : file.size())] = static_cast<char>(random());
    if (i % 7 == 0) file = file.substr(0, random() % file.size());
    try {
      audit_bytes(file, fleet);
    } catch (const BadInput&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 3000);
  EXPECT_LT(refused, 11'000);
}

TEST(Names, PatternsMatchAsPeopleWriteThem) {
  const std::string symbol = "_ZN2ns5scaleILi4EN5other4kindEEEvPfi";
  EXPECT_EQ(listing::signature_of(symbol), "void ns::scale<4, other::kind>(float*, int)");
  EXPECT_EQ(listing::parameter_types(symbol), (Strings{"float*", "int"}));
  for (const char* pattern : {"scale", "SCALE", "ns::scale", "scale<4*", "sc?le", "*(float*, int)", "_ZN2ns*"})
    EXPECT_TRUE(listing::matches_kernel(pattern, symbol)) << pattern;
  for (const char* pattern : {"cale", "scale<8*", "kind", "ns", "[s]cale"})
    EXPECT_FALSE(listing::matches_kernel(pattern, symbol)) << pattern;
  EXPECT_EQ(listing::stable_signature("_ZN3cub19CUB_300001_SM_750_86kernelEv"), "cub::kernel()");
}

TEST(Names, ASymbolThatWouldNeverEndStaysAsItIs) {
  if (environment("TEST_SANITIZE") == "thread") GTEST_SKIP() << "ThreadSanitizer holds back the alarm";
  std::string symbol = "_Z1f1A1BIS_S_E";
  for (const char previous : std::string_view("123456789ABCDEFGHIJKLMNOPQRSTUVWXY"))
    symbol += text("S0_IS{0}_S{0}_E", previous);
  EXPECT_EQ(listing::signature_of(symbol.substr(0, 25)), "f(A, B<A, A>, B<B<A, A>, B<A, A> >)");
  EXPECT_EQ(listing::signature_of(symbol), symbol);
  // Inside a pack expansion, the same tree is searched before anything is printed.
  std::string pack = "_Z1fDp1BI";
  for (int i = 0; i < 35; ++i) pack += "S_I";
  pack += "1AS0_E";
  for (const char previous : std::string_view("123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) pack += text("S{}_E", previous);
  EXPECT_EQ(listing::signature_of(pack), pack);
  EXPECT_EQ(listing::name_of(pack), "f");
  EXPECT_EQ(listing::name_of("_Z2000" + std::string(2000, 'a') + "v"), std::string(2000, 'a'));
}

std::string fleet_mistake(const std::string& toml) {
  try {
    parse_fleet(toml, "f.toml");
  } catch (const BadInput& error) {
    return error.diagnostic().what.substr(error.diagnostic().what.find(':') + 1) + " " + error.diagnostic().cause;
  }
  return "accepted";
}

TEST(FleetFile, ReadsTheSameWhateverTheEditorSaved) {
  const Fleet fleet = parse_fleet(
      "\xef\xbb\xbf"
      "Fail-On = \"JIT\"\r\n[[Environments]]\r\nName = \"Prod\"\r\nGPU = 9.0\r\nDriver = 12.4\r\nJIT = \"Disabled\"\r\n"
      "[[ENVIRONMENT]]\r\ngpu = \"SM_61\"\r\n[[Waiver]]\r\nKernels = [\"a\",\r\n\"b\"]\r\nReason = "
      "\"x\"\r\nenvironment = \"PROD\"\r\n",
      "f.toml");
  ASSERT_EQ(fleet.environments.size(), 2U);
  EXPECT_EQ(fleet.environments[0].gpu.sm, 90U);
  EXPECT_EQ(fleet.environments[0].driver.value_or(gpus::DriverRelease{}).branch, 550U);
  EXPECT_TRUE(fleet.environments[0].jit.disabled);
  EXPECT_EQ(fleet.environments[1].name, "sm_61");
  EXPECT_TRUE(fleet.fail_on.contains(Strictness::kJit));
  EXPECT_EQ(fleet.waivers.at(1).line, 11U);
  EXPECT_EQ(fleet.waivers.at(1).environments, Strings{"Prod"});
}

TEST(FleetFile, AMistakeNamesItsLine) {
  const std::string start = "[[environment]]\ngpu = \"t4\"\n", waiver = start + "[[waiver]]\nkernel = \"k\"\n";
  EXPECT_EQ(fleet_mistake(start + "drivr = 550"), "3 'drivr' is not a known key here");
  EXPECT_EQ(fleet_mistake(start + "driver = \"new\""), "3 unknown driver 'new'");
  EXPECT_EQ(fleet_mistake(start + "GPU = \"l4\""), "3 'gpu' has more than one value");
  EXPECT_EQ(fleet_mistake(start + start), "3 two environments are named 't4'");
  EXPECT_EQ(fleet_mistake("\n[[environment]]\ngpu = \"h1000\""), "3 unknown GPU 'h1000'");
  EXPECT_EQ(fleet_mistake(waiver), "3 this table has no 'reason'");
  EXPECT_EQ(fleet_mistake(waiver + "reason = \" \""), "5 the value is empty");
  EXPECT_EQ(fleet_mistake(waiver + "reason = \"x\"\nenvironment = \"l4\""), "6 no environment is named 'l4'");
  EXPECT_EQ(fleet_mistake("new_key = 1\nschema = 2"), "2 this release reads schema 1");
  EXPECT_EQ(fleet_mistake(""), "1 it names no environment");
}

TEST(Targets, AreSpeltForEachBuildSystem) {
  const Targets targets =
      smallest_targets(fleet_of({"t4", "a100", "l4", "h100"}).environments, {{90, binary::Target::Scope::kExact}});
  EXPECT_EQ(targets.cmake_architectures(), "75-real;80-real;90-virtual;90a-real");
  EXPECT_EQ(targets.torch_arch_list(), "7.5;8.0;9.0+PTX;9.0a");
  EXPECT_EQ(smallest_targets(fleet_of({"b300", "b200"}).environments).nvcc_flags(),
            "-gencode arch=compute_100,code=sm_100 -gencode arch=compute_100,code=compute_100");
}

TEST(Images, TegrasAndOtherGpusShareOnlyPtx) {
  const auto runs = [](ImageKind kind, u32 target, u32 gpu, u32 toolkit = 13000) {
    return binary::Image{.kind = kind, .target = {target}, .toolkit = toolkit}.runs_on(gpu);
  };
  for (const auto& [target, gpu] : {std::pair(80U, 87U), {86, 87}, {87, 89}, {70, 72}, {100, 101}, {101, 103}}) {
    EXPECT_FALSE(runs(ImageKind::kCubin, target, gpu)) << target << " on " << gpu;
    EXPECT_TRUE(runs(ImageKind::kPtx, target, gpu)) << target << " on " << gpu;
  }
  EXPECT_TRUE(runs(ImageKind::kCubin, 101, 110) && runs(ImageKind::kCubin, 110, 101) &&
              runs(ImageKind::kCubin, 100, 107));
  EXPECT_TRUE(runs(ImageKind::kCubin, 80, 87, 13020));
  EXPECT_FALSE(runs(ImageKind::kCubin, 87, 89, 13020));
}

TEST(Targets, ServeEveryGpuAndNoneIsNeedless) {
  std::mt19937 random(5);
  for (int i = 0; i < 500; ++i) {
    Strings names;
    constexpr std::array kMade{70, 72, 75, 80, 86, 87, 89, 90, 100, 103, 107, 110, 120, 121};
    for (u32 count = 1 + random() % 6; count-- > 0;) names.push_back(text("sm_{}", kMade[random() % kMade.size()]));
    const Fleet fleet = fleet_of(names);
    const Targets targets = smallest_targets(fleet.environments);
    std::vector<binary::Image> images;
    for (const binary::Target target : targets.machine_code) images.push_back({ImageKind::kCubin, target});
    std::set<const binary::Image*> chosen;
    std::set<u32> majors;
    for (const Environment& environment : fleet.environments) {
      chosen.insert(binary::choose_image(images, environment.gpu.sm).image);
      const u32 sm = environment.gpu.sm;
      majors.insert(sm == 72 || sm == 87 ? sm : sm / 10);
    }
    EXPECT_FALSE(chosen.contains(nullptr));
    // No machine code crosses a major version, or from a Tegra to another GPU, so there can be no fewer.
    EXPECT_EQ(images.size(), majors.size());
    EXPECT_TRUE((binary::Image{ImageKind::kPtx, *targets.ptx.begin()}.runs_on(200)));
  }
}

TEST(OccupancyAdvice, TheCutIsEnoughAndNoSmallerOneIs) {
  std::mt19937 random(6);
  int cuts = 0;
  for (int i = 0; i < 20'000; ++i) {
    const gpus::Gpu& gpu = gpus::built_in()[random() % gpus::built_in().size()];
    const auto below = [&](u32 limit) { return static_cast<u32>(random() % limit); };
    const gpus::BlockNeeds needs{1 + below(1024), 16 + below(240), below(2) * below(120'000), 1 + below(16)};
    const auto blocks = [&](const gpus::BlockNeeds& each) { return gpus::occupancy(gpu, each).blocks_per_sm(); };
    const std::optional<gpus::Residency> cut = gpus::smallest_cut(gpu, needs);
    ASSERT_EQ(cut.has_value(), blocks({needs.threads, 16, 0, 1}) > blocks(needs)) << i;
    if (!cut) continue;
    ++cuts;
    ASSERT_GT(blocks(cut->needs), blocks(needs)) << i;
    const auto is_least = [&](auto gpus::BlockNeeds::*need) {
      gpus::BlockNeeds more = cut->needs;
      return ++(more.*need) > needs.*need || blocks(more) <= blocks(needs);
    };
    ASSERT_TRUE(is_least(&gpus::BlockNeeds::registers_per_thread) && is_least(&gpus::BlockNeeds::shared_bytes) &&
                is_least(&gpus::BlockNeeds::barriers))
        << i;
  }
  EXPECT_GT(cuts, 5000);
}

sass::FlowNode node(std::string_view words, std::vector<u32> targets = {}, u64 raises = 7, u64 wait_mask = 0) {
  return {sass::parse(words, {0, raises << 46 | u64{7} << 49 | wait_mask << 52}), std::move(targets)};
}

TEST(Flow, AWaitNamesTheRaisersOnEveryPath) {
  std::vector<sass::FlowNode> nodes{
      node("LDG.E R0, [R2]", {}, 1), node("FADD R1, R0, R0", {}, 7, 2), node("LDG.E R0, [R2]", {}, 1),
      node("@P0 BRA 0x10", {1}),     node("DEPBAR.LE SB1, 0x1"),        node("CALL.REL.NOINC 0x70", {7}),
      node("EXIT", {}, 7, 6),        node("MUFU.SIN R3, R4", {}, 2),    node("RET.REL.NODEC R2 0x0", {0})};
  nodes[7].starts_function = true;
  const sass::Flow flow = sass::analyse_flow(nodes);
  using Places = std::vector<u32>;
  EXPECT_EQ(flow.waits[1].at(0).raisers, (Places{0, 2}));
  EXPECT_EQ(flow.waits[4].at(0).may_remain, 1U);
  EXPECT_EQ(flow.waits[6].at(0).raisers, Places{2});
  EXPECT_EQ(flow.waits[6].at(1).raisers, Places{7});
  ASSERT_EQ(flow.loops.size(), 1U);
  EXPECT_EQ(flow.loops[0].body, (Places{1, 2, 3}));
}

// A header is a place that some branch returns to, where that branch cannot be reached without passing it.
TEST(Flow, LoopsAreThoseOfTheDefinition) {
  std::mt19937 random(7);
  constexpr u32 kSize = 12;
  for (int i = 0; i < 2000; ++i) {
    std::vector<sass::FlowNode> nodes;
    std::vector<std::vector<u32>> edges(kSize);
    for (u32 at = 0; at < kSize; ++at) {
      const u32 kind = random() % 6, target = random() % kSize;
      nodes.push_back(kind < 3 ? node(kind == 0 ? "BRA 0x0" : "@P0 BRA 0x0", {target}) : node("NOP"));
      if (kind < 3) edges[at].push_back(target);
      if (kind != 0 && at + 1 < kSize) edges[at].push_back(at + 1);
    }
    const auto reached_without = [&](u32 barred) {
      std::set<u32> reached;
      if (barred != 0) reached.insert(0);
      for (u32 round = 0; round < kSize; ++round) {
        for (const u32 from : std::set(reached))
          std::ranges::remove_copy(edges[from], std::inserter(reached, reached.end()), barred);
      }
      return reached;
    };
    std::set<u32> expected, found;
    for (const u32 from : reached_without(kSize)) {
      for (const u32 to : edges[from]) {
        if (!reached_without(to).contains(from)) expected.insert(to);
      }
    }
    for (const sass::Loop& loop : sass::analyse_flow(nodes).loops) found.insert(loop.header);
    ASSERT_EQ(found, expected) << i;
  }
}

}  // namespace
}  // namespace wg::audit
