// An error code for the program, perhaps with an explanation for its user.
#pragma once

#include <driver_types.h>

#include <optional>

#include "support/diagnostic.h"

namespace wg::driver {

// The driver and runtime APIs give the same numbers to the errors that they share, and the runtime has more.
using Status = cudaError_t;

class Error : public std::exception {
 public:
  explicit Error(Status status, std::optional<Diagnostic> explanation = std::nullopt)
      : status_(status), explanation_(std::move(explanation)) {}

  Status status() const { return status_; }
  const std::optional<Diagnostic>& explanation() const { return explanation_; }
  const char* what() const noexcept override { return explanation_ ? explanation_->what.c_str() : "CUDA error"; }

 private:
  Status status_;
  std::optional<Diagnostic> explanation_;
};

inline void require(bool holds, Status otherwise = cudaErrorInvalidValue) {
  if (!holds) throw Error(otherwise);
}

}  // namespace wg::driver
