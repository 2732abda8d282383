#include "in_program/api/cupti/calls.h"

#include <pthread.h>
#include <unistd.h>

#include "in_program/api/cupti/buffers.h"
#include "in_program/api/cupti/clock.h"
#include "in_program/api/cupti/meanings.h"
#include "in_program/api/cupti/names.h"
#include "in_program/api/cupti/subscriber.h"
#include "in_program/api/entry_names.h"
#include "machine/driver/host.h"

namespace wg::api::cupti {
namespace {

std::atomic<u32> last_correlation = 0;
std::atomic<CUpti_ActivityThreadIdType> thread_id_type = CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT;

using ExternalIds = std::array<std::vector<u64>, CUPTI_EXTERNAL_CORRELATION_KIND_SIZE>;

// A stack for each kind. It is never destroyed, as programs call CUDA from their destructors.
ExternalIds& external_ids() {
  thread_local ExternalIds& stacks = *new ExternalIds;
  return stacks;
}

std::vector<u64>& stack_of(CUpti_ExternalCorrelationKind kind) {
  demand(kind > CUPTI_EXTERNAL_CORRELATION_KIND_INVALID && kind < CUPTI_EXTERNAL_CORRELATION_KIND_SIZE);
  return external_ids()[kind];
}

std::atomic<bool>& switch_of(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  static auto* const switches = new std::vector<std::atomic<bool>>(2 * size_t{callbacks_in(domain)});
  demand(id < callbacks_in(domain));
  return (*switches)[2 * id + (domain == CUPTI_CB_DOMAIN_DRIVER_API ? 1 : 0)];
}

class TracedCall {
 public:
  explicit TracedCall(const CallFacts& facts)
      : name_(entry_point_name(facts.inside)),
        function_(function_named(name_, facts.per_thread_stream)),
        is_routine_(!function_ && !name_.starts_with("__")),
        meaning_(function_ ? name_ : std::string_view(), facts) {}

  void enter() {
    if (!function_) return;
    correlate();
    calls_back_ = is_subscribed(function_->domain, function_->id);
    if (calls_back_) tell_subscriber(CUPTI_API_ENTER, 0);
    meaning_.before();
    start_ = real_now();
  }

  void leave(int status) {
    catch_up_with(driver::host_clock::now());
    const Span span{start_, real_now()};
    if (is_recorded_) {
      const bool is_system = thread_id_type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
      add(CUpti_ActivityAPI{.kind = kind(),
                            .cbid = function_->id,
                            .start = span.start,
                            .end = span.end,
                            .processId = static_cast<u32>(getpid()),
                            .threadId = is_system ? static_cast<u32>(gettid()) : low_word(pthread_self()),
                            .correlationId = correlation_,
                            .returnValue = static_cast<u32>(status)});
    }
    for (const CUcontext context : new_contexts) tell_of_resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, context);
    meaning_.after(status, correlation_, span);
    tend_buffers();
    if (calls_back_) tell_subscriber(CUPTI_API_EXIT, status);
  }

  // The card's libraries queue their work through the runtime.
  Origin origin_of(const hooks::Operation& operation) {
    using Kind = hooks::Operation::Kind;
    if (is_routine_ && !function_) {
      function_ = function_named(operation.kind == Kind::kCopy   ? "cudaMemcpyAsync"
                                 : operation.kind == Kind::kFill ? "cudaMemsetAsync"
                                                                 : "cudaLaunchKernel");
      correlate();
    }
    const u32 graph = operation.is_in_graph ? meaning_.graph() : 0;
    return {correlation_, graph, graph == 0 ? 0 : join(nodes_++, graph)};
  }

  bool is_asynchronous() const { return name_.find("Async") != std::string_view::npos; }

  std::vector<CUcontext> new_contexts;

 private:
  CUpti_ActivityKind kind() const {
    return function_->domain == CUPTI_CB_DOMAIN_DRIVER_API ? CUPTI_ACTIVITY_KIND_DRIVER : CUPTI_ACTIVITY_KIND_RUNTIME;
  }

