#include "fuzz/target.h"

#include <cstdio>
#include <cstdlib>
#include <map>

#include "support/diagnostic.h"
#include "support/process.h"

extern "C" size_t LLVMFuzzerMutate(wg::u8* data, size_t size, size_t room);

namespace wg {
namespace fuzz {
namespace {

std::string tool_output;

std::map<std::string_view, Target>& targets() {
  static std::map<std::string_view, Target> by_name;
  return by_name;
}

const Target& chosen_target() {
  static const auto found = targets().find(environment("FUZZ_TARGET").value_or(""));
  if (found != targets().end()) return found->second;
  for (const auto& [name, target] : targets()) std::ignore = std::puts(std::string(name).c_str());
  std::exit(BadInput::kExitStatus);
}

}  // namespace

bool add_targets(std::initializer_list<Target> more) {
  for (const Target& target : more) targets().emplace(target.name, target);
  return true;
}

void expect(bool holds, std::string_view claim) {
  if (holds) return;
  std::ignore = std::fputs(text("wrong result: expected that {}\n", claim).c_str(), stderr);
  std::abort();
}

const Path& scratch() {
  static const ScratchFolder folder;
  return folder.path();
}

void set_tool_output(std::string_view output) { tool_output = output; }

}  // namespace fuzz

// The linker takes this one, and leaves the real one in its archive.
ToolResult run_tool(const std::vector<std::string>& /*command*/) {
  return {.succeeded = true, .output = fuzz::tool_output};
}

}  // namespace wg

// Without a known target, it lists them all.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  wg::fuzz::chosen_target();
  setenv("WARPGLASS_NVDISASM", "/bin/true", 1);
  setenv("WARPGLASS_CACHE", "/dev/null", 1);
  unsetenv("WARPGLASS_SPOOL");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const wg::u8* data, size_t size) {
  try {
    wg::fuzz::chosen_target().run({data, size});
  } catch (const wg::Failure& failure) {
    wg::fuzz::expect(!failure.diagnostic().what.empty() && !failure.diagnostic().remedy.empty(),
                     "a refusal says what happened and what to do");
  }
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(wg::u8* data, size_t size, size_t room, unsigned seed) {
  const auto mutate = wg::fuzz::chosen_target().mutate;
  if (mutate != nullptr) {
    std::string input(wg::as_text({data, size}));
    if (mutate(input, seed) && input.size() <= room) return input.copy(reinterpret_cast<char*>(data), room);
  }
  return LLVMFuzzerMutate(data, size, room);
}
