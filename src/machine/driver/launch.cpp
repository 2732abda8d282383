#include "machine/driver/launch.h"

#include "machine/driver/context.h"

namespace wg::driver {

std::vector<u8> pack_parameters(const Kernel& kernel, void* const* arguments) {
  const std::vector<binary::Parameter>& parameters = kernel.info.parameters;
  std::vector<u8> packed(kernel.info.parameter_bytes);
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (arguments == nullptr || arguments[i] == nullptr) {
      throw RefusedLaunch(kernel, {"an argument is missing",
                                   text("the launch has no pointer to argument {} of {}", i + 1, parameters.size()),
                                   "pass an array that holds the address of each argument, even of a null pointer"});
    }
    std::memcpy(packed.data() + parameters[i].offset, arguments[i], parameters[i].size);
  }
  return packed;
}

void prepare_launch(KernelLaunch& launch) {
  check_configuration(launch);
  check_resources(launch);
  launch.shape = shape_of(launch);
  launch.kernel->load();
  launch.kernel->module.context().limits().provide_for(*launch.kernel);
}

}  // namespace wg::driver
