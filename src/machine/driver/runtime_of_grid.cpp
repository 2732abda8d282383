#include "machine/driver/runtime_of_grid.h"

#include "machine/driver/context.h"

namespace wg::driver {

struct RuntimeOfGrid::EntryPoint {
  // What a failure does besides returning its code.
  enum class Failure : u8 { kNothing, kSetsError, kRefusesWork };

  u64 (RuntimeOfGrid::*body)();
  Failure failure = Failure::kSetsError;
};

// The card leaves the last error alone after a question about a limit or about occupancy.
const RuntimeOfGrid::EntryPoint* RuntimeOfGrid::find_entry_point(std::string_view name) {
  using enum EntryPoint::Failure;
  using Self = RuntimeOfGrid;
  static const auto& all = *new std::unordered_map<std::string_view, EntryPoint>{
      {"GetLastError", {&Self::get_last_error}},
      {"PeekAtLastError", {&Self::peek_at_last_error}},
      {"Malloc", {&Self::allocate}},
      {"Free", {&Self::free}},
      {"GetParameterBuffer", {&Self::get_parameter_buffer}},
      {"GetParameterBufferV2", {&Self::get_configured_buffer}},
      {"LaunchDevice", {&Self::launch, kRefusesWork}},
      {"LaunchDeviceV2", {&Self::launch_configured, kRefusesWork}},
      {"StreamCreateWithFlags", {&Self::create_stream}},
      {"StreamDestroy", {&Self::destroy_stream}},
      {"StreamWaitEvent", {&Self::wait_for_event}},
      {"EventCreateWithFlags", {&Self::create_event}},
      {"EventRecord", {&Self::record_event}},
      {"EventRecordWithFlags", {&Self::record_event}},
      {"EventDestroy", {&Self::destroy_event}},
      {"MemcpyAsync", {&Self::copy, kRefusesWork}},
      {"Memcpy2DAsync", {&Self::copy_2d, kRefusesWork}},
      {"Memcpy3DAsync", {&Self::copy_3d, kRefusesWork}},
      {"MemsetAsync", {&Self::fill, kRefusesWork}},
      {"Memset2DAsync", {&Self::fill_2d, kRefusesWork}},
      {"Memset3DAsync", {&Self::fill_3d, kRefusesWork}},
      {"GetDevice", {&Self::get_device}},
      {"GetDeviceCount", {&Self::get_device_count}},
      {"RuntimeGetVersion", {&Self::get_version}},
      {"DeviceGetAttribute", {&Self::get_attribute}},
      {"DeviceGetLimit", {&Self::get_limit, kNothing}},
      {"DeviceGetCacheConfig", {&Self::get_cache_config}},
      {"DeviceGetSharedMemConfig", {&Self::get_shared_config}},
      {"FuncGetAttributes", {&Self::get_function_attributes}},
      {"OccupancyMaxActiveBlocksPerMultiprocessor", {&Self::get_occupancy, kNothing}},
      {"OccupancyMaxActiveBlocksPerMultiprocessorWithFlags", {&Self::get_occupancy, kNothing}},
      {"GetErrorName", {&Self::get_error_name}},
      {"GetErrorString", {&Self::get_error_text}},
  };
  const auto found = all.find(name);
  return found == all.end() ? nullptr : &found->second;
}

RuntimeOfGrid::RuntimeOfGrid(Module& module, device::Parent& grid, u64 most_pending)
    : module_(module),
      context_(module.context()),
      state_(*context_.runtime_state),
      grid_(grid),
      most_pending_(most_pending),
      serial_(++state_.grids) {}

// The header gives each function a prefix for CDP2, and a suffix under --default-stream per-thread.
std::optional<u64> RuntimeOfGrid::call(std::string_view function, sm::RuntimeCaller& caller) {
  constexpr std::string_view kSecondVersion = "__cudaCDP2", kFirstVersion = "cuda", kPerThread = "_ptsz";
  const std::string_view prefix = function.starts_with(kSecondVersion) ? kSecondVersion : kFirstVersion;
  if (!function.starts_with(prefix)) return std::nullopt;
  function.remove_prefix(prefix.size());
  has_per_thread_stream_ = function.ends_with(kPerThread);
  if (has_per_thread_stream_) function.remove_suffix(kPerThread.size());
  const EntryPoint* entry = find_entry_point(function);
  if (entry == nullptr) return std::nullopt;

  caller_ = &caller;
  const u64 result = answer(*entry, function);
  tell([&](hooks::ParentWatcher& watcher) { watcher.answered(caller.thread()); });
  return result;
}

u64 RuntimeOfGrid::answer(const EntryPoint& entry, std::string_view name) {
  try {
    return (this->*entry.body)();
  } catch (const Error& error) {
    if (entry.failure != EntryPoint::Failure::kNothing) errors_[this_thread()] = error.status();
    if (entry.failure == EntryPoint::Failure::kRefusesWork) state_.record_refusal(name, error);
    return error.status();
  }
}

void RuntimeOfGrid::tell(const std::function<void(hooks::ParentWatcher&)>& event) const {
  for (const auto& watcher : grid_.watchers().of_launch) {
    if (hooks::ParentWatcher* parent = watcher->as_parent()) event(*parent);
  }
}

RuntimeOfGrid::ThreadKey RuntimeOfGrid::this_thread() const {
  const Dim3 block = caller_->block();
  return {block.x, block.y, block.z, caller_->thread()};
}

void RuntimeOfGrid::give_words(u64 address, std::span<const u32> words) const {
  require(address != 0);
  caller_->write(address, words);
  const hooks::Reach reach{caller_->space_of(address), hooks::AccessKind::kStore, caller_->thread(), address,
                           low_word(words.size_bytes())};
  tell([&](hooks::ParentWatcher& watcher) { watcher.stored(reach); });
}

u64 RuntimeOfGrid::get_last_error() {
  const auto entry = errors_.extract(this_thread());
  return entry.empty() ? cudaSuccess : entry.mapped();
}

u64 RuntimeOfGrid::peek_at_last_error() {
  const auto entry = errors_.find(this_thread());
  return entry == errors_.end() ? cudaSuccess : entry->second;
}

u64 RuntimeOfGrid::allocate() {
  const u64 result = next<u64>(), bytes = next<u64>();
  require(result != 0 && bytes != 0);
  const u64 address = caller_->allocate(bytes);
  require(address != 0, cudaErrorMemoryAllocation);
  give(result, address);
  return cudaSuccess;
}

u64 RuntimeOfGrid::free() {
  caller_->free(next<u64>());
  return cudaSuccess;
}

}  // namespace wg::driver
