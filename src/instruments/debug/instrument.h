// The part of `warpglass debug` that is in the program. It knows instructions, threads and moments, and the command
// knows lines and names. docs/architecture.md says how it goes backwards.
#pragma once

#include "machine/hooks/instrument.h"
#include "records/instrument_settings.h"
#include "records/sink.h"

namespace wg::debug {

// It must come after the instruments at whose findings it halts.
std::unique_ptr<hooks::Instrument> make_instrument(const records::InstrumentSettings& settings, records::Sink& sink);

}  // namespace wg::debug
