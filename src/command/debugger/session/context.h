// What names mean at one instruction of a launch, and what they hold for one thread.
#pragma once

#include "command/debugger/session/program.h"
#include "command/debugger/values/format.h"
#include "command/debugger/values/lowering.h"

namespace wg::debugger {

struct Frame {
  u32 calls = 0;  // Between it and the innermost.
  u32 pc = 0;
  size_t depth = 1;  // 1 for a real function, and one more for each that it is inlined in.
  SourceLine line;   // It has a function's name even where it has no file.
};

class Context final : public Names, public Reader {
 public:
  // With no launch, only constants and the history mean anything. With no frame, the launch has ended.
  Context(Program& program, const std::vector<Value>& history) : program_(program), history_(history) {}
  Context(Program& program, const std::vector<Value>& history, Inferior& inferior, const wire::Launch& launch,
          std::optional<Frame> frame, const wire::Thread& thread);

  Types& types() const override { return program_.types(); }
  Value find(const std::string& name) const override;
  const Type* find_type(const std::string& name) const override;
  u64 evaluate(const Term& term) const override;
  std::vector<u8> read(wire::Space space, u64 address, u64 bytes) const override;

  // These throw Refusal.
  Value value_of(std::string_view expression) const { return lower(parse_expression(expression), *this); }
  std::vector<Named> parameters() const;
  std::vector<Named> locals() const;  // The innermost first.
  std::vector<Named> built_ins() const;
  // The words for a value, or for why it has none.
  std::string show(const Value& value, const Style& style = {}) const;

  bool has_variables() const { return module_ != nullptr && module_->dwarf().has_variables(); }
  const wire::Thread& thread() const { return thread_; }
  u32 calls() const { return frame_ ? frame_->calls : 0; }

 private:
  // Those of the frame, innermost first.
  std::vector<const Scope*> scopes() const;
  Value value_of(const Scope::Variable& variable) const;
  std::vector<Named> variables(bool parameters) const;
  bool is_in_kernel() const;
  std::optional<Value> find_special(const std::string& name) const;
  std::optional<Value> find_in_history(const std::string& name) const;
  std::optional<Value> find_declared(const std::string& name) const;

  Program& program_;
  const std::vector<Value>& history_;
  Inferior* inferior_ = nullptr;
  const wire::Launch* launch_ = nullptr;
  Module* module_ = nullptr;
  std::optional<Frame> frame_;
  wire::Thread thread_;
};

}  // namespace wg::debugger
