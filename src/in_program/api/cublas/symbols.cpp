#include "in_program/api/cublas/symbols.h"

namespace wg::api::cublas {
namespace {

thread_local const Symbol* current_symbol = nullptr;

struct Refusal : driver::Error {
  Refusal(cublasStatus_t with, std::optional<Diagnostic> explanation)
      : Error(with == CUBLAS_STATUS_INVALID_VALUE ? cudaErrorInvalidValue : cudaErrorNotSupported,
              std::move(explanation)),
        code(with) {}

  cublasStatus_t code;
};

struct Attempt {
  void (*body)(const void*);
  const void* arguments;
  mutable cublasStatus_t status = CUBLAS_STATUS_NOT_INITIALIZED;  // If this thread may not call CUDA at all.
};

cublasStatus_t status_for(driver::Status error) {
  switch (error) {
    case cudaErrorInvalidValue: return CUBLAS_STATUS_INVALID_VALUE;
    case cudaErrorMemoryAllocation: return CUBLAS_STATUS_ALLOC_FAILED;
    case cudaErrorNoDevice:
    case cudaErrorInvalidDevice: return CUBLAS_STATUS_NOT_INITIALIZED;
    case cudaErrorStreamCaptureUnsupported: return CUBLAS_STATUS_INTERNAL_ERROR;
    default: return CUBLAS_STATUS_EXECUTION_FAILED;
  }
}

// cuBLAS has a runtime of its own, so its errors never become the program's last error.
void attempt(const void* what) {
  const Attempt& call = *static_cast<const Attempt*>(what);
  try {
    call.body(call.arguments);
    call.status = CUBLAS_STATUS_SUCCESS;
  } catch (const Refusal& refusal) {
    Call::handle_exception();
    call.status = refusal.code;
  } catch (...) {
    call.status = status_for(Call::handle_exception());
  }
}

}  // namespace

Symbol::Symbol(std::string_view symbol, void* address, Flavour flavour) noexcept
    : Flavour(flavour),
      name(symbol.substr(0, std::min(symbol.find("_v2"), symbol.find("_internal")))),
      entry_point(address) {
  const Registrar registrar(symbol, address);
}

const Symbol& called() { return *current_symbol; }

void refuse(cublasStatus_t status, const std::string& cause) {
  if (cause.empty()) throw Refusal(status, std::nullopt);
  const bool is_unsupported = status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH;
  throw Refusal(status, Diagnostic{text("{} refuses its arguments", called().name), cause,
                                   is_unsupported ? "choose a form that cuBLAS's manual lists for this GPU"
                                                  : "correct the call; cuBLAS stores a matrix a column after another"});
}

cublasStatus_t make_call(const Symbol& symbol, void (*body)(const void*), const void* arguments) noexcept {
  current_symbol = &symbol;
  const Attempt call{body, arguments};
  Call::make(Api::kRuntime, false, nullptr, attempt, &call, symbol.entry_point);
  return call.status;
}

}  // namespace wg::api::cublas
