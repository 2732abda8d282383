// Faster or not, over all launches but the warm-ups.
#pragma once

#include "command/compare/equality.h"
#include "command/compare/statistics.h"
#include "records/measured.h"

namespace wg::compare {

// How far a predicted gap may be from the card's: between builds of one kernel, and between anything else.
// docs/comparing.md says how they were measured.
constexpr double kTwinError = 0.08, kStrangerError = 0.30;

struct KernelSpeed {
  struct Work {
    double nanoseconds = 0;
    u64 instructions = 0, sectors = 0, wavefronts = 0;
    u32 registers = 0;
  };

  std::string name;
  size_t longest_launch = 0;  // An index into the equality's.
  u64 launches = 0;           // Repeats count once.
  Both<Work> work;
  Gap gap;
  double error = 0;  // Of a prediction.
  std::vector<Round> rounds;
  Measured measured;
};

struct Speed {
  std::vector<KernelSpeed> kernels;  // The longest first.
  KernelSpeed total;                 // With the launches that have no partner.
  bool lacks_times = false;  // Stand-ins do work on one side that they do not on the other, so there is no verdict.
  std::optional<records::Conditions> conditions;  // Set if the times were measured.
};

Speed predict_speed(const Equality& equality);

// The real GPU on which both programs run.
class Bench {
 public:
  virtual void warm_up() = 0;
  // Looks at the card, and adds what it sees.
  virtual void observe(records::Conditions& conditions) = 0;

 protected:
  ~Bench() = default;
};

// Throws BadInput if a program does not make the launches that it made before.
Speed measure_speed(const Both<Program*>& programs, const Equality& equality, Bench& bench, u32 rounds);

}  // namespace wg::compare
