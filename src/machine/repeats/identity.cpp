#include "machine/repeats/identity.h"

#include <algorithm>

#include "machine/driver/bank_layout.h"

namespace wg::repeats {
namespace {

template <class... Values>
void append(std::string& to, const Values&... values) {
  static_assert((std::has_unique_object_representations_v<Values> && ...));
  (to.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
}

template <class Test>
bool any_instruction(const sm::Code& code, const sm::Function& function, Test test) {
  constexpr u64 kInstructionBytes = sizeof(sass::Encoding);
  const std::span ops(code.ops() + function.offset / kInstructionBytes, function.size / kInstructionBytes);
  return code.is_decoded(function) &&
         std::ranges::any_of(ops, [&](const sm::Op& op) { return test(op.detail->effects); });
}

bool may_leave_function(const hooks::Effects& effects) { return effects.control == hooks::Control::kFarCall; }

}  // namespace

std::string identity_of(const device::LaunchCache::Request& request) {
  const sm::Launch& launch = request.launch;
  std::string identity(as_text(launch.banks[0]));
  if (const driver::BankLayout& at = driver::BankLayout::of(request.code->sm()); identity.size() >= at.bytes) {
    store(&identity[at.grid_id], u64{0});
    for (const u32 offset : {at.bank_address, at.parameter_address}) {
      if (offset != 0) store(&identity[offset], load<u64>(&identity[offset]) - request.bank_address);
    }
    store(&identity[at.environment1], u64{load<u64>(&identity[at.environment1]) != 0});  // Whether it is cooperative.
  }
  append(identity, launch.code, launch.entry, launch.info.grid, launch.info.block, launch.cluster, launch.shared_bytes,
         launch.local_bytes, launch.resident_blocks, launch.texture_pool);
  return identity;
}

bool reads_grid_id(const sm::Code& code, u32 entry) {
  // The number has eight bytes, and starts a line of 16, which is the most that one operand reads.
  const u32 grid_id = driver::BankLayout::of(code.sm()).grid_id;
  const auto names_it = [&](const hooks::Effects& effects) {
    return std::ranges::any_of(effects.constants, [&](const hooks::Effects::Constant& constant) {
      return constant.bank == 0 && constant.offset - grid_id < sizeof(u64);
    });
  };
  const auto reads_it = [&](const sm::Function& function) { return any_instruction(code, function, names_it); };
  const sm::Function& kernel = code.function_at(entry);
  return any_instruction(code, kernel, may_leave_function) ? std::ranges::any_of(code.functions(), reads_it)
                                                           : reads_it(kernel);
}

}  // namespace wg::repeats
