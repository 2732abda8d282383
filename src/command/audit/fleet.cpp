#include "command/audit/fleet.h"

#include <algorithm>
#include <map>

#include "machine/gpus/catalog.h"
#include "support/diagnostic.h"
#include "support/toml.h"

namespace wg::audit {
namespace {

constexpr i64 kSchema = 1;

// A BadInput that has yet to learn the file's name.
struct Mistake {
  u32 line;
  std::string cause, remedy;
};

[[noreturn]] void reject(const toml::node& node, std::string cause, std::string remedy) {
  throw Mistake{node.source().begin.line, std::move(cause), std::move(remedy)};
}

// Keys are alike whatever their letter case, with - for _, and in the plural.
std::string normal_key(std::string_view key) {
  std::string normal = lower_case(trim(key));
  std::ranges::replace(normal, '-', '_');
  if (normal.ends_with('s')) normal.pop_back();
  return normal;
}

// People leave the quotes off 550, 12.4 and 9.0.
std::string text_of(const toml::node& node) {
  if (node.is_integer()) return std::to_string(node.value_or(i64{0}));
  if (node.is_floating_point()) return text("{:#}", node.value_or(0.0));
  if (!node.is_string()) reject(node, "the value is not text", "write it in double quotes");
  std::string value(trim(node.value_or(std::string_view())));
  if (value.empty()) reject(node, "the value is empty", "fill it in");
  return value;
}

template <class Parse>
auto parsed(const toml::node& node, Parse parse) {
  try {
    return parse(text_of(node));
  } catch (const BadInput& error) {
    reject(node, error.what(), error.diagnostic().remedy);
  }
}

class Table {
 public:
  Table(const toml::node& node, std::string_view keys) : node_(node) {
    if (!node.is_table()) reject(node, "the value is not a table", text("give it the keys {}", keys));
    for (const auto& [key, value] : *node.as_table()) {
      const std::string normal = normal_key(key.str());
      if (std::ranges::none_of(split(keys, ','), [&](std::string_view known) { return normal_key(known) == normal; }))
        reject(value, text("'{}' is not a known key here", key.str()), text("use {}", keys));
      values_.emplace(normal, &value);
    }
  }

  // One key can stand for several values: in a list, or under several spellings.
  std::vector<const toml::node*> all(const std::string& key) const {
    std::vector<const toml::node*> nodes;
    for (auto [entry, end] = values_.equal_range(key); entry != end; ++entry) {
      const toml::array* list = entry->second->as_array();
      if (list == nullptr) nodes.push_back(entry->second);
      for (size_t i = 0; list != nullptr && i < list->size(); ++i) nodes.push_back(list->get(i));
      if (list != nullptr && list->empty() && key == "environment")
        reject(*list, "the list of environments is empty", "fill it in, or leave it out");
    }
    std::ranges::stable_sort(nodes, {}, [](const toml::node* node) { return node->source().begin.line; });
    return nodes;
  }

  const toml::node* one(const std::string& key) const {
    const std::vector<const toml::node*> nodes = all(key);
    if (nodes.size() > 1) reject(*nodes[1], text("'{}' has more than one value", key), "give it one");
    return nodes.empty() ? nullptr : nodes.front();
  }

  const toml::node& required(const std::string& key, std::string_view example) const {
    if (const toml::node* node = one(key)) return *node;
    reject(node_, text("this table has no '{}'", key), text("add one, as {} = \"{}\"", key, example));
  }

