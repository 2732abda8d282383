// Device code as the program names it, whichever API it came through and whichever context it runs in.
#pragma once

#include <map>

#include "in_program/api/instruments.h"
#include "machine/driver/error.h"
#include "machine/driver/library.h"
#include "machine/driver/module.h"

namespace wg::api {

// A registered fat binary, a library or a module. It is loaded into a context when first needed there.
class CodeUnit {
 public:
  // `data` stays where it is, and is not read until it is needed.
  explicit CodeUnit(const void* data) : data_(data) {}
  // Copies the images, which the program may then free. `origin` names them in errors, which come when they are used.
  CodeUnit(const void* data, std::string origin);

  const std::vector<binary::Image>& images();
  void show_to_instruments();
  driver::Module& module_in(driver::Context& context);
  void unload_from(const driver::Context& context) { modules_.erase(&context); }

  // A variable of the host that must hold the address of a managed variable once the module is loaded.
  void bind_managed(void** pointer, std::string name) { managed_.emplace_back(pointer, std::move(name)); }
  // The managed variable that one of those points at.
  const std::string* managed_at(const void* address) const;

  void* handle = nullptr;
  std::map<std::string, void*> kernel_handles;  // Those that the program has been given, by name.
  std::vector<const void*> symbols;             // The keys of its kernels and variables in the simulator's tables.
  driver::Jit jit{.instruments = &instruments()};
  const driver::Context* home = nullptr;  // The only context of a module. Libraries and registered code have none.

 private:
  std::string origin() const;

  const void* data_ = nullptr;
  std::string origin_;
  bool is_bare_ptx_ = false;
  std::deque<std::string> copies_;
  std::optional<std::vector<binary::Image>> images_;
  std::map<const driver::Context*, std::shared_ptr<driver::Module>> modules_;
  std::optional<driver::Error> failure_;  // Corrupt images are not read again, nor refused PTX compiled.
  driver::ManagedVariables managed_memory_;
  std::vector<std::pair<void**, std::string>> managed_;
};

// A kernel or variable of a unit.
struct CodeSymbol {
  std::shared_ptr<CodeUnit> unit;
  std::string name;
  bool was_asked_for = false;  // The card loads a kernel when it is asked for by name. Here it waits for a launch.
};

}  // namespace wg::api
