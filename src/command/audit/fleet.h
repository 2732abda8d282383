// Where a release must run, what is missing on purpose, and what fails the gate.
#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "code/binary/image.h"
#include "machine/gpus/driver_release.h"

namespace wg::audit {

struct Environment {
  std::string name;
  binary::Target gpu;                         // Its scope says what to build for it, not what it can load.
  std::optional<gpus::DriverRelease> driver;  // Without one, any that is new enough.
  binary::JitPolicy jit;

  // The driver that was given, else the last that ran an old GPU. Empty if any new one will do.
  std::optional<gpus::DriverRelease> limiting_driver() const;

  // Named after its GPU, with the JIT as this process's variables set it. Throws BadInput.
  static Environment of(std::string_view gpu);
};

struct Waiver {
  std::string kernel, file = "*";         // Patterns.
  std::vector<std::string> environments;  // Empty for all.
  std::string reason;
  u32 line = 0;
};

// What fails the gate besides a kernel that cannot be loaded.
enum class Strictness : u8 { kJit, kStub, kNoCode, kStaleWaiver, kLoss, kSharedKernel, kUnchecked };
constexpr std::array<std::string_view, 7> kStrictnessNames{"jit",  "stub",          "no-code",  "stale-waiver",
                                                           "loss", "shared-kernel", "unchecked"};
// Throws BadInput.
Strictness parse_strictness(std::string_view name);

struct Fleet {
  std::string origin;  // The fleet file, if there is one.
  std::vector<Environment> environments;
  std::vector<Waiver> waivers;
  std::set<Strictness> fail_on;

  // Whatever its letter case.
  const Environment* find(std::string_view name) const;
};

// docs/audit.md describes the format. `origin` names the text in errors. Throws BadInput.
Fleet parse_fleet(std::string_view toml, std::string_view origin);

}  // namespace wg::audit
