#include "machine/driver/library.h"

#include <link.h>

#include "code/binary/cubin.h"
#include "code/binary/cubin_records.h"
#include "code/binary/fat_binary.h"
#include "machine/driver/error.h"
#include "machine/driver/host.h"
#include "support/files.h"

namespace wg::driver {
namespace {

using binary::Image;

// CUDA's calls give no size, so a corrupt header could send a reader anywhere. This is as far as it can safely go.
Bytes readable_from(const void* data) {
  struct Search {
    u64 start, end;
  } search{address_of(data), address_of(data)};
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* state) {
        Search& found = *static_cast<Search*>(state);
        for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
          const u64 first = object->dlpi_addr + segment.p_vaddr;
          if (segment.p_type == PT_LOAD && found.start - first < segment.p_memsz) found.end = first + segment.p_memsz;
        }
        return found.end != found.start ? 1 : 0;
      },
      &search);
  // Memory that no file supplies, such as the heap, is found among the process's mappings.
  const std::string mappings = search.end == search.start ? read_file("/proc/self/maps").value_or("") : "";
  for (const std::string_view line : split(mappings, '\n')) {
    const size_t dash = line.find('-'), space = line.find(' ');
    const u64 first = parse_unsigned(line.substr(0, dash), 16).value_or(0);
    const u64 end = parse_unsigned(line.substr(dash + 1, space - dash - 1), 16).value_or(0);
    if (line[space + 1] == 'r' && first <= search.end && search.end < end) search.end = end;
  }
  return {static_cast<const u8*>(data), search.end - search.start};
}

std::vector<Image> read_images(const void* data) {
  Bytes bytes = readable_from(data);
  require(bytes.size() >= sizeof(u32));
  if (load<u32>(data) == binary::FatBinaryWrapper::kMagic) {
    bytes = readable_from(ByteReader(bytes, "fat binary").at<binary::FatBinaryWrapper>(0).container);
    return binary::read_fat_binary(bytes).images;
  }
  if (binary::is_fat_binary(bytes)) return binary::read_fat_binary(bytes).images;
  if (binary::Elf::has_magic(bytes)) {
    bytes = bytes.first(binary::Elf::extent(bytes));
    return {
        {.kind = binary::ImageKind::kCubin, .target = binary::Cubin::target_of(binary::Elf(bytes)), .stored = bytes}};
  }
  const Image ptx = binary::ptx_image({as_text(bytes).data(), strnlen(as_text(bytes).data(), bytes.size())});
  if (ptx.target.sm == 0) throw_corrupt("module", "it is no fat binary, no cubin, and no PTX with a .target");
  return {ptx};
}

// Few images need to be unpacked to be chosen among.
std::vector<Image> with_toolkits(std::vector<Image> images, u32 sm) {
  for (Image& image : images) {
    if (binary::toolkit_matters(image, sm))
      image.toolkit = binary::toolkit_version_of(binary::Elf(as_bytes(image.unpack())));
  }
  return images;
}

Error no_image(const std::vector<Image>& images, const gpus::Gpu& gpu, const std::string& origin,
               binary::JitPolicy policy, bool jit_would_do) {
  std::vector<std::string> names;
  names.reserve(images.size());
  for (const Image& image : images) names.push_back(image.name());
  const std::string setting = jit_would_do ? "CUDA_DISABLE_PTX_JIT" : policy.forced ? "CUDA_FORCE_PTX_JIT" : "";
  return Error(
      jit_would_do ? cudaErrorJitCompilationDisabled : cudaErrorNoKernelImageForDevice,
      Diagnostic{
          .what = text("no image for {} (sm_{}) in {}", gpu.name, gpu.sm, origin),
          .cause = text("its code is there only as {}{}", names.empty() ? "nothing" : joined(names, ", "),
                        setting.empty() ? "" : text(", and {} is set", setting)),
          .remedy = setting.empty()
                        ? text("rebuild it with -gencode arch=compute_{0},code=sm_{0}, or choose another --gpu", gpu.sm)
                        : text("unset {0}, or rebuild it with -arch=sm_{1}", setting, gpu.sm)});
}

void check_version(const Image& image, std::string_view ptx, const std::string& origin, Jit& jit) {
  const u32 version = toolkit::ptx_version_of(ptx);
  if (!jit.driver || jit.driver->takes_ptx(version)) return;
  const u32 needed = gpus::DriverRelease::branch_for_ptx(version);
  jit.errors = text("it is PTX {}.{}, and driver {} knows PTX up to {}.{}", version / 10, version % 10,
                    jit.driver->branch, jit.driver->ptx / 10, jit.driver->ptx % 10);
  throw Error(cudaErrorUnsupportedPtxVersion,
              Diagnostic{text("the driver cannot compile the {} PTX in {}", image.name(), origin), jit.errors,
                         text("build native code for this GPU, or use {}", gpus::needed_driver_text(needed))});
}

