// The instruments of this process, as the command that started it chose them. These are made on first use and never
// destroyed.
#pragma once

#include "machine/hooks/instrument.h"
#include "records/instrument_settings.h"
#include "records/spool_sink.h"

namespace wg::watch {
class Watch;
}

namespace wg::api {

const records::InstrumentSettings& instrument_settings();
records::SpoolSink& sink();
const hooks::Instruments& instruments();
// The one that is always on the list.
watch::Watch& python_watch();

}  // namespace wg::api
