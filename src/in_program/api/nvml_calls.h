// What NVML's entry points share. NVML sees every card, whatever CUDA_VISIBLE_DEVICES says.
#pragma once

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include "in_program/api/entry.h"
#include "machine/gpus/machine.h"

namespace wg::api::nvml {

void initialise();
void shut_down();

inline void insist(bool holds, nvmlReturn_t otherwise = NVML_ERROR_INVALID_ARGUMENT) {
  require(holds, static_cast<driver::Status>(otherwise));
}

inline void supported_if(bool holds) { insist(holds, NVML_ERROR_NOT_SUPPORTED); }

template <class T, class Value>
void answer(T* result, Value value) {
  insist(result != nullptr);
  *result = value;
}

void answer_text(char* result, unsigned size, const std::string& words);

const gpus::Machine& machine();
const gpus::Card& card_at(nvmlDevice_t handle);
nvmlDevice_t handle_of(const gpus::Card& card);

// For a question that every card answers alike.
template <auto kValue>
void constant(nvmlDevice_t device, unsigned* value) {
  card_at(device);
  answer(value, static_cast<unsigned>(kValue));
}

}  // namespace wg::api::nvml

#define WG_NVML(name, ...)                                                    \
  static_assert(std::is_same_v<decltype(::name), nvmlReturn_t(__VA_ARGS__)>); \
  WG_UNCHECKED(Api::kNvml, #name, name##_body, __VA_ARGS__)