  // Clients take an external number before the records that it belongs to.
  void correlate() {
    correlation_ = ++last_correlation;
    is_recorded_ = is_enabled(kind()) && switch_of(function_->domain, function_->id);
    if (!is_recorded_ || !is_enabled(CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION)) return;
    for (size_t kind = 0; kind < external_ids().size(); ++kind) {
      if (external_ids()[kind].empty()) continue;
      add(CUpti_ActivityExternalCorrelation{.kind = CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
                                            .externalKind = static_cast<CUpti_ExternalCorrelationKind>(kind),
                                            .externalId = external_ids()[kind].back(),
                                            .correlationId = correlation_});
    }
  }

  void tell_subscriber(CUpti_ApiCallbackSite site, int status) {
    CUpti_CallbackData details = meaning_.details();
    details.callbackSite = site;
    details.functionName = function_->name;
    details.functionReturnValue = &status;
    details.correlationData = &subscribers_word_;
    details.correlationId = correlation_;
    call_back(function_->domain, function_->id, &details);
  }

  std::string_view name_;
  std::optional<Function> function_;
  bool is_routine_;  // Of a library.
  CallMeaning meaning_;
  Nanoseconds start_ = real_now();
  u32 correlation_ = 0, nodes_ = 0;
  u64 subscribers_word_ = 0;
  bool is_recorded_ = false, calls_back_ = false;
};

// The calls that a client makes from its callbacks are deeper, and are not followed.
thread_local u32 depth = 0;
thread_local TracedCall* outermost = nullptr;

TracedCall* current_call() { return depth == 1 ? outermost : nullptr; }

class Observer final : public CallObserver {
 public:
  void enter(const CallFacts& call) noexcept override {
    if (++depth > 1 || !(is_any_enabled() || has_subscriber())) return;
    outermost = new TracedCall(call);  // NOLINT(bugprone-unhandled-exception-at-new)
    outermost->enter();
  }

  void leave(int status) noexcept override {
    if (current_call() != nullptr) {
      outermost->leave(status);
      delete std::exchange(outermost, nullptr);
    }
    --depth;
  }
};

}  // namespace

void observe_calls() {
  static Observer observer;
  call_observer = &observer;
}

Origin origin_of(const hooks::Operation& operation) {
  return current_call() != nullptr ? current_call()->origin_of(operation) : Origin{};
}

bool is_call_asynchronous() { return current_call() != nullptr && current_call()->is_asynchronous(); }

void note_context_made_by_call(const driver::Context& context) {
  if (current_call() != nullptr) current_call()->new_contexts.push_back(static_cast<CUcontext>(context.handle));
}

void set_recorded(CUpti_CallbackDomain domain, std::optional<CUpti_CallbackId> id, bool is_recorded) {
  const u32 first = id.value_or(0), count = id ? 1 : callbacks_in(domain);
  for (u32 i = 0; i < count; ++i) switch_of(domain, first + i) = is_recorded;
}

WG_CUPTI(cuptiActivityEnableRuntimeApi, CUpti_CallbackId id, u8 enable) {
  set_recorded(CUPTI_CB_DOMAIN_RUNTIME_API, id, enable != 0);
}
WG_CUPTI(cuptiActivityEnableDriverApi, CUpti_CallbackId id, u8 enable) {
  set_recorded(CUPTI_CB_DOMAIN_DRIVER_API, id, enable != 0);
}

WG_CUPTI(cuptiActivityPushExternalCorrelationId, CUpti_ExternalCorrelationKind kind, u64 id) {
  stack_of(kind).push_back(id);
}
WG_CUPTI(cuptiActivityPopExternalCorrelationId, CUpti_ExternalCorrelationKind kind, u64* id) {
  demand(!stack_of(kind).empty(), CUPTI_ERROR_QUEUE_EMPTY);
  give(id, stack_of(kind).back());
  stack_of(kind).pop_back();
}

WG_CUPTI(cuptiSetThreadIdType, CUpti_ActivityThreadIdType type) {
  demand(static_cast<u32>(type) < CUPTI_ACTIVITY_THREAD_ID_TYPE_SIZE, CUPTI_ERROR_NOT_SUPPORTED);
  thread_id_type = type;
}
WG_CUPTI(cuptiGetThreadIdType, CUpti_ActivityThreadIdType* type) { result(type) = thread_id_type; }

}  // namespace wg::api::cupti
