#include "in_program/api/libraries/entry.h"

#include <unordered_map>

#include "in_program/api/entry_names.h"

namespace wg::api::libraries {
namespace {

const Symbol* latest_symbol = nullptr;

thread_local const Symbol* current_symbol = nullptr;
thread_local const Dialect* current_dialect = nullptr;

struct Refusal : driver::Error {
  Refusal(int with, std::optional<Diagnostic> explanation)
      : Error(with == dialect().invalid_value ? cudaErrorInvalidValue : cudaErrorNotSupported, std::move(explanation)),
        code(with) {}

  int code;
};

struct EarlyAnswer : std::exception {
  explicit EarlyAnswer(int with) : code(with) {}

  int code;
};

struct CallAttempt {
  void (*body)(const void*);
  const void* arguments;
  mutable int status;
};

int status_for(driver::Status error) {
  switch (error) {
    case cudaErrorInvalidValue: return dialect().invalid_value;
    case cudaErrorMemoryAllocation: return dialect().out_of_memory;
    case cudaErrorNoDevice:
    case cudaErrorInvalidDevice: return dialect().not_initialised;
    case cudaErrorStreamCaptureUnsupported: return dialect().not_while_capturing;
    default: return dialect().failed;
  }
}

// A library has a runtime of its own, so its errors never become the program's last error.
void attempt(const void* what) {
  const CallAttempt& call = *static_cast<const CallAttempt*>(what);
  try {
    call.body(call.arguments);
    call.status = 0;
  } catch (const EarlyAnswer& given) {
    call.status = given.code;
  } catch (const Refusal& refusal) {
    Call::handle_exception();
    call.status = refusal.code;
  } catch (...) {
    call.status = status_for(Call::handle_exception());
  }
}

const std::unordered_map<std::string_view, void*>& entry_points() {
  static const auto* const table = [] {
    auto* const all = new std::unordered_map<std::string_view, void*>;
    for (const Symbol* each = latest_symbol; each != nullptr; each = each->next)
      (*all)[each->symbol] = each->entry_point;
    return all;
  }();
  return *table;
}

}  // namespace

Symbol::Symbol(const char* exported, void* address, Flavour flavour) noexcept
    : Flavour(flavour), symbol(exported), entry_point(address), next(latest_symbol) {
  latest_symbol = this;
}

std::string_view Symbol::name() const {
  const std::string_view whole = symbol;
  return whole.substr(0, std::min({whole.find("_v2"), whole.find("_internal"), whole.find('/')}));
}

void* find_entry_point(std::string_view symbol) {
  const std::string_view plain = symbol.substr(0, symbol.find('/'));
  for (const std::string_view spelling : {symbol, plain}) {
    const auto found = entry_points().find(spelling);
    if (found != entry_points().end()) return named(plain, found->second);
  }
  return nullptr;
}

const Symbol& called() { return *current_symbol; }
const Dialect& dialect() { return *current_dialect; }

void refuse(int status, const std::string& cause, std::string_view remedy) {
  if (cause.empty()) throw Refusal(status, std::nullopt);
  Diagnostic explanation{text("{} refuses its arguments", called().name()), cause, std::string(remedy)};
  if (remedy.empty()) {
    explanation.remedy = status == dialect().not_supported
                             ? text("choose a form that {}'s manual lists for this GPU", dialect().name)
                             : std::string(dialect().remedy_for_invalid);
  }
  throw Refusal(status, std::move(explanation));
}

void answer(int status) { throw EarlyAnswer(status); }

int make_call(const Symbol& symbol, const Dialect& library, void (*body)(const void*), const void* arguments) noexcept {
  current_symbol = &symbol;
  current_dialect = &library;
  const CallAttempt call{body, arguments, library.not_initialised};
  Call::make(Api::kRuntime, false, nullptr, attempt, &call, symbol.entry_point);
  return call.status;
}

}  // namespace wg::api::libraries
