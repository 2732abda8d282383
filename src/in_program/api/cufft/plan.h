// What a handle of cuFFT's stands for.
#pragma once

#include "in_program/api/libraries/entry.h"
// It must come second.
#include <cufftXt.h>

#include <optional>

#include "in_program/fft/array.h"

namespace wg::api::libraries {

template <>
inline constexpr Dialect kDialect<cufftResult>{.name = "cuFFT",
                                               .invalid_value = CUFFT_INVALID_VALUE,
                                               .not_supported = CUFFT_NOT_SUPPORTED,
                                               .not_initialised = CUFFT_INTERNAL_ERROR,
                                               .out_of_memory = CUFFT_ALLOC_FAILED,
                                               .not_while_capturing = CUFFT_INTERNAL_ERROR,
                                               .failed = CUFFT_EXEC_FAILED};

}  // namespace wg::api::libraries

namespace wg::api::cufft {

using namespace libraries;

// A batch of transforms, whose arguments have been checked.
struct Shape {
  // The input or the output.
  struct Side {
    Type type;
    std::vector<u64> embed;  // Empty for the basic layout, which has no stride or distance of its own.
    u64 stride = 1, distance = 0;
  };

  bool is_real() const { return input.type != output.type; }
  Type complex() const { return {input.type.number, true}; }
  // Of one side's elements. A real signal has only half of its spectrum stored.
  std::vector<u64> extents(Type type) const;
  u64 member_bytes(Type type) const;

  // In the basic layout, a real transform in place pads each row of the signal to the size of its spectrum.
  fft::Array array(const Side& side, u64 address, bool is_in_place) const;

  std::vector<u64> lengths;
  u64 batch = 1;
  Side input, output;
};

struct Plan {
  std::optional<Shape> shape;
  cudaStream_t stream = nullptr;
  std::vector<int> gpus;  // Empty unless it is for several.
  bool allocates_work_area = true, has_work_area = false, is_patient = false;
  std::vector<u64> work_bytes;  // For each GPU.
};

cufftHandle add_plan();
// These refuse a handle that has no such plan. The second needs one with a shape.
Plan& plan_at(cufftHandle handle);
Plan& made_plan_at(cufftHandle handle);
void remove_plan(cufftHandle handle);

}  // namespace wg::api::cufft
