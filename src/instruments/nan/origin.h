// Where a NaN or an infinity was made. Each one that the GPU made carries a mark of that. One that came from the host
// or from a constant has none, and so is never reported.
#pragma once

#include <cmath>
#include <memory>
#include <span>

#include "machine/sm/math/formats.h"
#include "records/host_stack.h"

namespace wg::nan {

using sm::Format;

struct Site;
struct Suspect;

// A kernel or a stand-in, as one place of the host queues it.
struct Work {
  std::string name;
  std::vector<records::HostFrame> stack;
};

struct Call {
  const Call* caller = nullptr;
  const Site* site = nullptr;

  auto operator<=>(const Call&) const = default;
};

// One thread at one instruction. A stand-in has only its work.
struct Spot {
  const Work* work = nullptr;
  const Site* site = nullptr;
  const Call* calls = nullptr;
  Dim3 block, thread;
};

// Each {} of the pattern stands for an operand. The pattern lives as long as the process.
struct Formula {
  std::string_view pattern;
  std::array<double, 3> operands{};
};

struct Origin;
// It stands on the highest byte of its number, which has the exponent.
using Mark = std::shared_ptr<const Origin>;

struct Origin {
  bool is_nan() const { return std::isnan(result); }

  Spot spot;
  Formula formula;
  double result = 0;
  Format format;
  Mark infinity;  // Of a NaN: that of the operand which it was made from.

  u64 sequence = 0;
  bool is_from_garbage = false;        // An operand was what fresh memory holds.
  mutable Suspect* suspect = nullptr;  // Since it was first stored.
};

// An operand.
struct Input {
  Input() = default;
  // A mark that does not fit the value is of a number in another format, and is dropped.
  explicit Input(double value, const Mark& mark = nullptr);

  // Of several operands, the worst decides where a NaN or an infinity in the result came from.
  void keep_worse(const Input& other);

  double value = 0;
  Mark mark;
};

// Whether a result that is no finite number was made by its operation, and not passed on from the worst operand.
inline bool is_made_anew(double result, const Input& worst) {
  return !std::isnan(worst.value) && (std::isnan(result) || std::isfinite(worst.value));
}

// The mark of such a result that was only passed on.
inline Mark passed_on(double result, const Input& worst) { return Input(result, worst.mark).mark; }

}  // namespace wg::nan
