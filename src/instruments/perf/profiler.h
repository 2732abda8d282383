// The instrument of `warpglass profile`.
#pragma once

#include "machine/hooks/instrument.h"
#include "records/instrument_settings.h"
#include "records/sink.h"

namespace wg::perf {

std::unique_ptr<hooks::Instrument> make_profiler(const records::InstrumentSettings& settings, records::Sink& sink);

}  // namespace wg::perf
