// The instrument of `warpglass compare`.
#pragma once

#include "machine/hooks/instrument.h"
#include "records/instrument_settings.h"
#include "records/sink.h"

namespace wg::capture {

std::unique_ptr<hooks::Instrument> make_capturer(const records::InstrumentSettings& settings, records::Sink& sink);

}  // namespace wg::capture
