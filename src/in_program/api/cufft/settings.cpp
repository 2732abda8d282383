// Handles and their settings, work areas, and versions.
#include "in_program/api/cufft/plan.h"

namespace wg::api::cufft {
namespace {

// The releases that come with CUDA 13.0 and 12.8.
constexpr int kVersion = 12000, kVersion12 = 11303;

void create(cufftHandle* handle) {
  cufftHandle& result = out(handle);
  result = add_plan();
}

void destroy(cufftHandle handle) {
  constexpr cufftHandle kNullPlan = -1;
  if (handle != kNullPlan) remove_plan(handle);
}

void set_stream(cufftHandle handle, cudaStream_t stream) { plan_at(handle).stream = stream; }
void set_auto_allocation(cufftHandle handle, int is_on) { plan_at(handle).allocates_work_area = is_on != 0; }

// A stand-in works in the host's memory.
void set_work_area(cufftHandle handle, const void* area) {
  Plan& plan = plan_at(handle);
  if (area != nullptr) plan.has_work_area = true;
}

void get_size(cufftHandle handle, size_t* sizes) {
  const Plan& plan = made_plan_at(handle);
  std::ranges::copy(plan.work_bytes, &out(sizes));
}

void set_work_area_policy(cufftHandle handle, cufftXtWorkAreaPolicy policy, size_t* size) {
  const Plan& plan = made_plan_at(handle);
  if (plan.shape->is_real() || policy == CUFFT_WORKAREA_USER || policy == CUFFT_WORKAREA_PERFORMANCE)
    refuse(CUFFT_INVALID_PLAN, "the only policy is CUFFT_WORKAREA_MINIMAL, for complex transforms");
  give(size, plan.work_bytes[0]);
}

Plan& plan_with(cufftHandle handle, cufftProperty property) {
  Plan& plan = plan_at(handle);
  require_supported(property != NVFFT_PLAN_PROPERTY_INT64_MAX_NUM_HOST_THREADS, "it has no property for host threads");
  require_valid(property == NVFFT_PLAN_PROPERTY_INT64_PATIENT_JIT, "there is no such property");
  return plan;
}

void set_property(cufftHandle handle, cufftProperty property, i64 value) {
  Plan& plan = plan_with(handle, property);
  require_supported(!plan.shape, "a property cannot change once the plan is made");
  plan.is_patient = value != 0;
}

void get_property(cufftHandle handle, cufftProperty property, long long* value) {
  out(value) = plan_with(handle, property).is_patient ? 1 : 0;
}

void reset_property(cufftHandle handle, cufftProperty property) { set_property(handle, property, 0); }

template <int kRelease>
void get_version(int* version) {
  give(version, kRelease);
}

template <int kRelease>
void get_version_part(libraryPropertyType type, int* value) {
  if (static_cast<u32>(type) > PATCH_LEVEL) refuse(CUFFT_INVALID_TYPE);
  out(value) = std::array{kRelease / 1000, kRelease / 100 % 10, kRelease % 100}[type];
}

}  // namespace

WG_LIBRARY(cufftCreate, create);
WG_LIBRARY(cufftDestroy, destroy);
WG_LIBRARY(cufftSetStream, set_stream);
WG_LIBRARY(cufftSetAutoAllocation, set_auto_allocation);
WG_LIBRARY(cufftSetWorkArea, set_work_area);
WG_LIBRARY(cufftXtSetWorkArea, set_work_area);
WG_LIBRARY(cufftGetSize, get_size);
WG_LIBRARY(cufftXtSetWorkAreaPolicy, set_work_area_policy);
WG_LIBRARY(cufftSetPlanPropertyInt64, set_property);
WG_LIBRARY(cufftGetPlanPropertyInt64, get_property);
WG_LIBRARY(cufftResetPlanProperty, reset_property);

WG_LIBRARY(cufftGetVersion, get_version<kVersion>);
WG_LIBRARY(cufftGetProperty, get_version_part<kVersion>);
WG_OLDER_LIBRARY(cufftGetVersion, get_version<kVersion12>);
WG_OLDER_LIBRARY(cufftGetProperty, get_version_part<kVersion12>);

}  // namespace wg::api::cufft
