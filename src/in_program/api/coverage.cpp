#include "in_program/api/coverage.h"

#include <fcntl.h>

#include <mutex>
#include <unordered_set>

#include "support/diagnostic.h"
#include "support/files.h"

namespace wg::api {
namespace {

class Coverage final : public hooks::Observer {
 public:
  explicit Coverage(const std::string& path)
      : descriptor_(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0)
      throw BadInput({text("cannot write {}", path), system_error_text(), "correct WARPGLASS_COVERAGE"});
  }

  void before(const hooks::Dispatch& dispatch) override {
    // Most dispatches repeat an instruction that this launch has already run.
    thread_local std::array<std::pair<u64, u32>, 1024> recent{};
    const std::pair<u64, u32> place{dispatch.launch().id, dispatch.pc()};
    if (recent[place.second % recent.size()] == place) return;
    u32 executing = 0;
    for (const unsigned warp : SetBits(dispatch.warps())) executing |= dispatch.executing_lanes(warp);
    if (executing == 0) return;
    recent[place.second % recent.size()] = place;

    const sass::Instruction& instruction = dispatch.instruction();
    const std::string form = text("{}.{}\n", instruction.opcode, joined(instruction.modifiers, "."));
    const std::scoped_lock lock(mutex_);
    if (seen_.insert(form).second) std::ignore = write_all(descriptor_, form);
  }

 private:
  int descriptor_;
  std::mutex mutex_;
  std::unordered_set<std::string> seen_;
};

}  // namespace

hooks::Observer* coverage_observer() {
  const std::optional<std::string> path = environment("WARPGLASS_COVERAGE");
  return path ? new Coverage(*path) : nullptr;
}

}  // namespace wg::api
