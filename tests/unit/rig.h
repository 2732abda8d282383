// A GPU and its driver in the test's own process, with the kernels of kernels.cu loaded.
#pragma once

#include "fixtures.h"
#include "machine/driver/context.h"
#include "machine/driver/host.h"
#include "machine/driver/launch.h"
#include "machine/driver/library.h"
#include "machine/gpus/catalog.h"

namespace wg {

class Rig {
 public:
  Rig(const gpus::Gpu& gpu, const hooks::Instruments& instruments, const device::Options& options = {})
      : memory_({gpu}, 0, instruments), context_(gpu, memory_, options) {
    const std::string file = fat_binary_fixture();
    driver::Jit jit;
    module_ = driver::Module::load(context_, driver::cubin_for(driver::images_at(file.data()), gpu, "fixture", jit),
                                   managed_);
  }

  template <class T>
  u64 upload(const std::vector<T>& values) {
    const u64 bytes = values.size() * sizeof(T), address = context_.allocate({.size = bytes});
    stream().enqueue(driver::Copy{{address}, {.address = address_of(values.data()), .pageable = true}, {bytes}});
    return address;
  }

  template <class T>
  std::vector<T> download(u64 address, size_t count) {
    std::vector<T> values(count);
    stream().enqueue(
        driver::Copy{{.address = address_of(values.data()), .pageable = true}, {address}, {count * sizeof(T)}});
    return values;
  }

  // Every kernel takes two inputs, an output and a count. Its blocks have 256 threads.
  void launch(const char* kernel, u32 blocks, u64 a, u64 b, u64 out, u32 count) {
    driver::KernelLaunch launch{module_->kernel(kernel), {blocks}, {256}};
    launch.parameters = driver::pack_parameters(*launch.kernel, std::array<void*, 4>{&a, &b, &out, &count}.data());
    driver::prepare_launch(launch);
    stream().enqueue(launch);
  }

  driver::Context& context() { return context_; }

 private:
  driver::Stream& stream() { return context_.legacy_stream(); }

  std::scoped_lock<std::mutex> lock_{driver::driver_mutex()};
  driver::Memory memory_;
  driver::Context context_;
  driver::ManagedVariables managed_;
  std::shared_ptr<driver::Module> module_;
};

// An instrument whose choice of launches a test writes as one function.
class Choosing final : public hooks::Instrument {
 public:
  using Choose = std::function<std::unique_ptr<hooks::LaunchWatcher>(const hooks::LaunchFacts&)>;

  explicit Choosing(Choose choose) : choose_(std::move(choose)) {}

  std::unique_ptr<hooks::DeviceWatcher> watch_device(const gpus::Gpu& /*gpu*/, u32 /*ordinal*/) override {
    return std::make_unique<Device>(choose_);
  }

 private:
  struct Device final : hooks::DeviceWatcher {
    explicit Device(Choose& of) : choose(of) {}

    std::unique_ptr<hooks::LaunchWatcher> watch_launch(const hooks::Operation& /*operation*/,
                                                       const hooks::LaunchFacts& facts) override {
      return choose(facts);
    }

    Choose& choose;
  };

  Choose choose_;
};

// Gives one watcher to every cluster.
struct Sharing final : hooks::LaunchWatcher {
  explicit Sharing(std::shared_ptr<hooks::ClusterWatcher> one, hooks::Sight how = hooks::Sight::kInTurn)
      : watcher(std::move(one)), chosen(how) {}

  hooks::Sight sight() const override { return chosen; }
  void watch(u64 /*cluster*/, Dim3 /*first_block*/, hooks::ClusterWatchers& watchers) override {
    watchers.push_back(watcher);
  }

  std::shared_ptr<hooks::ClusterWatcher> watcher;
  hooks::Sight chosen;
};

}  // namespace wg
