#include "in_program/api/program_code.h"

#include "in_program/api/refused_libraries.h"
#include "in_program/api/simulator.h"

namespace wg::api {

CodeUnit::CodeUnit(const void* data, std::string origin) : origin_(std::move(origin)) {
  try {
    images_ = driver::images_at(data);
    is_bare_ptx_ = images_->size() == 1 && images_->front().kind == binary::ImageKind::kPtx &&
                   images_->front().stored.data() == data;
    for (binary::Image& image : *images_) image.stored = as_bytes(copies_.emplace_back(as_text(image.stored)));
  } catch (const driver::Error& error) {
    failure_ = error;
  }
}

std::string CodeUnit::origin() const { return data_ == nullptr ? origin_ : file_holding(data_).string(); }

const std::vector<binary::Image>& CodeUnit::images() {
  if (!images_ && failure_) throw driver::Error(*failure_);
  if (!images_) images_ = driver::images_at(data_);
  return *images_;
}

void CodeUnit::show_to_instruments() {
  try {
    instruments().tell(&hooks::DriverWatcher::registered_code, images(), origin());
  } catch (const driver::Error&) {  // It comes back when the program uses the code.
  }
}

driver::Module& CodeUnit::module_in(driver::Context& context) {
  if (const auto loaded = modules_.find(&context); loaded != modules_.end()) return *loaded->second;
  require(home == nullptr || home == &context, cudaErrorInvalidResourceHandle);
  if (failure_) throw driver::Error(*failure_);
  const std::string from = origin();
  refuse_library(from);
  try {
    jit.driver = chosen_driver();
    std::string cubin = data_ != nullptr ? driver::relinked_cubin(data_, context.gpu(), from, jit) : "";
    if (cubin.empty()) cubin = driver::cubin_for(images(), context.gpu(), from, jit);
    const std::shared_ptr<driver::Module> module = driver::Module::load(context, std::move(cubin), managed_memory_);
    for (const auto& [pointer, name] : managed_)
      *pointer = pointer_to(module->variable(name).value_or(driver::Variable{}).address);
    return *(modules_[&context] = module);
  } catch (const driver::Error& error) {
    if (error.status() == cudaErrorInvalidPtx) failure_ = error;
    // The card hands bare PTX straight to its compiler, which refuses a later target.
    if (is_bare_ptx_ && error.status() == cudaErrorNoKernelImageForDevice)
      throw driver::Error(cudaErrorInvalidPtx, error.explanation());
    throw;
  }
}

const std::string* CodeUnit::managed_at(const void* address) const {
  const auto found = std::ranges::find_if(managed_, [&](const auto& entry) { return *entry.first == address; });
  return found == managed_.end() || address == nullptr ? nullptr : &found->second;
}

}  // namespace wg::api
