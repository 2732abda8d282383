#include "in_program/api/curand/sequence.h"

#include <dlfcn.h>

#include "in_program/api/loaded_files.h"
#include "records/spool.h"

namespace wg::api::curand {
namespace {

// The arguments have been checked by then, so the real library has no reason to refuse.
void insist(curandStatus_t status) {
  if (status == CURAND_STATUS_SUCCESS) return;
  records::stop_process({"the stand-in for cuRAND failed",
                         text("cuRAND's host generator gave the status {}", static_cast<int>(status)),
                         "check the host's limits on memory, or report this as a bug"});
}

}  // namespace

// The library is never closed, as a stream may need it after the program has let go of it.
void* real_function(const char* symbol) {
  static void* const library = [] {
    const std::optional<Path> path = loaded_file_with("/libcurand");
    return path ? dlopen(path->c_str(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  }();
  if (void* function = library != nullptr ? dlsym(library, symbol) : nullptr) return function;
  throw Stop({"the stand-in for cuRAND cannot find its host generators",
              text("the process has loaded no libcurand with {}", symbol),
              "link the program with NVIDIA's libcurand.so"});
}

Sequence::Sequence(curandRngType_t type) : destroy_(WG_REAL_CURAND(curandDestroyGenerator)) {
  insist(WG_REAL_CURAND(curandCreateGeneratorHost)(&host_, type));
}

Sequence::~Sequence() { destroy_(host_); }

u64 Sequence::add(Step step) {
  const std::scoped_lock lock(waiting_mutex_);
  waiting_.push_back(std::move(step));
  return added_++;
}

void Sequence::deliver(u64 number, const Step& step, u8* to, std::vector<u8>* kept) {
  const std::scoped_lock lock(drawing_mutex_);
  if (number >= taken_)
    take_until(number, to);
  else if (const auto overtaken = early_.extract(number))
    std::ranges::copy(overtaken.mapped(), to);
  else if (kept != nullptr)
    std::ranges::copy(*kept, to);
  else
    insist(step.take(host_, to));
  if (kept != nullptr && kept->empty()) kept->assign(to, to + step.bytes);
}

void Sequence::take_until(u64 number, u8* to) {
  for (; taken_ <= number; ++taken_) {
    std::unique_lock briefly(waiting_mutex_);
    const Step step = std::move(waiting_.front());
    waiting_.pop_front();
    briefly.unlock();
    const bool is_overtaken = taken_ != number && step.bytes != 0;
    insist(step.take(host_, is_overtaken ? early_.try_emplace(taken_, step.bytes).first->second.data() : to));
  }
}

}  // namespace wg::api::curand
