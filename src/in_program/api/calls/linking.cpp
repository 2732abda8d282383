// The driver's linker. nvlink stands in for it.
#include "in_program/api/jit_options.h"
#include "in_program/api/simulator.h"

namespace wg::api {
namespace {

struct LinkState {
  JitOptions options;
  gpus::Gpu gpu;
  driver::Jit jit{.instruments = &instruments()};
  std::vector<toolkit::LinkInput> inputs;
  std::string result;
};

Handles<LinkState>& links() {
  static auto* const all = new Handles<LinkState>;
  return *all;
}

void add(LinkState& link, CUjitInputType type, const std::string& content, const std::string& name,
         const JitOptions& own) {
  require(type < CU_JIT_NUM_INPUT_TYPES && !content.empty());
  if (type == CU_JIT_INPUT_NVVM) throw not_modelled("link-time optimisation in the driver");
  if (type == CU_JIT_INPUT_OBJECT || type == CU_JIT_INPUT_LIBRARY) {
    link.inputs.push_back({content, type == CU_JIT_INPUT_OBJECT ? "o" : "a"});
    return;
  }
  link.jit.options = link.options.for_ptxas;
  link.jit.options.insert(link.jit.options.end(), own.for_ptxas.begin(), own.for_ptxas.end());
  link.jit.options.emplace_back("--compile-only");
  link.options.logging(link.jit, [&] {
    const std::vector<binary::Image> images = driver::images_at(content.c_str());
    require(type != CU_JIT_INPUT_CUBIN || binary::Elf::has_magic(as_bytes(content)), cudaErrorInvalidKernelImage);
    link.inputs.push_back({cubin_for(images, link.gpu, name, link.jit)});
  });
}

}  // namespace

WG_DRIVER(cuLinkCreate, unsigned count, CUjit_option* options, void** values, CUlinkState* handle) {
  CUlinkState& result = out(handle);
  const auto link =
      std::make_shared<LinkState>(LinkState{{count, options, values}, context().gpu(), {chosen_driver()}});
  if (link->options.target_sm != 0) link->gpu.sm = link->options.target_sm;
  result = links().add<CUlinkState>(link);
}
WG_DRIVER(cuLinkAddData, CUlinkState link, CUjitInputType type, void* data, size_t size, const char* name,
          unsigned count, CUjit_option* options, void** values) {
  require(data != nullptr);
  add(*links().get(link), type, {static_cast<const char*>(data), size}, name != nullptr ? name : "the linker's input",
      {count, options, values});
}
WG_DRIVER(cuLinkAddFile, CUlinkState link, CUjitInputType type, const char* path, unsigned count, CUjit_option* options,
          void** values) {
  require(path != nullptr);
  const std::optional<std::string> content = read_file(path);
  if (!content) throw driver::Error(cudaErrorFileNotFound);
  add(*links().get(link), type, *content, path, {count, options, values});
}
WG_DRIVER(cuLinkComplete, CUlinkState handle, void** cubin, size_t* size) {
  LinkState& link = *links().get(handle);
  require(cubin != nullptr && !link.inputs.empty());
  link.options.logging(link.jit, [&] { link.result = driver::link(link.inputs, link.gpu, link.jit); });
  *cubin = link.result.data();
  give(size, link.result.size());
}
WG_DRIVER(cuLinkDestroy, CUlinkState link) { links().remove(link); }

}  // namespace wg::api
