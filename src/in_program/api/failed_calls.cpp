#include "in_program/api/failed_calls.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

#include "records/spool.h"

namespace wg::api {
namespace {

using Kind = records::Record::Kind;

constexpr size_t kMostRefusals = 1000;

// A call that may not enter the driver is refused without the driver's lock, so this has its own.
struct Recorded {
  std::mutex mutex;
  std::set<std::string> explanations;
  std::set<std::string> told_refusals;
  std::set<std::tuple<driver::Status, std::string, records::RawStack>> refusals;
};

Recorded& recorded() {
  static auto* const instance = new Recorded;
  return *instance;
}

bool mentions(std::string_view words, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return words.find(part) != std::string_view::npos; });
}

// Whether it launches, copies or fills, at once or as a graph's node. To change a node is left out: programs try that,
// and build the graph anew if it fails.
bool submits_work(std::string_view call) {
  if (call.find("Graph") == std::string_view::npos) return mentions(call, {"Launch", "Memcpy", "Memset"});
  return mentions(call, {"GraphLaunch", "AddKernelNode", "AddMemcpyNode", "AddMemsetNode", "GraphAddNode"});
}

// Such a code comes from earlier work, whose fault has its own record.
bool is_sticky(driver::Status code) {
  return code == cudaErrorIllegalAddress || code == cudaErrorAssert ||
         (code >= cudaErrorHardwareStackError && code <= cudaErrorLaunchFailure);
}

// Libraries try cuBLAS's forms and cuBLASLt's algorithms until one is supported. Only a wrong argument is a mistake.
bool refuses_work(std::string_view call, driver::Status code) {
  if (call.starts_with("cusolver"))
    return code == cudaErrorInvalidValue && !mentions(call, {"Get", "Set", "Create", "Destroy", "bufferSize"});
  if (call.starts_with("cufft") || call.starts_with("curand"))
    return code == cudaErrorInvalidValue && mentions(call, {"Exec", "Memcpy", "curandGenerate"});
  if (call.starts_with("cusparse"))
    return !mentions(call, {"Get", "Set", "Create", "Destroy", "Descr", "bufferSize"}) && code == cudaErrorInvalidValue;
  if (!call.starts_with("cublas")) return submits_work(call) && !is_sticky(code) && code != cudaErrorInsufficientDriver;
  const bool is_copy = mentions(call, {"etMatrix", "etVector"});
  const bool is_routine = !mentions(call, {"cublasLt", "cublasGet", "cublasSet", "Create", "Destroy", "Logger"});
  return (is_copy || is_routine) && code == cudaErrorInvalidValue;
}

bool means_no_image(driver::Status code) {
  return code == cudaErrorNoKernelImageForDevice || code == cudaErrorInvalidKernelImage ||
         code == cudaErrorInvalidPtx || code == cudaErrorUnsupportedPtxVersion ||
         code == cudaErrorJitCompilationDisabled;
}

// Inductor's autotuner launches candidates that may not fit the GPU, and takes a refusal as the slowest time.
bool is_on_purpose(const std::vector<records::HostFrame>& stack) {
  return std::ranges::any_of(stack, [](const records::HostFrame& frame) {
    return mentions(frame.file, {"/torch/_inductor/"}) && frame.function.starts_with("bench");
  });
}

template <class Function>
Function* own_entry_point(std::string_view symbol) {
  return reinterpret_cast<Function*>(find_entry_point(symbol));
}

std::string status_name(Api api, std::string_view call, driver::Status code) {
  if (call.starts_with("cublas")) return "CUBLAS_STATUS_INVALID_VALUE";
  if (call.starts_with("cusolver")) return "CUSOLVER_STATUS_INVALID_VALUE";
  if (call.starts_with("cufft")) return "CUFFT_INVALID_VALUE";
  if (call.starts_with("curand")) return "CURAND_STATUS_OUT_OF_RANGE";
  const char* name = nullptr;
  if (api == Api::kDriver) own_entry_point<CUresult(int, const char**)>("cuGetErrorName")(code, &name);
  return name != nullptr ? name : own_entry_point<const char*(int)>("cudaGetErrorName")(code);
}

