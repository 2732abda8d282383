// The instrument of `check --nan`. It runs beside the checker, and reports through the same records.
#pragma once

#include "machine/hooks/instrument.h"
#include "records/instrument_settings.h"
#include "records/sink.h"

namespace wg::nan {

std::unique_ptr<hooks::Instrument> make_tracker(const records::InstrumentSettings& settings, records::Sink& sink);

}  // namespace wg::nan
