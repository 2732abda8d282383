// The fields of `nvidia-smi --query-gpu`, of which its other reports are made.
#pragma once

#include <span>

#include "machine/gpus/machine.h"

namespace wg::cli::smi {

struct Field {
  std::string names;  // With spaces between. The first heads its column.
  std::string_view unit;
  // Null for what only hardware has, such as a temperature. It gives an empty text for what one card lacks.
  std::string (*value)(const gpus::Machine& machine, const gpus::Card& card) = nullptr;

  // Empty if there is no answer.
  std::string read(const gpus::Machine& machine, const gpus::Card& card, bool with_unit) const;
};

std::span<const Field> fields();
// The fields of a query for a list, such as "--query-compute-apps". Every such list is empty. Empty for another option.
std::vector<Field> fields_of_list(std::string_view option);
// Null if there is none of that name.
const Field* find_field(std::span<const Field> among, std::string_view name);

// One of `fields`, or else "N/A".
std::string reading(const gpus::Machine& machine, const gpus::Card& card, std::string_view name, bool with_unit = true);
// The time in strftime's format.
std::string time_text(const char* format);

}  // namespace wg::cli::smi
