#include "instruments/nan/origin.h"

namespace wg::nan {
namespace {

int gravity(const Input& input) {
  if (std::isfinite(input.value)) return 0;
  return (std::isnan(input.value) ? 3 : 1) + (input.mark != nullptr ? 1 : 0);
}

}  // namespace

Input::Input(double value, const Mark& mark) : value(value) {
  if (mark != nullptr && !std::isfinite(value) && mark->is_nan() == std::isnan(value)) this->mark = mark;
}

void Input::keep_worse(const Input& other) {
  const int more = gravity(other) - gravity(*this);
  const bool breaks_tie = mark != nullptr && other.mark != nullptr ? other.mark->sequence < mark->sequence
                                                                   : std::abs(other.value) > std::abs(value);
  if (more > 0 || (more == 0 && breaks_tie)) *this = other;
}

}  // namespace wg::nan
