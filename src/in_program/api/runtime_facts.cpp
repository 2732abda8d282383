#include "in_program/api/runtime_facts.h"

#include "in_program/api/simulator.h"

namespace wg::api {
namespace {

int device_attribute(int which, int device) {
  int value = 0;
  WG_BODY(cudaDeviceGetAttribute)(&value, static_cast<cudaDeviceAttr>(which), device);
  return value;
}

}  // namespace

driver::RuntimeFacts runtime_facts() {
  using Describe = const char*(int);
  return {.devices = static_cast<int>(simulator().hardware().devices.size()),
          .attribute = device_attribute,
          .error_name = reinterpret_cast<Describe*>(find_entry_point("cudaGetErrorName")),
          .error_text = reinterpret_cast<Describe*>(find_entry_point("cudaGetErrorString"))};
}

}  // namespace wg::api
