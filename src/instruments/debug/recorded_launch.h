// What stays the same through all of a launch, kept for as long as some stretch of it is.
#pragma once

#include <set>

#include "machine/hooks/operation.h"
#include "machine/sm/launch.h"
#include "wire/places.h"

namespace wg::debug {

constexpr unsigned kStackPointer = 1;

using Bank = std::shared_ptr<const std::vector<u8>>;

// It outlives the driver's module.
class RecordedModule {
 public:
  explicit RecordedModule(const hooks::ModuleFacts& facts) : cubin(facts.cubin), variables(facts.variables) {}

  // ptxas also uses calls as jumps, and only a symbol tells a function from a label.
  bool starts_function(const sm::Code& code, u32 pc);
  // Whether a kernel may use local memory. Every launch has some, and most use none.
  bool has_stack(u32 entry);

  const std::string cubin;
  const std::vector<hooks::ModuleFacts::Variable> variables;
  std::shared_ptr<sm::Code> code;              // From its first launch.
  std::array<Bank, sm::kConstantBanks> banks;  // As its latest launch had them.

 private:
  std::optional<std::set<u32>> starts_;
  std::map<u32, bool> has_stack_;
};

struct RecordedLaunch {
  // As the launch is queued.
  RecordedLaunch(std::shared_ptr<RecordedModule> of_module, const hooks::LaunchFacts& launch, u32 device);
  // As it starts.
  void start(u64 number, const sm::Launch& live, const std::shared_ptr<sm::Code>& code);

  wire::Launch describe() const;
  const sm::Code& code() const { return *module->code; }
  u32 instructions() const;  // In its module.
  u64 cluster_of(Dim3 block) const;
  u32 rank_of(Dim3 block) const;
  Dim3 block_of(u64 cluster, u32 rank) const;

  std::shared_ptr<RecordedModule> module;
  wire::Launch facts;  // Without its constants and stack.
  std::shared_ptr<const records::RawStack> stack;
  std::array<hooks::LaunchFacts::Bank, sm::kConstantBanks> bank_places;
  std::array<Bank, sm::kConstantBanks> banks;
  sm::Launch shape;  // It refers to these banks, and to no services.
  u64 first_epoch = 0;
};

}  // namespace wg::debug
