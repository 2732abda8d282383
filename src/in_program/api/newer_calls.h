// For what CUDA 13.1 and later added. It is written without their headers, so that any toolkit can build it.
#pragma once

#include "in_program/api/simulator.h"

namespace wg::api {

// Whether the driver has what a release added. Unless the user chooses a driver, it has everything.
bool driver_knows(u32 cuda_version);
// Throws Error if it does not.
void require_driver(u32 cuda_version, std::string_view call);

// A cudaExecutionContext_t is a context's handle, as no green context exists. Throws Error.
driver::Context& execution_context(CUcontext handle);

// Puts the question of the driver before a body.
template <u32 kSince, auto kBody, const std::string_view& kName>
struct Since;
template <u32 kSince, class... Parameters, void (*kBody)(Parameters...), const std::string_view& kName>
struct Since<kSince, kBody, kName> {
  static void call(Parameters... arguments) {
    require_driver(kSince, kName);
    kBody(arguments...);
  }
};

}  // namespace wg::api

// For an entry point whose body is already there.
#define WG_NEWER_AS(since, api, name, body)                                                                 \
  static constexpr std::string_view name##_name = #name;                                                    \
  static const Registrar name##_registrar = Registrar::of<Api::api, Since<since, body, name##_name>::call>( \
      name##_name, Since<since, body, name##_name>::call)

#define WG_NEWER(since, api, name, ...)       \
  static void name##_body(__VA_ARGS__);       \
  WG_NEWER_AS(since, api, name, name##_body); \
  static void name##_body(__VA_ARGS__)

#define WG_NEWER_BOTH(since, name, twin, ...)      \
  static void name##_body(__VA_ARGS__);            \
  WG_NEWER_AS(since, kRuntime, name, name##_body); \
  WG_NEWER_AS(since, kDriver, twin, name##_body);  \
  static void name##_body(__VA_ARGS__)
