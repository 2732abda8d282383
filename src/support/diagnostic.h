// An error is data: what happened, why, and what to do.
#pragma once

#include <exception>
#include <string>
#include <utility>

#include "support/text.h"

namespace wg {

struct Diagnostic {
  std::string what, cause, remedy;

  bool operator==(const Diagnostic&) const = default;
};

// Three lines for a terminal, with every field escaped.
std::string render(const Diagnostic& diagnostic);

// The description of the current `errno`.
std::string system_error_text();

class Failure : public std::exception {
 public:
  explicit Failure(Diagnostic diagnostic) : diagnostic_(std::move(diagnostic)) {}
  const Diagnostic& diagnostic() const { return diagnostic_; }
  const char* what() const noexcept override { return diagnostic_.what.c_str(); }

 private:
  Diagnostic diagnostic_;
};

// Bad usage or unreadable input.
class BadInput : public Failure {
 public:
  using Failure::Failure;
  static constexpr int kExitStatus = 2;
};

// The simulation cannot go on.
class Stop : public Failure {
 public:
  using Failure::Failure;
  static constexpr int kExitStatus = 125;
};

// `feature` completes the sentence "... is not modelled".
Stop not_modelled(const std::string& feature);

}  // namespace wg
