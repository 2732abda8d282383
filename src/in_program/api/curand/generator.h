// What a handle from curandCreateGenerator stands for. The auditor diverts only the calls that are given such a handle.
#pragma once

#include "in_program/api/curand/sequence.h"
#include "in_program/api/libraries/entry.h"

namespace wg::api::libraries {

template <>
inline constexpr Dialect kDialect<curandStatus_t>{.name = "cuRAND",
                                                  .invalid_value = CURAND_STATUS_OUT_OF_RANGE,
                                                  .not_supported = CURAND_STATUS_TYPE_ERROR,
                                                  .not_initialised = CURAND_STATUS_INITIALIZATION_FAILED,
                                                  .out_of_memory = CURAND_STATUS_ALLOCATION_FAILED,
                                                  .not_while_capturing = CURAND_STATUS_LAUNCH_FAILURE,
                                                  .failed = CURAND_STATUS_LAUNCH_FAILURE};

}  // namespace wg::api::libraries

namespace wg::api::curand {

using namespace libraries;

struct Generator {
  bool is_quasirandom() const { return type >= CURAND_RNG_QUASI_DEFAULT; }
  bool is_twister() const { return type == CURAND_RNG_PSEUDO_MTGP32 || type == CURAND_RNG_PSEUDO_MT19937; }
  // Box and Muller's method makes normal numbers in pairs. The others invert the distribution.
  bool has_box_muller() const { return !is_quasirandom() && !is_twister(); }
  bool has_64_bits() const { return type >= CURAND_RNG_QUASI_SOBOL64; }

  bool is_captured() const;
  // Sets up the state as the card does before a draw, which a capture may not allow.
  void prepare();

  curandRngType_t type;
  std::shared_ptr<Sequence> sequence;
  cudaStream_t stream = nullptr;
  curandOrdering_t ordering = is_quasirandom() ? CURAND_ORDERING_QUASI_DEFAULT : CURAND_ORDERING_PSEUDO_DEFAULT;
  u32 dimensions = 1;
  bool has_state = false, is_seeded = false;
};

// Refuses a handle that has none.
Generator& generator_at(curandGenerator_t handle);

inline void check_lambda(double lambda) {
  require_valid(lambda > 0 && lambda <= 400000, "lambda must be above 0, and at most 400,000");
}

}  // namespace wg::api::curand
