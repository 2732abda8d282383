// The instrument of `warpglass trace` and `explain`: it puts calls, copies and kernels on a timeline.
#pragma once

#include "machine/hooks/instrument.h"
#include "records/instrument_settings.h"
#include "records/sink.h"

namespace wg::trace {

std::unique_ptr<hooks::Instrument> make_tracer(const records::InstrumentSettings& settings, records::Sink& sink);
// It also follows one launch closely.
std::unique_ptr<hooks::Instrument> make_explainer(const records::InstrumentSettings& settings, records::Sink& sink);

}  // namespace wg::trace
