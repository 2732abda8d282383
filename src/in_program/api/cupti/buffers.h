// Activity records, from where they are made to the client's buffers.
#pragma once

#include <variant>

#include "in_program/api/cupti/entry.h"

namespace wg::api::cupti {

// Each release of CUPTI 12 and 13 has only added fields to the end of these. Records have zeros after them, so every
// client finds the layout that it was built for.
using Record =
    std::variant<CUpti_ActivityKernel10, CUpti_ActivityMemcpy6, CUpti_ActivityMemcpyPtoP4, CUpti_ActivityMemset4,
                 CUpti_ActivityAPI, CUpti_ActivityExternalCorrelation, CUpti_ActivitySynchronization2,
                 CUpti_ActivityCudaEvent2, CUpti_ActivityDevice5, CUpti_ActivityContext3, CUpti_ActivityStream>;

// The room that a record takes in a buffer; 0 for a kind that is never made.
size_t record_bytes(CUpti_ActivityKind kind);

bool is_enabled(CUpti_ActivityKind kind);
bool is_any_enabled();
void set_enabled(CUpti_ActivityKind kind, bool enabled);

// From any thread, with any lock. Its times are real ones.
void add(const Record& record);
// A copy that lasts as long as the process.
const char* kept_name(std::string_view name);

// The rest call the client, so the thread must hold no lock.
void set_buffer_callbacks(CUpti_BuffersCallbackRequestFunc request, CUpti_BuffersCallbackCompleteFunc complete);
// Borrows a buffer as soon as there is a record, since clients that have lent none do not flush, and returns full ones.
void tend_buffers();
void flush_buffers();
void set_flush_period(u32 milliseconds);
// Since the last time that it was asked.
size_t take_dropped_count();

}  // namespace wg::api::cupti
