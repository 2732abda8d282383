#include "command/debugger/symbols/declarations.h"

#include <zlib.h>

#include "code/binary/shared_layout.h"
#include "code/listing/names.h"
#include "command/debugger/symbols/names.h"
#include "command/debugger/symbols/source_types.h"
#include "support/text.h"

namespace wg::debugger {
namespace {

using wire::Space;

// Each line has a name and a type, or for a constant a name and "= value".
std::vector<Declared> noted_by_python(const Module& module, const wire::Launch& launch, const Path& spool) {
  for (const std::string& key : {module.cubin().content(), launch.kernel}) {
    const u64 checksum = crc32_z(0, as_bytes(key).data(), key.size());
    const std::optional<std::string> note = read_file(spool / text("{:08x}.parameters", checksum));
    if (!note) continue;
    std::vector<Declared> noted;
    for (const std::string_view line : split(*note, '\n')) {
      const size_t space = std::min(line.find(' '), line.size());
      noted.push_back({std::string(line.substr(0, space)), std::string(trim(line.substr(space)))});
    }
    return noted;
  }
  return {};
}

std::vector<Named> parameters_of(const wire::Launch& launch, std::vector<Declared> declared, const SourceTypes& known,
                                 Types& types) {
  const auto constants =
      std::ranges::stable_partition(declared, [](const Declared& each) { return !each.type.starts_with('='); });
  const auto count = static_cast<size_t>(constants.begin() - declared.begin());
  std::vector<std::string> mangled = listing::parameter_types(launch.kernel);
  if (mangled.size() != launch.parameters.size()) mangled.assign(launch.parameters.size(), "");

  std::vector<Named> parameters;
  for (const auto [offset, size] : launch.parameters) {
    const size_t index = parameters.size();
    const Declared own = index < count ? declared[index] : Declared{};
    parameters.push_back({own.name.empty() ? text("$arg{}", index) : own.name,
                          Value::in_memory(known.of_parameter({mangled[index], own.type},
                                                              {scope_of_name(plain_name(launch.kernel) + "::")}, size),
                                           Space::kConstant, whole_number(offset))});
  }
  for (const Declared& constant : constants) {
    const auto number = static_cast<u64>(std::strtoll(constant.type.c_str() + 1, nullptr, 10));
    parameters.push_back(
        {constant.name, Value::computed(types.number(Element::kI64), Term::constant(Element::kI64, number))});
  }
  return parameters;
}

Declarations::Variable variable_named(const std::string& symbol, Space space, u64 address, u64 bytes,
                                      const SourceTypes& known) {
  const std::string whole = plain_name(symbol), last(last_part(whole)), scope = scope_of_name(whole);
  return {symbol.find("_ZZ") != std::string::npos ? last : whole,
          Value::in_memory(known.of_variable(last, {scope, template_arguments_of(whole)}, bytes), space,
                           whole_number(address)),
          scope};
}

}  // namespace

Declarations::Declarations(Module& module, const wire::Launch& launch, const Path& spool,
                           debug_info::SourceFiles& files, Types& types) {
  std::set<std::string> paths;
  std::optional<SourceLine> start;
  for (const Module::Run& run : module.runs_of(module.function_at(launch.entry))) {
    if (!start && !run.chain.empty()) start = run.chain.back();
    for (const SourceLine& line : run.chain) {
      if (is_own(line)) paths.insert(line.file);
    }
  }
  std::vector<Declared> declared = noted_by_python(module, launch, spool);
  if (declared.empty() && start) {
    declared = SourceText(files.lines_of(start->file)).parameters_near(start->line, listing::name_of(launch.kernel));
    if (declared.size() != launch.parameters.size()) declared.clear();
  }

  std::vector<SourceText> sources;
  sources.reserve(paths.size());
  for (const std::string& path : paths) sources.emplace_back(files.lines_of(path));
  const std::string kernel = plain_name(launch.kernel) + "::";
  std::set<std::string> dynamic_names;
  for (const SourceText& source : sources) dynamic_names.merge(source.dynamic_shared_names());
  const SourceTypes known(sources, types);
  parameters = parameters_of(launch, std::move(declared), known, types);

  const binary::Elf& elf = module.cubin().elf();
  for (const auto& [name, offset, size] : binary::SharedLayouts(elf).of(launch.kernel, launch.shared_start))
    variables.push_back(variable_named(name, Space::kShared, offset, size, known));
  const binary::Section* fixed = elf.find(".nv.shared." + launch.kernel);
  const u64 dynamic_start = std::max<u64>(fixed != nullptr ? fixed->size : 0, launch.shared_start);
  const u64 end = u64{launch.shared_start} + launch.shared_bytes;
  for (const std::string& name : end > dynamic_start ? dynamic_names : std::set<std::string>()) {
    const Type* type =
        known.of_variable(name, {scope_of_name(kernel), template_arguments_of(kernel)}, end - dynamic_start);
    variables.push_back({name, Value::in_memory(type, Space::kShared, whole_number(dynamic_start))});
  }
  for (const auto& [name, address, size] : module.variables())
    variables.push_back(variable_named(name, Space::kGeneric, address, size, known));
}

}  // namespace wg::debugger
