#include "in_program/api/nvml_calls.h"

#include "in_program/api/simulator.h"

namespace wg::api::nvml {
namespace {

constexpr u64 kFirstHandle = 0x0c0d'9000'0000;
unsigned initialisations = 0;

}  // namespace

void initialise() { ++initialisations; }

void shut_down() {
  insist(initialisations != 0, NVML_ERROR_UNINITIALIZED);
  --initialisations;
}

void answer_text(char* result, unsigned size, const std::string& words) {
  insist(result != nullptr);
  insist(words.size() < size, NVML_ERROR_INSUFFICIENT_SIZE);
  std::memcpy(result, words.c_str(), words.size() + 1);
}

const gpus::Machine& machine() {
  insist(initialisations != 0, NVML_ERROR_UNINITIALIZED);
  return simulator().machine();
}

const gpus::Card& card_at(nvmlDevice_t handle) {
  const u64 slot = address_of(handle) - kFirstHandle;
  insist(slot < machine().cards.size());
  return machine().cards[slot];
}

nvmlDevice_t handle_of(const gpus::Card& card) {
  return static_cast<nvmlDevice_t>(pointer_to(kFirstHandle + card.slot));
}

}  // namespace wg::api::nvml
