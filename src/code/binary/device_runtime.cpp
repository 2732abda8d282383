#include "code/binary/device_runtime.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace wg::binary {
namespace {

constexpr std::string_view kCode = ".text.";

bool is_reserved(std::string_view name) {
  const auto holds = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  return name.starts_with("__cudaCDP2") || holds("_cuda_device_runtime_") || holds("cnprtCnp");
}

// A program that is not linked with the library may have functions of these names.
bool is_public(std::string_view name) {
  constexpr auto kStarts = std::to_array<std::string_view>({"cudaCG",
                                                            "cudaDeviceGet",
                                                            "cudaDeviceSynchronize",
                                                            "cudaEventCreate",
                                                            "cudaEventDestroy",
                                                            "cudaEventRecord",
                                                            "cudaFuncGetAttributes",
                                                            "cudaGetDevice",
                                                            "cudaGetError",
                                                            "cudaGetLastError",
                                                            "cudaGetParameterBuffer",
                                                            "cudaGraphKernelNode",
                                                            "cudaGraphLaunch",
                                                            "cudaGraphSetConditional",
                                                            "cudaLaunchDevice",
                                                            "cudaMemcpy",
                                                            "cudaMemset",
                                                            "cudaOccupancyMax",
                                                            "cudaPeekAtLastError",
                                                            "cudaRuntimeGetVersion",
                                                            "cudaStreamCreate",
                                                            "cudaStreamDestroy",
                                                            "cudaStreamWaitEvent",
                                                            "__cudaDeviceSynchronize",
                                                            "_Z16memcpy_3d_device",
                                                            "_Z16memset_3d_device"});
  return name == "cudaMalloc" || name == "cudaFree" ||
         std::ranges::any_of(kStarts, [&](std::string_view start) { return name.starts_with(start); });
}

}  // namespace

std::set<u32> device_runtime_sections(const Elf& cubin) {
  std::set<u32> found;
  bool is_linked = false;
  for (const Section& section : cubin.sections()) {
    if (!section.name.starts_with(kCode)) continue;
    const std::string_view name = section.name.substr(kCode.size());
    const bool is_its_own = is_reserved(name);
    is_linked = is_linked || is_its_own;
    if (is_its_own || is_public(name)) found.insert(section.index);
  }
  return is_linked ? found : std::set<u32>();
}

std::string without_device_runtime(std::string_view cubin) {
  constexpr std::array<u64, 2> kNop{0x7918, 0x000f'c000'0000'0000};
  const Elf elf(as_bytes(cubin));
  const std::set<u32> hidden = device_runtime_sections(elf);
  std::string copy(cubin);
  for (const Section& section : elf.sections()) {
    if (section.bytes.empty()) continue;
    char* bytes = copy.data() + (section.bytes.data() - as_bytes(cubin).data());
    if (hidden.contains(section.index)) {
      for (size_t at = 0; at + sizeof kNop <= section.bytes.size(); at += sizeof kNop)
        std::memcpy(bytes + at, kNop.data(), sizeof kNop);
    } else if (Elf::holds_relocations(section) && hidden.contains(section.info)) {
      std::memset(bytes, 0, section.bytes.size());
    }
  }
  return copy;
}

}  // namespace wg::binary
