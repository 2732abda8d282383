// Declares CUPTI's entry points. They are no calls of the driver: they take no lock and start no GPU, so a client's
// callbacks may use them.
#pragma once

#include "in_program/api/libraries/entry.h"
// It must come second.
#include <cupti_activity.h>

namespace wg::api::cupti {

// Ends the call with this result.
struct Refusal {
  CUptiResult result;
};

inline void demand(bool holds, CUptiResult otherwise = CUPTI_ERROR_INVALID_PARAMETER) {
  if (!holds) throw Refusal{otherwise};
}

// Refuses a null pointer to a result.
template <class T>
T& result(T* pointer) {
  demand(pointer != nullptr);
  return *pointer;
}

inline thread_local CUptiResult last_result = CUPTI_SUCCESS;

// Turns the exception being handled into the last result, or ends the process.
CUptiResult handle_exception() noexcept;

template <auto kBody, class... Parameters>
CUptiResult enter(Parameters... arguments) noexcept {
  try {
    kBody(arguments...);
    return last_result = CUPTI_SUCCESS;
  } catch (...) {
    return handle_exception();
  }
}

}  // namespace wg::api::cupti

#define WG_CUPTI(name, ...)                                                                           \
  static void name##_body(__VA_ARGS__);                                                               \
  static const libraries::Symbol name##_symbol(                                                       \
      #name, reinterpret_cast<void*>(static_cast<decltype(&::name)>(cupti::enter<name##_body>)), {}); \
  static void name##_body(__VA_ARGS__)
