#include "records/instrument_settings.h"

#include <algorithm>

#include "records/packing.h"
#include "support/text.h"

namespace wg::records {

bool InstrumentSettings::has(std::string_view instrument) const {
  return std::ranges::count(instruments, instrument) != 0;
}

std::optional<Path> InstrumentSettings::store_of_pass() const {
  if (pass != Pass::kOutputs || store.empty()) return std::nullopt;
  return store;
}

// Paths and kernels' names may hold any bytes, so the rest is in hexadecimal.
std::string InstrumentSettings::encode() const {
  Packer packer;
  packer(*this);
  std::string value = joined(instruments, ",") + ":";
  for (const char byte : packer.bytes()) value += text("{:02x}", static_cast<u8>(byte));
  return value;
}

InstrumentSettings InstrumentSettings::decode(std::string_view value) {
  const size_t colon = std::min(value.find(':'), value.size());
  std::string bytes;
  for (size_t at = colon + 1; at + 2 <= value.size(); at += 2)
    bytes += static_cast<char>(parse_unsigned(value.substr(at, 2), 16).value_or(0));
  auto settings = Unpacker(bytes).next<InstrumentSettings>();
  for (const std::string_view name : split(value.substr(0, colon), ',')) settings.instruments.emplace_back(name);
  return settings;
}

}  // namespace wg::records
