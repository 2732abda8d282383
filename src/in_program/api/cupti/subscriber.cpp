#include "in_program/api/cupti/subscriber.h"

#include <mutex>

#include "in_program/api/cupti/calls.h"
#include "in_program/api/cupti/names.h"

namespace wg::api::cupti {
namespace {

struct Subscriber {
  std::mutex mutex;
  bool exists = false;
  CUpti_CallbackFunc callback = nullptr;
  void* data = nullptr;
  std::string name;
  std::array<std::vector<bool>, CUPTI_CB_DOMAIN_SIZE> enabled;  // Empty for none.
};

Subscriber& subscriber() {
  static Subscriber& instance = *new Subscriber;
  return instance;
}

CUpti_SubscriberHandle own_handle() { return reinterpret_cast<CUpti_SubscriberHandle>(&subscriber()); }

std::unique_lock<std::mutex> lock_at(CUpti_SubscriberHandle handle) {
  std::unique_lock lock(subscriber().mutex);
  demand(handle == own_handle() && subscriber().exists);
  return lock;
}

std::vector<bool>& switches_of(CUpti_CallbackDomain domain, CUpti_CallbackId id = 0) {
  demand(id < callbacks_in(domain));
  subscriber().enabled[domain].resize(callbacks_in(domain));
  return subscriber().enabled[domain];
}

constexpr std::array kDomains{CUPTI_CB_DOMAIN_DRIVER_API,  CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_RESOURCE,
                              CUPTI_CB_DOMAIN_SYNCHRONIZE, CUPTI_CB_DOMAIN_NVTX,        CUPTI_CB_DOMAIN_STATE};

}  // namespace

bool has_subscriber() {
  const std::scoped_lock lock(subscriber().mutex);
  return subscriber().exists;
}

bool is_subscribed(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  const std::scoped_lock lock(subscriber().mutex);
  return id < subscriber().enabled[domain].size() && subscriber().enabled[domain][id];
}

void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* details) {
  if (!is_subscribed(domain, id)) return;
  std::unique_lock lock(subscriber().mutex);
  const CUpti_CallbackFunc callback = subscriber().callback;
  void* const data = subscriber().data;
  lock.unlock();
  if (callback != nullptr) callback(data, domain, id, details);
}

void drop_subscriber() {
  const std::scoped_lock lock(subscriber().mutex);
  subscriber().exists = false;
  subscriber().enabled = {};
}

WG_CUPTI(cuptiSubscribe_v2, CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* data,
         CUpti_SubscriberParams* names) {
  result(handle);
  const std::scoped_lock lock(subscriber().mutex);
  if (subscriber().exists && names != nullptr && names->oldSubscriberName != nullptr)
    std::ignore = std::snprintf(names->oldSubscriberName, names->oldSubscriberSize, "%s", subscriber().name.c_str());
  demand(!subscriber().exists, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
  subscriber().exists = true;
  subscriber().callback = callback;
  subscriber().data = data;
  subscriber().name = names != nullptr && names->subscriberName != nullptr ? names->subscriberName : "";
  *handle = own_handle();
  observe_calls();
}
WG_CUPTI(cuptiSubscribe, CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* data) {
  cuptiSubscribe_v2_body(handle, callback, data, nullptr);
}
WG_CUPTI(cuptiUnsubscribe, CUpti_SubscriberHandle handle) {
  demand(handle == own_handle());
  drop_subscriber();
}

WG_CUPTI(cuptiEnableCallback, u32 enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
         CUpti_CallbackId id) {
  const auto lock = lock_at(handle);
  switches_of(domain, id)[id] = enable != 0;
}
WG_CUPTI(cuptiEnableDomain, u32 enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain) {
  const auto lock = lock_at(handle);
  switches_of(domain).assign(callbacks_in(domain), enable != 0);
}
WG_CUPTI(cuptiEnableAllDomains, u32 enable, CUpti_SubscriberHandle handle) {
  for (const CUpti_CallbackDomain domain : kDomains) cuptiEnableDomain_body(enable, handle, domain);
}
WG_CUPTI(cuptiGetCallbackState, u32* enabled, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
         CUpti_CallbackId id) {
  const auto lock = lock_at(handle);
  result(enabled) = switches_of(domain, id)[id] ? 1 : 0;
}
WG_CUPTI(cuptiSupportedDomains, size_t* count, CUpti_DomainTable* domains) {
  result(domains) = const_cast<CUpti_CallbackDomain*>(kDomains.data());
  result(count) = kDomains.size();
}

}  // namespace wg::api::cupti
