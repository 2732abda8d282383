// Declares CUDA's entry points. A body throws driver::Error; the wrapper takes the lock and returns the code.
//
//   WG_RUNTIME(cudaMalloc, void** pointer, size_t bytes) { ... }
//   WG_BOTH(cudaStreamQuery, cuStreamQuery, cudaStream_t stream) { ... }
//
// Each signature is checked against NVIDIA's header, whose macros also supply the versioned name.
#pragma once

// Deprecated functions are implemented too.
#define CUDA_ENABLE_DEPRECATED
#include <cuda.h>
#include <cuda_runtime_api.h>

#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "in_program/api/observed_call.h"
#include "machine/driver/error.h"

namespace wg::api {

using driver::require;

enum class Api : u8 { kRuntime, kDriver, kNvml };

// The implementation of a symbol, per-thread-stream spellings included; null if it is not modelled. The symbol of an
// older runtime ends with its major version, as in "cudaMemAdvise/12".
void* find_entry_point(std::string_view symbol);

// The state of one call, for as long as it holds the driver's lock.
class Call {
 public:
  Call(Api api, bool per_thread_stream, const void* caller);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  // Runs `body(arguments)` as a call, and returns its code. A trace names it after `entry_point`, or else the caller.
  static driver::Status make(Api api, bool per_thread_stream, const void* caller, void (*body)(const void*),
                             const void* arguments, const void* entry_point = nullptr,
                             PackArguments pack = nullptr) noexcept;
  static const Call& current();
  // Why this thread may not call CUDA at all; cudaSuccess if it may.
  static driver::Status refusal();
  // Turns the exception being handled into a code, or ends the process if the simulation cannot go on.
  static driver::Status handle_exception() noexcept;

  const Api api;
  const bool per_thread_stream;  // The null stream means this thread's own.
  const void* const caller;
};

inline bool is_runtime_call() { return Call::current().api == Api::kRuntime; }

template <class... Parameters>
void pack_arguments(const void* arguments, u8* packed) {
  static_assert((sizeof(Parameters) + ... + 0) <= kMostArgumentBytes / 2);  // NOLINT(bugprone-sizeof-expression)
  u64 end = 0;
  [[maybe_unused]] const auto add = [&]<class T>(const T& argument) {
    end = round_up(end, alignof(T)) + sizeof(T);  // NOLINT(bugprone-sizeof-expression)
    store(packed + end - sizeof(T), argument);    // NOLINT(bugprone-sizeof-expression)
  };
  std::apply([&](const auto&... each) { (add(each), ...); },
             *static_cast<const std::tuple<Parameters&...>*>(arguments));
}

template <auto kBody, class... Parameters>
struct Guarded {
  static void apply(const void* arguments) {
    std::apply(kBody, *static_cast<const std::tuple<Parameters&...>*>(arguments));
  }
  template <Api kApi, bool kPerThread>
  static driver::Status enter(Parameters... arguments) noexcept {
    const std::tuple<Parameters&...> packed(arguments...);
    return Call::make(kApi, kPerThread, __builtin_return_address(0), apply, &packed, nullptr,
                      pack_arguments<Parameters...>);
  }
};

struct Registrar {
  Registrar(std::string_view symbol, void* plain, void* per_thread = nullptr, void* body = nullptr) noexcept;
  // For a symbol that differs from another in name alone.
  Registrar(std::string_view symbol, const char* same_as) noexcept;

  template <Api kApi, auto kBody, class... Parameters>
  static Registrar of(std::string_view symbol, void (*body)(Parameters...)) noexcept {
    using Entry = Guarded<kBody, Parameters...>;
    return {symbol, reinterpret_cast<void*>(Entry::template enter<kApi, false>),
            reinterpret_cast<void*>(Entry::template enter<kApi, true>), reinterpret_cast<void*>(body)};
  }
  static void* body_of(std::string_view symbol);
};

template <class Result, class... Parameters>
auto body_type(Result (*)(Parameters...)) -> void (*)(Parameters...);

// Whether two functions are called alike: their arguments have the same sizes.
template <class First, class Second>
constexpr bool kCalledAlike = false;
template <class A, class... As, class B, class... Bs>
requires(sizeof...(As) ==
         sizeof...(Bs)) constexpr bool kCalledAlike<A(As...), B(Bs...)> = ((sizeof(As) == sizeof(Bs)) &&
                                                                           ...);  // NOLINT(bugprone-sizeof-expression)

// Refuses a null pointer to a result.
template <class T>
T& out(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

// For a result that the program need not ask for.
template <class T, class Value>
void give(T* pointer, Value value) {
  if (pointer != nullptr) *pointer = value;
}

// Refuses a null array unless it is empty.
template <class T>
std::span<T> listed(T* first, size_t count) {
  require(first != nullptr || count == 0);
  return {first, count};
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

// For a function of the runtime whose twin in the driver API takes the same values, laid out alike.
#define WG_BOTH(name, twin, ...)                                                                                    \
  static_assert(std::is_same_v<decltype(::name), cudaError_t(__VA_ARGS__)> &&                                       \
                kCalledAlike<decltype(::name), decltype(::twin)>);                                                  \
  static void name##_body(__VA_ARGS__);                                                                             \
  static const Registrar twin##_registrar = Registrar::of<Api::kDriver, name##_body>(WG_SYMBOL(twin), name##_body); \
  WG_UNCHECKED(Api::kRuntime, WG_SYMBOL(name), name##_body, __VA_ARGS__)

// For an entry point whose body is already there.
#define WG_AS(api, name, ...)                                                                   \
  static_assert(kCalledAlike<decltype(::name), std::remove_pointer_t<decltype(&__VA_ARGS__)>>); \
  static const Registrar name##_registrar = Registrar::of<Api::api, __VA_ARGS__>(WG_SYMBOL(name), __VA_ARGS__)

// For a function that returns no error code. It runs without the lock, and must not throw.
#define WG_PLAIN(Result, name, ...)                                                              \
  static Result plain_##name(__VA_ARGS__) noexcept;                                              \
  static const Registrar plain_##name##_registrar(#name, reinterpret_cast<void*>(plain_##name)); \
  static Result plain_##name(__VA_ARGS__) noexcept

// The body of an entry point that another file declares. Of twins, name the runtime's: the body has its types.
#define WG_BODY(name) reinterpret_cast<decltype(body_type(::name))>(Registrar::body_of(WG_SYMBOL(name)))