 private:
  const toml::node& node_;
  std::multimap<std::string, const toml::node*> values_;
};

binary::JitPolicy parse_jit(const std::string& word) {
  const std::string setting = lower_case(word);
  if (setting != "allowed" && setting != "disabled" && setting != "forced")
    throw BadInput({text("'{}' is no setting of the JIT", word), "", "write allowed, disabled or forced"});
  return {.forced = setting == "forced", .disabled = setting == "disabled"};
}

void add_environment(const toml::node& node, Fleet& fleet) {
  const Table table(node, "name, gpu, driver, jit");
  Environment environment = parsed(table.required("gpu", "h100"), Environment::of);
  if (const toml::node* name = table.one("name")) environment.name = text_of(*name);
  if (const toml::node* driver = table.one("driver")) environment.driver = parsed(*driver, gpus::DriverRelease::parse);
  if (const toml::node* jit = table.one("jit")) environment.jit = parsed(*jit, parse_jit);
  if (fleet.find(environment.name) != nullptr)
    reject(node, text("two environments are named '{}'", environment.name), "give each a name of its own");
  fleet.environments.push_back(environment);
}

void add_waivers(const toml::node& node, Fleet& fleet) {
  const Table table(node, "kernels, reason, environments, file");
  Waiver waiver{.reason = text_of(table.required("reason", "the host checks for Hopper first"))};
  if (const toml::node* file = table.one("file")) waiver.file = text_of(*file);
  for (const toml::node* name : table.all("environment")) {
    const Environment* environment = fleet.find(text_of(*name));
    if (environment == nullptr)
      reject(*name, text("no environment is named '{}'", text_of(*name)), "give the name of an [[environment]]");
    waiver.environments.push_back(environment->name);
  }
  if (table.all("kernel").empty()) table.required("kernel", "flash_*");
  for (const toml::node* kernel : table.all("kernel")) {
    waiver.kernel = text_of(*kernel);
    waiver.line = kernel->source().begin.line;
    fleet.waivers.push_back(waiver);
  }
}

Fleet read_fleet(const toml::table& document) {
  // A newer file may have keys that we do not know, so its version is the first thing to say.
  for (const auto& [key, node] : document) {
    if (normal_key(key.str()) == "schema" && text_of(node) != std::to_string(kSchema))
      reject(node, text("this release reads schema {}", kSchema), "use a newer warpglass");
  }
  const Table table(document, "schema, fail_on, environment, waiver");
  Fleet fleet;
  for (const toml::node* name : table.all("fail_on")) fleet.fail_on.insert(parsed(*name, parse_strictness));
  for (const toml::node* node : table.all("environment")) add_environment(*node, fleet);
  for (const toml::node* node : table.all("waiver")) add_waivers(*node, fleet);
  if (fleet.environments.empty())
    throw Mistake{1, "it names no environment", "add [[environment]] with gpu = \"h100\""};
  return fleet;
}

}  // namespace

Environment Environment::of(std::string_view gpu) {
  using Scope = binary::Target::Scope;
  const auto [name, sm, suffix] = gpus::find_architecture(gpu);
  if (suffix != 0 && sm < (suffix == 'a' ? 90U : 100U)) {
    throw BadInput({text("there is no sm_{}{}", sm, suffix), "the suffix a starts at sm_90, and f at sm_100",
                    "leave the suffix out"});
  }
  const Scope scope = suffix == 'a' ? Scope::kExact : suffix == 'f' ? Scope::kFamily : Scope::kPortable;
  return {.name = name, .gpu = {sm, scope}, .jit = binary::JitPolicy::from_environment()};
}

std::optional<gpus::DriverRelease> Environment::limiting_driver() const {
  const u32 last = gpus::DriverRelease::last_branch_for_gpu(gpu.sm);
  return driver || last == 0 ? driver : gpus::DriverRelease::parse(std::to_string(last));
}

Strictness parse_strictness(std::string_view name) {
  const auto* found = std::ranges::find(kStrictnessNames, normal_key(name), normal_key);
  if (found != kStrictnessNames.end()) return static_cast<Strictness>(found - kStrictnessNames.begin());
  throw BadInput({text("the gate cannot fail on '{}'", name), "it is not a known finding",
                  text("choose among {}", joined({kStrictnessNames.begin(), kStrictnessNames.end()}, ", "))});
}

const Environment* Fleet::find(std::string_view name) const {
  const auto found = std::ranges::find(environments, lower_case(name),
                                       [](const Environment& environment) { return lower_case(environment.name); });
  return found == environments.end() ? nullptr : &*found;
}

Fleet parse_fleet(std::string_view toml, std::string_view origin) {
  const auto bad = [&](const Mistake& mistake) {
    return BadInput({text("bad fleet file at {}:{}", origin, mistake.line), mistake.cause, mistake.remedy});
  };
  if (toml.starts_with("\xff\xfe") || toml.starts_with("\xfe\xff"))
    throw bad({1, "it is saved as UTF-16", "save it as UTF-8"});
  try {
    Fleet fleet = read_fleet(parse_toml(toml, origin));
    fleet.origin = origin;
    return fleet;
  } catch (const Mistake& mistake) {
    throw bad(mistake);
  } catch (const toml::parse_error& error) {
    throw bad({error.source().begin.line, std::string(error.description()),
               "correct the line; a fleet file is TOML, in which text and versions stand in double quotes"});
  }
}

}  // namespace wg::audit
