#include "in_program/api/curand/normal.h"

#include <cmath>
#include <numbers>

#include "machine/sm/math/formats.h"
#include "machine/sm/math/mufu.h"

namespace wg::api::curand {

void redo_with_card_angles(std::span<float> pairs) {
  constexpr double kTurn = 2 * std::numbers::pi;
  for (size_t i = 0; i + 1 < pairs.size(); i += 2) {
    const double x = pairs[i], y = pairs[i + 1], signed_angle = std::atan2(x, y);
    const auto angle = static_cast<float>(signed_angle < 0 ? signed_angle + kTurn : signed_angle);
    // The fit is to the rounded sine and cosine, which the host multiplied by.
    const double sine = std::sin(angle), cosine = std::cos(angle);
    const auto radius = static_cast<float>((x * sine + y * cosine) / (sine * sine + cosine * cosine));
    const double exact_turns = double{angle} * static_cast<float>(1 / kTurn);
    const auto turns = static_cast<u32>(sm::narrow(sm::kFp32, exact_turns, sm::Rounding::kZero));
    pairs[i] = sm::as_float(sm::mufu::sine(turns)) * radius;
    pairs[i + 1] = sm::as_float(sm::mufu::cosine(turns)) * radius;
  }
}

}  // namespace wg::api::curand
