// CUPTI's numbers for contexts, streams, events and graphs, and its records of what exists. All need the driver's lock,
// and none starts a GPU.
#pragma once

#include "in_program/api/cupti/entry.h"
#include "in_program/api/simulator.h"

namespace wg::api::cupti {

// Gives it the next number.
void add_context(const driver::Context& context);
u32 context_id(const driver::Context& context);
// Null means the calling thread's. These are null if there is none.
driver::Context* find_context(CUcontext handle);
std::shared_ptr<driver::Stream> find_stream(const driver::Context* context, CUstream handle, bool per_thread);

// From the driver's number. The first default stream is 7, as on a card.
inline u32 stream_id(u64 own) { return low_word(own + 6); }
// For an event, a graph or an instance of one.
u32 object_id(const void* handle);

void record_devices();
void record_context(const driver::Context& context);
void record_stream(driver::Stream& stream, u32 correlation);

}  // namespace wg::api::cupti
