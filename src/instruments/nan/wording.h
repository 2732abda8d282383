// The words of a finding.
#pragma once

#include "instruments/nan/ledger.h"
#include "records/finding.h"

namespace wg::nan {

// Its parties are what made the infinity, if the GPU made one; what made the NaN; and what stored it.
records::Finding finding_for(const StoredNan& stored);

}  // namespace wg::nan
