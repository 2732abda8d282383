#include "instruments/census/form_log.h"

#include <fcntl.h>

#include <mutex>
#include <unordered_set>

#include "machine/hooks/parent_watcher.h"
#include "support/diagnostic.h"
#include "support/files.h"
#include "support/text.h"

namespace wg::census {
namespace {

class Forms {
 public:
  void open_file(const std::string& path) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (descriptor_ < 0)
      throw BadInput({text("cannot write {}", path), system_error_text(), text("correct {}", kFormLogVariable)});
  }

  void add(const sass::Instruction& instruction) {
    const std::string form = text("{}.{}\n", instruction.opcode, joined(instruction.modifiers, "."));
    const std::scoped_lock lock(mutex_);
    if (seen_.insert(form).second) std::ignore = write_all(descriptor_, form);
  }

 private:
  int descriptor_ = -1;
  std::mutex mutex_;
  std::unordered_set<std::string> seen_;
};

using Executed = std::unordered_set<const sass::Instruction*>;

class LoggedCluster final : public hooks::ClusterWatcher {
 public:
  explicit LoggedCluster(Executed& of_launch) : of_launch_(of_launch) {}

  void before(const hooks::Dispatch& dispatch) override {
    u32 executing = 0;
    for (const unsigned warp : SetBits(dispatch.warps())) executing |= dispatch.executing_lanes(warp);
    if (executing != 0) own_.insert(&dispatch.instruction());
  }

  void finish(bool /*is_complete*/) override { of_launch_.merge(own_); }

 private:
  Executed& of_launch_;
  Executed own_;
};

class LoggedLaunch final : public hooks::LaunchWatcher, hooks::ParentWatcher {
 public:
  explicit LoggedLaunch(Forms& forms) : forms_(forms) {}

  hooks::Sight sight() const override { return hooks::Sight::kParallel; }

  void watch(u64 /*cluster*/, Dim3 /*first_block*/, hooks::ClusterWatchers& watchers) override {
    watchers.push_back(std::make_shared<LoggedCluster>(executed_));
  }

  std::optional<hooks::Demand> finish(const hooks::LaunchEnding& /*ending*/) override {
    for (const sass::Instruction* instruction : executed_) forms_.add(*instruction);
    return std::nullopt;
  }

  hooks::ParentWatcher* as_parent() override { return this; }
  std::unique_ptr<hooks::LaunchWatcher> watch_child(const hooks::Child& /*child*/,
                                                    const hooks::LaunchFacts& /*facts*/) override {
    return std::make_unique<LoggedLaunch>(forms_);
  }

 private:
  Forms& forms_;
  Executed executed_;
};

class LoggedDevice final : public hooks::DeviceWatcher {
 public:
  explicit LoggedDevice(Forms& forms) : forms_(forms) {}

  std::unique_ptr<hooks::LaunchWatcher> watch_launch(const hooks::Operation& /*operation*/,
                                                     const hooks::LaunchFacts& /*facts*/) override {
    return std::make_unique<LoggedLaunch>(forms_);
  }

 private:
  Forms& forms_;
};

class FormLog final : public hooks::Instrument {
 public:
  explicit FormLog(std::string path) : path_(std::move(path)) {}

  void started(const memory::AddressSpace& /*memory*/) override { forms_.open_file(path_); }

  std::unique_ptr<hooks::DeviceWatcher> watch_device(const gpus::Gpu& /*gpu*/, u32 /*ordinal*/) override {
    return std::make_unique<LoggedDevice>(forms_);
  }

 private:
  std::string path_;
  Forms forms_;
};

}  // namespace

std::unique_ptr<hooks::Instrument> make_form_log(std::string path) {
  return std::make_unique<FormLog>(std::move(path));
}

}  // namespace wg::census
