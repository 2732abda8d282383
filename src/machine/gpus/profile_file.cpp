// Reads a GPU profile. docs/gpus.md describes the format.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "machine/gpus/catalog.h"
#include "support/diagnostic.h"
#include "support/files.h"
#include "support/toml.h"

namespace wg::gpus {
namespace {

constexpr i64 kSchema = 1;

constexpr auto kArchitectures = std::to_array<u32>({75, 80, 86, 87, 88, 89, 90, 100, 103, 107, 110, 120, 121});

class ProfileReader {
 public:
  ProfileReader(const toml::table& table, std::string_view origin, FindBase find_base)
      : origin_(origin), find_base_(std::move(find_base)) {
    for (const auto& [key, node] : table) {
      if (!unread_.emplace(lower_case(key.str()), &node).second) {
        reject(node, text("'{}' is given twice", key.str()), "remove one of them");
      }
    }
  }

  Gpu read() {
    if (const toml::node* schema = take("schema"); schema != nullptr && schema->value<i64>() != kSchema) {
      reject(*schema, text("this release reads schema {}", kSchema), "use a newer warpglass");
    }
    Gpu gpu;
    if (const toml::node* base = take("base")) gpu = read_base(*base);
    gpu.id = Path(origin_).stem();
    gpu.aliases.clear();
    gpu.source = origin_;
    if (const toml::node* name = take("name")) gpu.name = string_of(*name);
    if (const toml::node* source = take("source")) gpu.source = string_of(*source);
    if (const toml::node* aliases = take("aliases")) gpu.aliases = strings_of(*aliases);
    if (const toml::node* capability = take("compute_capability")) gpu.sm = architecture_of(*capability);
    for (const Flag& flag : kFlags) read_flag(flag, gpu);
    for (const Figure& figure : kFigures) read_figure(figure, gpu);
    if (const toml::node* timing = take("timing")) read_timing(*timing, gpu.timing);
    for (const auto& [key, node] : unread_) reject(*node, text("'{}' is not a known key", key), known_keys());

    require(!gpu.name.empty(), "name");
    require(gpu.sm != 0, "compute_capability");
    for (const Figure& figure : kFigures) require(gpu.*figure.member >= figure.lowest, figure.key);
    return gpu;
  }

 private:
  [[noreturn]] void reject(const toml::node& node, const std::string& cause, const std::string& remedy) const {
    throw BadInput({text("bad GPU profile at {}:{}", origin_, node.source().begin.line), cause, remedy});
  }

  void require(bool present, std::string_view key) const {
    if (present) return;
    throw BadInput({text("bad GPU profile {}", origin_), text("it has no '{}'", key),
                    "add it, or start from a built-in profile with base = \"h100\""});
  }

  const toml::node* take(std::string_view key) {
    const auto entry = unread_.extract(std::string(key));
    return entry.empty() ? nullptr : entry.mapped();
  }

  static std::string known_keys() {
    std::string keys = "use schema, base, name, aliases, source, compute_capability, timing";
    for (const Flag& flag : kFlags) keys += text(", {}", flag.key);
    for (const Figure& figure : kFigures) keys += text(", {}", figure.key);
    return keys;
  }

  std::string string_of(const toml::node& node) const {
    if (!node.is_string()) reject(node, "the value is not text", "put it in double quotes");
    return node.value_or(std::string());
  }

  std::vector<std::string> strings_of(const toml::node& node) const {
    const toml::array* list = node.as_array();
    if (list == nullptr) reject(node, "the value is not a list", R"(write it as ["one", "two"])");
    std::vector<std::string> strings;
    for (const toml::node& element : *list) strings.push_back(string_of(element));
    return strings;
  }

