// The one subscriber to CUPTI's callbacks.
#pragma once

#include "in_program/api/cupti/entry.h"

namespace wg::api::cupti {

bool has_subscriber();
bool is_subscribed(CUpti_CallbackDomain domain, CUpti_CallbackId id);
// If it is subscribed. The thread must hold no lock.
void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* details);
void drop_subscriber();

}  // namespace wg::api::cupti
