#include "in_program/api/jit_options.h"

#include "in_program/api/entry.h"
#include "machine/driver/host.h"

namespace wg::api {

JitOptions::JitOptions(unsigned count, const CUjit_option* options, void** values) {
  listed(values, count);
  for (const CUjit_option option : listed(options, count)) {
    void*& value = *values++;
    const u32 number = low_word(address_of(value));
    const auto pass_if_set = [&](const std::string& flag) {
      if (number != 0) for_ptxas.push_back(flag);
    };
    switch (option) {
      case CU_JIT_INFO_LOG_BUFFER: remarks_.buffer = static_cast<char*>(value); break;
      case CU_JIT_ERROR_LOG_BUFFER: errors_.buffer = static_cast<char*>(value); break;
      case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES: remarks_ = {remarks_.buffer, &value, number}; break;
      case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: errors_ = {errors_.buffer, &value, number}; break;
      case CU_JIT_WALL_TIME: store(&value, static_cast<float>(driver::host_clock::kJit) / 1e6F); break;
      case CU_JIT_TARGET: target_sm = number & 0xffff; break;
      case CU_JIT_OPTIMIZATION_LEVEL: for_ptxas.push_back(text("--opt-level={}", std::min(number, 3U))); break;
      case CU_JIT_MAX_REGISTERS: pass_if_set(text("--maxrregcount={}", number)); break;
      case CU_JIT_MIN_CTA_PER_SM: pass_if_set(text("--minnctapersm={}", number)); break;
      case CU_JIT_THREADS_PER_BLOCK:
      case CU_JIT_MAX_THREADS_PER_BLOCK: pass_if_set(text("--maxntid={}", number)); break;
      case CU_JIT_OVERRIDE_DIRECTIVE_VALUES: pass_if_set("--override-directive-values"); break;
      case CU_JIT_GENERATE_DEBUG_INFO: pass_if_set("--device-debug"); break;
      case CU_JIT_GENERATE_LINE_INFO: pass_if_set("--generate-line-info"); break;
      case CU_JIT_LOG_VERBOSE: pass_if_set("--verbose"); break;
      case CU_JIT_GLOBAL_SYMBOL_COUNT:
        if (number != 0) throw not_modelled("binding device symbols to host addresses");
        break;
      case CU_JIT_LTO:
        if (number != 0) throw not_modelled("link-time optimisation in the driver");
        break;
      default: require(option < CU_JIT_NUM_OPTIONS);  // The rest change no result, or only matter with those two.
    }
  }
  // ptxas does not debug optimised code.
  if (std::ranges::count(for_ptxas, "--device-debug") != 0)
    std::erase_if(for_ptxas, [](const std::string& flag) { return flag.starts_with("--opt-level"); });
}

void JitOptions::Log::write(std::string_view words) const {
  if (buffer == nullptr || capacity == 0) return;
  const size_t length = words.copy(buffer, capacity - 1);
  buffer[length] = '\0';
  *size = pointer_to(length);
}

void JitOptions::write_logs(const driver::Jit& jit) const {
  remarks_.write(jit.remarks);
  errors_.write(jit.errors);
}

}  // namespace wg::api
