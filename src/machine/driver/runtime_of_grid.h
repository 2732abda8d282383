// The public entry points of the device runtime, for the threads of one grid. Each takes its arguments in the order of
// cuda_device_runtime_api.h, and throws Error for the code that it returns.
#pragma once

#include "machine/driver/commands.h"
#include "machine/driver/device_runtime.h"

namespace wg::driver {

class RuntimeOfGrid final : public device::GridRuntime {
 public:
  RuntimeOfGrid(Module& module, device::Parent& grid, u64 most_pending);

  std::optional<u64> call(std::string_view function, sm::RuntimeCaller& caller) override;

 private:
  // A block's index, and a thread of it or kWholeBlock.
  using ThreadKey = std::array<u32, 4>;
  static constexpr u32 kWholeBlock = ~0U;

  // What work in a stream must wait for, and what an event has recorded: children, by number.
  using Predecessors = std::vector<u64>;
  struct Queue {
    u64 id = 0;
    Predecessors after;
  };

  struct Configuration {
    u64 function = 0;
    Dim3 grid, block;
    u32 shared_bytes = 0;
  };
  struct Arguments {
    Arena::Lease buffer;
    Configuration configuration;
  };

  struct EntryPoint;
  static const EntryPoint* find_entry_point(std::string_view name);
  u64 answer(const EntryPoint& entry, std::string_view name);

  template <class T>
  T next() const {
    return caller_->next<T>();
  }
  template <class T>
  void give(u64 address, const T& value) const {
    give_words(address, std::bit_cast<std::array<u32, sizeof(T) / sizeof(u32)>>(value));
  }
  void give_words(u64 address, std::span<const u32> words) const;
  void tell(const std::function<void(hooks::ParentWatcher&)>& event) const;
  ThreadKey this_thread() const;

  // In runtime_of_grid.cpp.
  u64 get_last_error();
  u64 peek_at_last_error();
  u64 allocate();
  u64 free();

  // In runtime_launches.cpp.
  u64 get_parameter_buffer();
  u64 get_configured_buffer();
  u64 launch();
  u64 launch_configured();
  u64 create_stream();
  u64 destroy_stream();
  u64 wait_for_event();
  u64 create_event();
  u64 record_event();
  u64 destroy_event();
  Configuration next_shape(u64 function) const;
  u64 lend_arguments(u64 bytes, const Configuration& configuration);
  std::shared_ptr<Kernel> kernel_at(u64 function) const;
  void queue_grid(const Configuration& configuration, u64 buffer, u64 stream);
  void queue(hooks::Operation operation, const hooks::LaunchFacts* facts, device::ChildWork work, u64 stream);
  std::shared_ptr<void> take_slot();
  u64 new_handle(u64 index) const { return join(low_word(index), serial_); }
  Queue& stream_at(u64 handle);
  Predecessors& event_at(u64 handle);

  // In runtime_copies.cpp.
  u64 copy();
  u64 copy_2d();
  u64 copy_3d();
  u64 fill();
  u64 fill_2d();
  u64 fill_3d();
  void require_reachable(const Region& region, const Extent& extent) const;
  u64 queue_copy(const Copy& work, u32 kind, u64 stream);
  u64 queue_fill(const Fill& work, u64 stream);

  // In runtime_queries.cpp.
  u64 get_device();
  u64 get_device_count();
  u64 get_version();
  u64 get_attribute();
  u64 get_limit();
  u64 get_cache_config();
  u64 get_shared_config();
  u64 get_function_attributes();
  u64 get_occupancy();
  u64 get_error_name();
  u64 get_error_text();

  Module& module_;
  Context& context_;
  RuntimeState& state_;
  device::Parent& grid_;
  u64 most_pending_;
  u32 serial_;  // The high word of its handles.

  // Of the call that is being answered.
  sm::RuntimeCaller* caller_ = nullptr;
  bool has_per_thread_stream_ = false;

  std::map<ThreadKey, Status> errors_;
  std::unordered_map<u64, Arguments> arguments_;  // By address.
  std::optional<ThreadKey> last_launcher_;

  u64 streams_made_ = 0, queues_ = 0, events_made_ = 0;
  std::unordered_map<u64, Queue> named_streams_;
  std::map<ThreadKey, Queue> default_streams_;
  std::unordered_map<u64, Predecessors> events_;
};

}  // namespace wg::driver
