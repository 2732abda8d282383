// The instrument of `coverage`. It maps all the code that has line information, and counts the launches of that.
#pragma once

#include "machine/hooks/instrument.h"
#include "records/instrument_settings.h"
#include "records/sink.h"

namespace wg::coverage {

std::unique_ptr<hooks::Instrument> make_counter(const records::InstrumentSettings& settings, records::Sink& sink);

}  // namespace wg::coverage
