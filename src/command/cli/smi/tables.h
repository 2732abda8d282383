// nvidia-smi's tables. Scripts take them apart, so they are laid out as driver 580's are.
#pragma once

#include <optional>

#include "machine/gpus/machine.h"

namespace wg::cli::smi {

// From 610 on, a driver's versions go by other names. `with_new_names` chooses those.
std::string summary(const gpus::Machine& machine, const std::vector<gpus::Card>& cards, bool with_new_names);

// `topo -m`.
std::string link_matrix(const std::vector<gpus::Card>& cards);
// `topo -p2p`. Empty if the letter names no capability.
std::optional<std::string> peer_matrix(const std::vector<gpus::Card>& cards, std::string_view capability);
// `nvlink -s`.
std::string nvlink_status(const gpus::Machine& machine, const std::vector<gpus::Card>& cards);
// `-L`.
std::string card_line(const gpus::Card& card);

}  // namespace wg::cli::smi
