#include "in_program/api/kernel_arguments.h"

#include "machine/driver/launch.h"

namespace wg::api {
namespace {

[[noreturn]] void refuse_extra(const driver::Kernel& kernel, const std::string& cause) {
  throw driver::RefusedLaunch(kernel, {"its list of extra options is invalid", cause,
                                       "pass either kernelParams, or a list with CU_LAUNCH_PARAM_BUFFER_POINTER and "
                                       "CU_LAUNCH_PARAM_BUFFER_SIZE that ends in CU_LAUNCH_PARAM_END"});
}

std::vector<u8> unpack_extra(const driver::Kernel& kernel, Arguments arguments) {
  void** extra = arguments.extra;
  const u8* packed = nullptr;
  size_t size = 0;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] != CU_LAUNCH_PARAM_BUFFER_POINTER && extra[0] != CU_LAUNCH_PARAM_BUFFER_SIZE)
      refuse_extra(kernel, text("{:#x} is no tag", address_of(extra[0])));
    if (extra[1] == nullptr) refuse_extra(kernel, "a tag's value is null");
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) packed = static_cast<const u8*>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *static_cast<const size_t*>(extra[1]);
  }
  std::vector<u8> parameters(kernel.info.parameter_bytes);
  if (!parameters.empty() && (packed == nullptr || size == 0))
    refuse_extra(kernel, "it gives no bytes, and the kernel has parameters");
  if (size > parameters.size()) {
    throw driver::RefusedLaunch(kernel,
                                {"its arguments are larger than its parameters",
                                 text("the buffer has {} bytes, and the kernel takes {}", size, parameters.size()),
                                 "match the kernel's types, and count no padding after the last argument",
                                 arguments.are_for_node ? cudaErrorInvalidValue : cudaErrorLaunchOutOfResources});
  }
  std::copy_n(packed, size, parameters.begin());
  return parameters;
}

std::shared_ptr<driver::Kernel> kernel_to_launch(const void* function, driver::Context& context) {
  const std::shared_ptr<CodeSymbol> symbol = simulator().kernels.find(function);
  if (symbol == nullptr) {
    throw driver::RefusedLaunch(
        "",
        {"it names no kernel",
         function == nullptr ? "the function is null" : "the function is no __global__ one, or its module is unloaded",
         "pass a kernel's own address, or a handle from a module that is still loaded",
         function == nullptr ? cudaErrorInvalidDeviceFunction : cudaErrorInvalidResourceHandle});
  }
  if (symbol->unit->home != nullptr && symbol->unit->home != &context) {
    throw driver::RefusedLaunch(
        symbol->name,
        {"it belongs to another context", "its module was loaded in one context, and the launch is in another",
         "load the module in each context, or load it as a library", cudaErrorInvalidResourceHandle});
  }
  const std::shared_ptr<driver::Kernel> kernel = symbol->unit->module_in(context).kernel(symbol->name);
  if (kernel == nullptr) {
    throw driver::RefusedLaunch(
        symbol->name,
        {"the code for this GPU lacks it", text("the image that {} loads has no such kernel", context.gpu().name),
         "define and instantiate the kernel whatever __CUDA_ARCH__ is", cudaErrorSymbolNotFound});
  }
  return kernel;
}

}  // namespace

driver::KernelLaunch launch_of(const void* function, driver::Context& context, dim3 grid, dim3 block,
                               size_t shared_bytes, Arguments arguments) {
  driver::KernelLaunch launch{
      kernel_to_launch(function, context), {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}};
  if (arguments.each != nullptr && arguments.extra != nullptr)
    refuse_extra(*launch.kernel, "the launch has kernelParams too");
  launch.parameters = arguments.extra != nullptr ? unpack_extra(*launch.kernel, arguments)
                                                 : pack_parameters(*launch.kernel, arguments.each);
  launch.dynamic_shared_bytes = low_word(shared_bytes);  // The card reads no more.
  launch.function = function;
  return launch;
}

}  // namespace wg::api
