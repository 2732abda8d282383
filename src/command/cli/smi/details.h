// `nvidia-smi -q`: each card's fields as a tree, in text or XML.
#pragma once

#include <optional>

#include "machine/gpus/machine.h"

namespace wg::cli::smi {

// `sections` is the value of -d, or empty for all. The result is empty if it names one that nvidia-smi has not.
std::optional<std::string> details(const gpus::Machine& machine, const std::vector<gpus::Card>& cards,
                                   std::string_view sections);
std::string details_as_xml(const gpus::Machine& machine, const std::vector<gpus::Card>& cards);

}  // namespace wg::cli::smi
