#include "in_program/api/cufft/plan.h"

#include <map>

namespace wg::api::cufft {
namespace {

std::map<cufftHandle, Plan>& plans() {
  static auto* const all = new std::map<cufftHandle, Plan>;
  return *all;
}

}  // namespace

std::vector<u64> Shape::extents(Type type) const {
  std::vector<u64> all = lengths;
  if (is_real() && type.is_complex) all.back() = all.back() / 2 + 1;
  return all;
}

u64 Shape::member_bytes(Type type) const {
  u64 bytes = type.bytes();
  for (const u64 extent : extents(type)) bytes *= extent;
  return bytes;
}

fft::Array Shape::array(const Side& side, u64 address, bool is_in_place) const {
  const std::vector<u64> used = extents(side.type);
  const bool is_basic = side.embed.empty();
  std::vector<u64> stored = is_basic ? used : side.embed;
  if (is_basic && is_in_place && !side.type.is_complex) stored.back() = 2 * extents(complex()).back();
  std::vector<fft::Axis> axes(used.size() + 1);
  u64 step = side.stride;
  for (size_t axis = used.size(); axis > 0; --axis) {
    axes[axis] = {used[axis - 1], step};
    step *= stored[axis - 1];
  }
  axes[0] = {batch, is_basic ? step : side.distance};
  return {&side == &input ? "idata" : "odata", side.type, address, axes};
}

// No number is given twice, so that a stale handle stays invalid.
cufftHandle add_plan() {
  static cufftHandle latest = 0;
  if (latest == std::numeric_limits<cufftHandle>::max()) refuse(CUFFT_ALLOC_FAILED);
  return plans().try_emplace(++latest).first->first;
}

Plan& plan_at(cufftHandle handle) {
  const auto found = plans().find(handle);
  if (found == plans().end()) refuse(CUFFT_INVALID_PLAN, "its plan was never created, or has been destroyed");
  return found->second;
}

Plan& made_plan_at(cufftHandle handle) {
  Plan& plan = plan_at(handle);
  if (!plan.shape) refuse(CUFFT_INVALID_PLAN, "its handle has no plan yet", "call one of cufftMakePlan* first");
  return plan;
}

void remove_plan(cufftHandle handle) {
  plan_at(handle);
  plans().erase(handle);
}

}  // namespace wg::api::cufft
