// What some calls mean beyond their own record: a wait, an event, a launch, or the start or end of a resource.
#pragma once

#include "in_program/api/cupti/clock.h"
#include "in_program/api/cupti/objects.h"

namespace wg::api::cupti {

void tell_of_resource(CUpti_CallbackIdResource event, CUcontext context, CUstream stream = nullptr);

// But for `graph`, its functions take the driver's lock themselves.
class CallMeaning {
 public:
  CallMeaning(std::string_view symbol, const CallFacts& facts);

  void before() const;
  void after(int status, u32 correlation, const Span& span) const;

  // With the parameters, the context and the kernel.
  CUpti_CallbackData details() const;
  // That it launches; 0 for any other call.
  u32 graph() const;

 private:
  // Only for arguments that have nothing but pointers before them.
  template <class Pointer>
  Pointer argument(size_t index) const {
    return static_cast<Pointer>(load<void*>(&arguments_[index * sizeof(void*)]));
  }
  void after_wait(u32 correlation, const Span& span) const;

  std::string_view action_;  // Its name without prefix and version, which the runtime and the driver mostly share.
  bool per_thread_stream_;
  alignas(8) std::array<u8, kMostArgumentBytes> arguments_{};
};

}  // namespace wg::api::cupti
