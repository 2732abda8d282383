// Runs SASS text as a kernel: plain, under the checker, and under the cycle model. It may fault, or loop until its
// turns are spent, but the simulator must survive it.
//
// The input's first four letters choose the architecture, the threads, the blocks and the cluster. The rest of that
// line is ignored, and every other line is an instruction.
#include <cmath>

#include "code/binary/cubin.h"
#include "fuzz/sass_mutator.h"
#include "fuzz/target.h"
#include "instruments/check/checker.h"
#include "instruments/perf/profiler.h"
#include "machine/gpus/catalog.h"
#include "machine/sm/cluster.h"
#include "machine/sm/gangs.h"
#include "records/spool_sink.h"
#include "support/text.h"

namespace wg::fuzz {
namespace {

constexpr u64 kDataBytes = 64 * kKiB, kCodeAddress = 0x1000'0000'0000;
constexpr u32 kSharedBytes = 16 * kKiB, kTurns = 6, kChannel = 1;

class NoServices final : public sm::Services {
  void print(std::string_view /*message*/) override {}
  void report_assertion(std::string_view /*message*/) override {}
  u64 allocate(u64 /*bytes*/) override { return 0; }
  bool free(u64 /*address*/) override { return false; }
  void note_unconfirmed(std::string_view /*feature*/) override {}
};

// One allocation, which every parameter points to. It holds small numbers and pointers to itself.
struct World {
  World() : data(space.reserve(memory::kPageSize).value()) {
    expect(space.map_device(data, memory::kPageSize, memory::kAllRights), "the host has a page to spare");
    for (size_t at = 0x160; at < bank.size(); at += sizeof data) store(&bank[at], data);
    for (const size_t at : {0x28, 0x37c}) store(&bank[at], sm::kStackTop);
    store(&bank[0x18], space.shared_window());
    for (const size_t at : {0x20, 0x2f8}) store(&bank[at], space.local_window());
  }

  void reset() const {
    u8* bytes = space.translate(data, memory::kPageSize);
    std::memset(bytes, 0, kDataBytes);
    for (u64 word = 0; word < 512; ++word) store(bytes + 8 * word, word % 4 == 3 ? data + 128 * word : word % 37);
  }

