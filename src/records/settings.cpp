#include "records/settings.h"

#include "support/diagnostic.h"

namespace wg::records {

u64 number_from(const char* variable, u64 otherwise, u64 lowest, u64 highest) {
  const std::optional<std::string> setting = environment(variable);
  const std::optional<u64> value = setting ? parse_unsigned(*setting) : otherwise;
  if (value && *value >= lowest && *value <= highest) return *value;
  throw BadInput({text("bad {} '{}'", variable, setting.value_or("")), "it is out of range or not a whole number",
                  text("give a whole number from {} to {}", lowest, highest)});
}

}  // namespace wg::records
