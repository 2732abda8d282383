// Declares CUDA's entry points. A body throws driver::Error; the wrapper takes the lock and returns the code.
//
//   WG_RUNTIME(cudaMalloc, void** pointer, size_t bytes) { ... }
//
// Each signature is checked against NVIDIA's header, whose macros also supply the versioned name.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <string_view>
#include <type_traits>

#include "driver/error.h"

namespace wg::api {

using driver::require;

enum class Api : u8 { kRuntime, kDriver };

// The implementation of a symbol, per-thread-stream spellings included; null if it is not modelled.
void* find_entry_point(std::string_view symbol);

// The state of one call, for as long as it holds the driver's lock.
class Call {
 public:
  Call(Api api, bool per_thread_stream, const void* caller);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  static const Call& current();
  // Why this thread may not call CUDA at all; cudaSuccess if it may.
  static driver::Status refusal();
  // Turns the exception being handled into a code, or ends the process if the simulation cannot go on.
  static driver::Status handle_exception() noexcept;
  static void note_result(Api api, driver::Status status);

  const Api api;
  const bool per_thread_stream;  // The null stream means this thread's own.
  const void* const caller;
};

template <Api kApi, auto kBody, bool kPerThread, class... Parameters>
driver::Status guarded(Parameters... arguments) noexcept {
  driver::Status status = Call::refusal();
  if (status == cudaSuccess) {
    const Call call(kApi, kPerThread, __builtin_return_address(0));
    try {
      kBody(arguments...);
    } catch (...) {
      status = Call::handle_exception();
    }
  }
  if (status != cudaSuccess) Call::note_result(kApi, status);
  return status;
}

struct Registrar {
  Registrar(std::string_view symbol, void* plain, void* per_thread) noexcept;

  template <Api kApi, auto kBody, class... Parameters>
  static Registrar of(std::string_view symbol, void (* /*signature*/)(Parameters...)) noexcept {
    return {symbol, reinterpret_cast<void*>(guarded<kApi, kBody, false, Parameters...>),
            reinterpret_cast<void*>(guarded<kApi, kBody, true, Parameters...>)};
  }
};

// Refuses a null pointer to a result.
template <class T>
T& out(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

}  // namespace wg::api

#define WG_SYMBOL_TEXT(name) #name
#define WG_SYMBOL(name) WG_SYMBOL_TEXT(name)

// For a symbol that no header declares in this form.
#define WG_UNCHECKED(api, symbol, body, ...)                                        \
  static void body(__VA_ARGS__);                                                    \
  static const Registrar body##_registrar = Registrar::of<api, body>(symbol, body); \
  static void body(__VA_ARGS__)

#define WG_RUNTIME(name, ...)                                                \
  static_assert(std::is_same_v<decltype(::name), cudaError_t(__VA_ARGS__)>); \
  WG_UNCHECKED(Api::kRuntime, WG_SYMBOL(name), name##_body, __VA_ARGS__)

#define WG_DRIVER(name, ...)                                              \
  static_assert(std::is_same_v<decltype(::name), CUresult(__VA_ARGS__)>); \
  WG_UNCHECKED(Api::kDriver, WG_SYMBOL(name), name##_body, __VA_ARGS__)

// For a function that returns no error code. It runs without the lock, and must not throw.
#define WG_PLAIN(Result, name, ...)                                                                       \
  static Result plain_##name(__VA_ARGS__) noexcept;                                                       \
  static const Registrar plain_##name##_registrar(#name, reinterpret_cast<void*>(plain_##name), nullptr); \
  static Result plain_##name(__VA_ARGS__) noexcept