  Gpu read_base(const toml::node& node) const {
    const std::string name = string_of(node);
    if (names_a_file(name)) {
      reject(node, "'base' names a file", "name a built-in profile; 'warpglass gpus' lists them");
    }
    try {
      Gpu base = find_base_(name);
      base.timing.source = text("taken from the {} profile", base.id);
      base.timing.calibrated = false;
      return base;
    } catch (const BadInput& unknown) {
      reject(node, unknown.what(), "name a built-in profile; 'warpglass gpus' lists them");
    }
  }

  // Takes "8.9", 8.9 and "sm_89".
  u32 architecture_of(const toml::node& node) const {
    std::string digits = node.is_number() ? text("{:.1f}", node.value_or(0.0)) : string_of(node);
    std::erase_if(digits, [](char c) { return c < '0' || c > '9'; });
    const auto* known = std::ranges::find(kArchitectures, parse_unsigned(digits).value_or(0));
    if (known == kArchitectures.end()) {
      reject(node, "this compute capability is not modelled", "give one from \"7.5\" to \"12.1\" that NVIDIA has made");
    }
    return *known;
  }

  void read_flag(const Flag& flag, Gpu& gpu) {
    const toml::node* node = take(flag.key);
    if (node == nullptr) return;
    if (!node->is_boolean()) reject(*node, text("'{}' is not a truth value", flag.key), "write true or false");
    gpu.*flag.member = node->value_or(false);
  }

  void read_figure(const Figure& figure, Gpu& gpu) {
    const toml::node* node = take(figure.key);
    if (node == nullptr) return;
    const i64 value = node->is_number() ? node->value<i64>().value_or(-1) : -1;
    if (value < figure.lowest || value > figure.highest) {
      reject(*node, text("'{}' is out of range or not a whole number", figure.key),
             text("give a whole number from {} to {}, without quotes", figure.lowest, figure.highest));
    }
    gpu.*figure.member = static_cast<u32>(value);
  }

  void read_timing(const toml::node& node, TimingFigures& figures) const {
    if (!node.is_table()) reject(node, "'timing' is not a table", "start it with the line [timing]");
    figures.source = origin_;
    for (const auto& [spelt, value] : *node.as_table()) {
      const std::string key = lower_case(spelt.str());
      if (key == "source") {
        figures.source = string_of(value);
      } else if (key == "calibrated") {
        if (!value.is_boolean()) reject(value, "'calibrated' is not a truth value", "write true or false");
        figures.calibrated = value.value_or(false);
      } else {
        read_timing_figure(key, value, figures);
      }
    }
  }

  void read_timing_figure(std::string_view key, const toml::node& node, TimingFigures& figures) const {
    const auto* known = std::ranges::find(kTimingKeys, key, &TimingKey::key);
    if (known == kTimingKeys.end()) {
      std::string keys = "use source, calibrated";
      for (const TimingKey& other : kTimingKeys) keys += text(", {}", other.key);
      reject(node, text("'{}' is not a known key of [timing]", key), keys + "; other keys go above [timing]");
    }
    const double value = node.value_or(TimingFigures::kNotGiven);
    if (!(value >= known->lowest && value <= known->highest)) {
      reject(node, text("'{}' is out of range or not a number", key),
             text("give a number from {} to {}, without quotes", known->lowest, known->highest));
    }
    figures.*known->member = value;
  }

  std::string origin_;
  FindBase find_base_;
  std::map<std::string, const toml::node*> unread_;
};

}  // namespace

Gpu parse_profile(std::string_view toml, std::string_view origin, const FindBase& find_base) {
  if (toml.starts_with("\xff\xfe") || toml.starts_with("\xfe\xff")) {
    throw BadInput({text("bad GPU profile {}", origin), "it is saved as UTF-16", "save it as UTF-8"});
  }
  try {
    return ProfileReader(parse_toml(toml, origin), origin, find_base).read();
  } catch (const toml::parse_error& error) {
    throw BadInput({text("bad GPU profile at {}:{}", origin, error.source().begin.line),
                    std::string(error.description()), "correct the line; a profile is TOML"});
  }
}

}  // namespace wg::gpus