// The suffixes are the headers', and not the program's.
std::string spelling_of(std::string_view call) {
  if (call.starts_with("__")) call.remove_prefix(2);
  return std::string(call.substr(0, call.find('_')));
}

// A program that retries in a loop gets each explanation once.
void explain_failure(Kind kind, const Diagnostic& diagnostic) {
  const bool is_new =
      recorded()
          .explanations.insert(text("{} {} {}", static_cast<int>(kind), diagnostic.what, diagnostic.cause))
          .second;
  if (is_new) records::append(kind, diagnostic);
}

// No value, or a negative one, is how a program is kept to the CPU on purpose. Any other names a GPU of some other
// machine.
void explain_hidden_gpus() {
  const std::string setting = environment("CUDA_VISIBLE_DEVICES").value_or("");
  const bool is_meant = trim(setting).empty() || setting.starts_with('-');
  explain_failure(
      is_meant ? Kind::kNotice : Kind::kNoGpu,
      {"CUDA_VISIBLE_DEVICES hides every simulated GPU", text("it is '{}', so CUDA finds no device", setting),
       is_meant ? "unset it, unless this process is meant to do without a GPU"
                : "unset it, or simulate the GPU that it names with --devices"});
}

// Each place that is refused is recorded, and each reason is told once.
void record_refusal(Api api, std::string_view call, driver::Status code, const std::optional<Diagnostic>& explanation) {
  auto& refusals = recorded().refusals;
  if (refusals.size() > kMostRefusals) return;
  const std::string what = explanation ? explanation->what : "";
  const records::RawStack stack = records::this_stack();
  const auto [entry, is_new] = refusals.emplace(code, what, stack);
  if (!is_new) return;
  records::Record record{.kind = Kind::kRefusal,
                         .call = spelling_of(call),
                         .error = status_name(api, call, code),
                         .stack = records::frames_of(stack)};
  record.diagnostic = explanation.value_or(
      Diagnostic{text("{} was refused", record.call), text("it returned {}, and did none of its work", record.error),
                 "check the call's pointers, sizes and stream, and read the code that it returns"});
  if (refusals.size() > kMostRefusals) {
    // With no stack, no suppression covers it.
    record.stack.clear();
    record.diagnostic = {text("calls were refused at more than {} places", kMostRefusals), "the rest are not recorded",
                         "correct these first"};
  } else if (is_on_purpose(record.stack)) {
    refusals.erase(entry);
    return;
  }
  const bool is_news = recorded().told_refusals.insert(what).second;
  record.is_quiet = !explanation || !is_news;
  records::append(std::move(record));
}

}  // namespace

void record_failure(Api api, std::string_view call, driver::Status code, const std::optional<Diagnostic>& explanation) {
  const bool is_refusal = refuses_work(call, code);
  if (!is_refusal && !explanation && code != cudaErrorNoDevice) return;
  const std::scoped_lock lock(recorded().mutex);
  if (is_refusal) record_refusal(api, call, code, explanation);
  if (code == cudaErrorNoDevice) explain_hidden_gpus();
  if (!explanation) return;
  if (code == cudaErrorInsufficientDriver) {
    explain_failure(Kind::kNoGpu, *explanation);
  } else if (means_no_image(code)) {
    explain_failure(is_refusal ? Kind::kNoGpu : Kind::kNoImage, *explanation);
  } else if (!is_refusal) {
    explain_failure(Kind::kNotice, *explanation);
  }
}

void forget_failures() {
  const std::scoped_lock lock(recorded().mutex);
  recorded().refusals.clear();
  recorded().told_refusals.clear();
  recorded().explanations.clear();
}

}  // namespace wg::api