  memory::AddressSpace space{kGiB, 0};
  u64 data;
  std::array<u8, 0x400> bank{};
  NoServices services;
  u64 launches = 0;
};

World& world() {
  static World& instance = *new World;
  return instance;
}

// The text reaches the decoder as nvdisasm's would. Control bits and immediate floats come from a hash of it.
std::unique_ptr<sm::Code> assemble(std::span<const std::string_view> lines, u32 sm) {
  std::string listing, bytes;
  for (const std::string_view line : lines) {
    listing += text("/*{:04x}*/ {} ;\n", bytes.size(), line);
    const u64 hash = std::hash<std::string_view>{}(line);
    bytes.append(as_text({reinterpret_cast<const u8*>(std::array{hash, scramble(hash)}.data()), 16}));
  }
  set_tool_output(listing);
  std::vector<sm::Function> functions{{"k", 0, bytes.size()}};
  bytes.resize(bytes.size() + sm::Code::kAlignment);
  return std::make_unique<sm::Code>(kCodeAddress, bytes, functions, binary::Target{sm}, "");
}

// Gives every cluster a few turns, as the work distributor would.
void take_turns(std::vector<sm::Cluster>& clusters, std::vector<bool>& finished) {
  hooks::Work work;
  for (u32 turn = 0; turn < kTurns * clusters.size(); ++turn) {
    const size_t index = turn % clusters.size();
    if (finished[index] || clusters[index].run(work) != sm::Cluster::Outcome::kFinished) continue;
    finished[index] = true;
    for (const auto& watcher : std::exchange(clusters[index].watchers, {})) watcher->finish(true);
  }
}

void run_grid(const sm::Launch& launch, hooks::LaunchWatcher* watcher) {
  if (watcher != nullptr) watcher->start(launch.info);
  std::vector<sm::Cluster> clusters(launch.clusters());
  for (u64 index = 0; index < clusters.size(); ++index) {
    clusters[index].start(launch, index);
    if (watcher != nullptr) watcher->watch(index, clusters[index].block(0).index, clusters[index].watchers);
  }
  std::vector<bool> finished(clusters.size());
  try {
    take_turns(clusters, finished);
  } catch (const sm::Fault& fault) {
    expect(!fault.cause.empty(), "a fault has a cause");
    expect(launch.code->ops()[fault.pc].detail != nullptr, "a fault is at an instruction");
  }
  for (sm::Cluster& cluster : clusters) {
    for (const auto& abandoned : std::exchange(cluster.watchers, {})) abandoned->finish(false);
  }
  if (watcher == nullptr) return;
  const std::optional<hooks::Demand> demand =
      watcher->finish({.is_complete = std::ranges::count(finished, false) == 0});
  expect(!demand || (std::isfinite(demand->share) && demand->share >= 0), "a predicted share is a share");
}

void run(Bytes input, hooks::DeviceWatcher* device) {
  const std::vector<std::string_view> lines = split(as_text(input), '\n');
  if (lines.size() < 2 || lines.front().size() < 4) return;
  const auto choose = [&](size_t letter, std::initializer_list<u32> values) {
    return values.begin()[static_cast<u8>(lines.front()[letter] - '0') % values.size()];
  };
  const u32 sm = choose(0, {90, 75, 80, 89, 100, 120}), cluster = sm >= 90 ? choose(3, {1, 2}) : 1;
  const std::unique_ptr<sm::Code> code = assemble(std::span(lines).subspan(1), sm);
  World& in = world();
  in.reset();
  sm::Launch launch{.info = {.id = ++in.launches,
                             .channel = kChannel,
                             .kernel = "k",
                             .grid = {cluster * choose(2, {1, 2})},
                             .block = {choose(1, {32, 1, 45, 64, 128, 160})},
                             .cluster = {cluster},
                             .registers = 255,
                             .shared_bytes = kSharedBytes,
                             .local_bytes = kKiB,
                             .barriers = 16,
                             .constants = in.bank},
                    .code = code.get(),
                    .entry = code->enter(kCodeAddress).value()};
  launch.cluster = launch.info.cluster;
  launch.shared_bytes = launch.info.shared_bytes;
  launch.local_bytes = launch.info.local_bytes;
  launch.banks[0] = launch.banks[3] = launch.banks[4] = in.bank;
  launch.texture_pool = in.data;
  launch.memory = &in.space;
  launch.services = &in.services;
  launch.is_watched = launch.lanes_stay_apart = device != nullptr;
  launch.group_size = 4;
  launch.quantum = 64;
  if (device == nullptr) launch.gang = sm::choose_gang(launch);
  launch.number_threads();

  if (device == nullptr) return run_grid(launch, nullptr);
  const hooks::ModuleFacts module{.id = launch.info.id};
  const binary::KernelInfo kernel{.name = "k"};
  run_grid(launch, device
                       ->watch_launch({.channel = kChannel},
                                      {.module = module, .kernel = kernel, .shared = {.bytes = kSharedBytes}})
                       .get());
}

void plain(Bytes input) { run(input, nullptr); }

// Its records are dropped.
template <auto kMake>
struct Attached {
  Attached() {
    instrument->started(world().space);
    device = instrument->watch_device(gpus::parse_profile("base = 'h100'\nsm_count = 2", "small"), 0);
  }

  records::SpoolSink sink{std::nullopt};
  std::unique_ptr<hooks::Instrument> instrument = kMake({}, sink);
  std::unique_ptr<hooks::DeviceWatcher> device;
};

void checked(Bytes input) {
  constexpr u64 kProgress = 0x1000;
  static const auto& checker = *new Attached<check::make_checker>;
  checker.instrument->allocated({world().data, kDataBytes, hooks::AllocationInfo::Kind::kOther});
  run(input, checker.device.get());
  checker.device->released(kChannel, kProgress, 0);
  checker.instrument->saw(kProgress);
  checker.instrument->freed(world().data, hooks::FreedBy::kProgram);
}

// A profiler shows a kernel's instructions only once, so each input gets its own.
void timed(Bytes input) { run(input, Attached<perf::make_profiler>().device.get()); }

// The first line is not SASS, and has a mutation of its own.
bool mutate(std::string& input, u64 seed) {
  const size_t start = input.find('\n');
  if (start == std::string::npos) return false;
  std::string lines = input.substr(start + 1);
  if (!mutate_sass(lines, seed)) return false;
  input.replace(start + 1, std::string::npos, lines);
  if (seed % 16 == 0) input[seed / 16 % 4 % input.size()] = static_cast<char>('0' + seed / 64 % 6);
  return true;
}

const bool kAdded =
    add_targets({{"kernel", plain, mutate}, {"checked_kernel", checked, mutate}, {"timed_kernel", timed, mutate}});

}  // namespace
}  // namespace wg::fuzz