void check_toolkit(const Image& image, std::string_view cubin, const std::string& origin, const Jit& jit) {
  const u32 major = jit.driver ? binary::toolkit_version_of(binary::Elf(as_bytes(cubin))) / 1000 : 0;
  if (!jit.driver || jit.driver->takes_runtime(major)) return;
  throw Error(cudaErrorInvalidKernelImage,
              Diagnostic{text("the driver cannot load the {} code in {}", image.name(), origin),
                         text("it was made by CUDA {}, and driver {} knows CUDA up to {}", major, jit.driver->branch,
                              gpus::cuda_version_text(jit.driver->cuda)),
                         text("use a build for an older CUDA, or {}",
                              gpus::needed_driver_text(gpus::DriverRelease::branch_for_runtime(major)))});
}

std::string compile(const Image& image, const gpus::Gpu& gpu, const std::string& origin, Jit& jit) {
  const std::string ptx = image.unpack();
  check_version(image, ptx, origin, jit);
  // Whatever our own cache holds, so that time is repeatable.
  spend_on(*jit.instruments, hooks::HostCost::kJit, image.name(), host_clock::kJit);
  const u32 newest_ptx = jit.driver.value_or(gpus::DriverRelease::standard()).ptx;
  toolkit::Assembled result = toolkit::assemble_as_driver(ptx, {gpu.sm, image.target.scope}, newest_ptx, jit.options);
  (result.cubin.empty() ? jit.errors : jit.remarks) += result.log;
  if (!result.cubin.empty()) return std::move(result.cubin);
  if (result.lacks_target()) {
    throw Stop({text("cannot compile the {} PTX in {}", image.name(), origin),
                text("the ptxas that was found does not know sm_{}", gpu.sm), "set WARPGLASS_PTXAS to a newer ptxas"});
  }
  const bool too_new = result.is_too_new();
  throw Error(too_new ? cudaErrorUnsupportedPtxVersion : cudaErrorInvalidPtx,
              Diagnostic{text("ptxas refuses the {} PTX in {}", image.name(), origin), result.log.substr(0, 2 * kKiB),
                         too_new ? "set WARPGLASS_PTXAS to a newer ptxas" : "correct the PTX"});
}

}  // namespace

std::vector<Image> images_at(const void* data) {
  try {
    return read_images(data);
  } catch (const BadInput& corrupt) {
    throw Error(cudaErrorInvalidKernelImage, corrupt.diagnostic());
  }
}

std::string cubin_for(const std::vector<Image>& given, const gpus::Gpu& gpu, const std::string& origin, Jit& jit) {
  const binary::JitPolicy policy = binary::JitPolicy::from_environment();
  try {
    const std::vector<Image> images = with_toolkits(given, gpu.sm);
    const binary::ImageChoice choice = binary::choose_image(images, gpu.sm, policy);
    if (choice.image == nullptr) throw no_image(images, gpu, origin, policy, choice.only_jit_would_do);
    std::string cubin = choice.image->kind == binary::ImageKind::kCubin ? choice.image->unpack()
                                                                        : compile(*choice.image, gpu, origin, jit);
    if (choice.image->kind == binary::ImageKind::kCubin) check_toolkit(*choice.image, cubin, origin, jit);
    jit.instruments->tell(&hooks::DriverWatcher::chose, images, *choice.image, origin, cubin);
    return cubin;
  } catch (const BadInput& corrupt) {
    throw Error(cudaErrorInvalidKernelImage, corrupt.diagnostic());
  }
}

std::string relinked_cubin(const void* data, const gpus::Gpu& gpu, const std::string& origin, Jit& jit) {
  constexpr u32 kHasObjects = 2;
  const auto& wrapper = *static_cast<const binary::FatBinaryWrapper*>(data);
  if (wrapper.magic != binary::FatBinaryWrapper::kMagic || wrapper.version != kHasObjects ||
      wrapper.prelinked == nullptr ||
      binary::choose_image(with_toolkits(images_at(data), gpu.sm), gpu.sm, binary::JitPolicy::from_environment())
              .image != nullptr)
    return {};
  Jit separately = jit;
  separately.options.emplace_back("--compile-only");
  std::vector<toolkit::LinkInput> objects;
  for (const auto* object = static_cast<const void* const*>(wrapper.prelinked); *object != nullptr; ++object)
    objects.push_back({cubin_for(images_at(*object), gpu, origin, separately)});
  return objects.empty() ? "" : link(objects, gpu, jit);
}

// One object that needs the features of its architecture alone makes the whole need them.
std::string link(const std::vector<toolkit::LinkInput>& inputs, const gpus::Gpu& gpu, Jit& jit) {
  binary::Target target{gpu.sm};
  for (const toolkit::LinkInput& input : inputs) {
    if (input.extension == "cubin")
      target.scope = std::max(target.scope, images_at(input.content.data()).front().target.scope);
  }
  toolkit::Assembled linked = toolkit::link(inputs, target);
  (linked.cubin.empty() ? jit.errors : jit.remarks) += linked.log;
  // The program loads the result as any other cubin, and a driver takes what its own linker made.
  if (!linked.cubin.empty() && jit.driver) binary::limit_toolkit_version(linked.cubin, jit.driver->cuda);
  if (!linked.cubin.empty()) return std::move(linked.cubin);
  throw Error(cudaErrorInvalidSource, Diagnostic{"nvlink refuses to link the program's device code",
                                                 linked.log.substr(0, 2 * kKiB), "add what is missing to the link"});
}

bool loads_eagerly() { return environment("CUDA_MODULE_LOADING") == "EAGER"; }

}  // namespace wg::driver
