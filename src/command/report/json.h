// What every JSON report shares.
#pragma once

#include <nlohmann/json.hpp>

#include <string>

namespace wg::report {

using Json = nlohmann::ordered_json;

// Keys may be added without changing it.
constexpr int kSchema = 1;

// Names come from binaries, so they need not be valid UTF-8.
inline std::string json_text(const Json& document) {
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace wg::report
