// The instrument of `warpglass check`.
#pragma once

#include "machine/hooks/instrument.h"
#include "records/instrument_settings.h"
#include "records/sink.h"

namespace wg::check {

std::unique_ptr<hooks::Instrument> make_checker(const records::InstrumentSettings& settings, records::Sink& sink);

}  // namespace wg::check
