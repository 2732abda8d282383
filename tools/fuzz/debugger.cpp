// What the debugger reads: expressions, source text, a cubin's debug information, and an editor's requests.
#include <fcntl.h>

#include "command/debugger/dap/channel.h"
#include "command/debugger/session/locations.h"
#include "command/debugger/symbols/source_types.h"
#include "command/debugger/values/format.h"
#include "command/debugger/values/lowering.h"
#include "fuzz/target.h"
#include "support/files.h"
#include "support/text.h"

namespace wg::fuzz {
namespace {

using namespace debugger;

// Every register is 1, and all memory 0.
class AnyThread final : public Names, public Reader, wire::State {
 public:
  Types& types() const override { return types_; }
  Value find(const std::string& name) const override {
    return Value::in_memory(types_.parse(name.size() % 2 == 0 ? "float4[3]" : "short*"), wire::Space::kShared,
                            whole_number(0));
  }
  const Type* find_type(const std::string& /*name*/) const override { return nullptr; }
  u64 evaluate(const Term& term) const override { return wire::evaluate(term, *this); }
  std::vector<u8> read(wire::Space /*space*/, u64 /*address*/, u64 bytes) const override {
    if (bytes > 64 * kKiB) throw Refusal("there is not so much");
    return std::vector<u8>(bytes);
  }

 private:
  u64 value_of(const Term& /*term*/) const override { return 1; }
  u64 load(wire::Space /*space*/, u64 /*address*/, u32 /*bytes*/) const override { return 0; }

  mutable Types types_;
};

void expression(Bytes input) {
  const AnyThread thread;
  try {
    const Value value = lower(parse_expression(as_text(input)), thread);
    expect(format(value, thread) == format(snapshot(value, thread), thread) || value.type->bytes() == 0,
           "a value is shown as its copy is");
  } catch (const Refusal&) {
    try {
      Location::parse(as_text(input), "a.cu").spelling();
    } catch (const Refusal&) {
    }
  }
}

void source(Bytes input) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(as_text(input), '\n')) lines.emplace_back(line);
  const std::vector<SourceText> sources{SourceText(lines)};
  Types types;
  const SourceTypes known(sources, types);
  for (const Declared& parameter : sources[0].parameters_near(~0U, "advance"))
    expect(known.of_parameter({parameter.type}, {}, 12)->bytes() == 12, "a parameter has its size");
  expect(known.of_variable("left", {"multiply", {"float", "4"}}, 256)->bytes() == 256, "a variable has its size");
  sources[0].dynamic_shared_names();
}

void show_variables(Module& module, u32 pc, const AnyThread& thread) {
  const auto address_of = [](std::string_view /*symbol*/) { return std::optional<u64>(0); };
  for (const Scope* scope : module.dwarf().scopes_at(module.dwarf_address(pc))) {
    for (const Scope::Variable& variable : scope->variables) {
      try {
        format(module.dwarf().value_of(variable, module.function_at(pc).symbol, module.dwarf_address(pc), address_of),
               thread);
      } catch (const Refusal&) {
      }
    }
  }
}

void variables(Bytes input) {
  const AnyThread thread;
  Module module({std::string(as_text(input))}, thread.types());
  for (const Module::Function& function : module.functions()) {
    for (const Module::Run& run : module.runs_of(function)) show_variables(module, run.range.first, thread);
    module.is_brkpt(function.range.first);
  }
}

// What an editor sends.
void adapter(Bytes input) {
  write_file(scratch() / "messages", as_text(input));
  Channel channel(Descriptor(open((scratch() / "messages").c_str(), O_RDONLY)),
                  Descriptor(open("/dev/null", O_WRONLY)));
  while (!channel.has_ended()) channel.receive();
  for (const Json& request : channel.requests) {
    expect(request.at("arguments").is_object(), "a request has arguments");
    channel.refuse(request, request.at("command"));
  }
}

const bool kAdded =
    add_targets({{"expression", expression}, {"source", source}, {"variables", variables}, {"adapter", adapter}});

}  // namespace
}  // namespace wg::fuzz
