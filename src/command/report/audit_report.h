// What `audit` prints and writes.
#pragma once

#include "command/audit/audit.h"
#include "command/report/document.h"

namespace wg::report {

// Without `in_full`, long lists are cut short, and kernels that run natively go unnamed.
std::string render_audit(const audit::Audit& audit, Format format, bool in_full);
std::string audit_json(const audit::Audit& audit);

}  // namespace wg::report
