#include "machine/driver/device_runtime.h"

#include "machine/driver/context.h"
#include "machine/driver/runtime_of_grid.h"
#include "records/spool.h"

namespace wg::driver {
namespace {

// Arguments stay only until their launch is queued, and a bank only while its grid runs.
constexpr u64 kArenaBytes = 16 * kMiB, kBufferAlignment = 64;

// Its launch keeps the module alive.
class ModuleRuntime final : public device::DeviceRuntime {
 public:
  explicit ModuleRuntime(Module& module)
      : module_(module), most_pending_(module.context().limits().get(cudaLimitDevRuntimePendingLaunchCount)) {}

  std::unique_ptr<device::GridRuntime> serve(device::Parent& grid) override {
    return std::make_unique<RuntimeOfGrid>(module_, grid, most_pending_);
  }

 private:
  Module& module_;
  u64 most_pending_;
};

}  // namespace

Arena::Arena(std::unique_ptr<Buffer> buffer) : buffer_(std::move(buffer)) {
  free_.release(buffer_->address(), buffer_->size());
}

Arena::Lease Arena::lend(u64 bytes) {
  if (bytes > buffer_->size()) return nullptr;
  const u64 size = round_up(std::max<u64>(bytes, 1), kBufferAlignment);
  std::unique_lock lock(mutex_);
  const std::optional<u64> address = free_.take(size, kBufferAlignment);
  lock.unlock();
  if (!address) return nullptr;
  const auto give_back = [this](const Part* given) {
    const std::unique_ptr<const Part> part(given);
    const std::scoped_lock held(mutex_);
    free_.release(part->address, part->bytes);
  };
  return {new Part{*address, size}, give_back};
}

RuntimeState::RuntimeState(Context& context)
    : facts(context.runtime_facts(context.ordinal())),
      arguments(context.memory().device_buffer(kArenaBytes)),
      banks(context.memory().host_buffer(kArenaBytes)) {}

u64 RuntimeState::address_of_text(std::string_view words) {
  const std::scoped_lock lock(mutex_);
  Arena::Lease& lease = texts_[std::string(words)];
  if (lease == nullptr) {
    lease = banks.lend(words.size() + 1);
    if (lease == nullptr) throw not_modelled("dynamic parallelism with so many grids running at once");
    *std::ranges::copy(words, banks.bytes_of(*lease).begin()).out = 0;
  }
  return lease->address;
}

void RuntimeState::record_refusal(std::string_view call, const Error& error) {
  records::Record record{.kind = records::Record::Kind::kRefusal,
                         .call = text("cuda{} in a kernel", call),
                         .error = facts.error_name(error.status())};
  record.diagnostic = error.explanation().value_or(
      Diagnostic{text("{} was refused", record.call), text("it returned {}, and did none of its work", record.error),
                 "check the call's pointers, sizes and stream, and read the code that it returns"});
  record.is_quiet = !error.explanation();
  const std::scoped_lock lock(mutex_);
  if (told_.insert(record.diagnostic.what).second) records::append(std::move(record));
}

void RuntimeState::record_notice(const Diagnostic& notice) {
  const std::scoped_lock lock(mutex_);
  if (told_.insert(notice.what).second) records::append(records::Record::Kind::kNotice, notice);
}

std::shared_ptr<device::DeviceRuntime> device_runtime_for(Module& module) {
  if (!module.has_device_runtime()) return nullptr;
  Context& context = module.context();
  if (context.runtime_state == nullptr) context.runtime_state = std::make_shared<RuntimeState>(context);
  return std::make_shared<ModuleRuntime>(module);
}

}  // namespace wg::driver
