// Dynamic parallelism, between the device, which runs a family of grids, and the driver, which answers their calls.
#pragma once

#include <functional>

#include "machine/device/copy_engine.h"
#include "machine/device/qmd.h"
#include "machine/hooks/parent_watcher.h"
#include "machine/sm/runtime_calls.h"

namespace wg::device {

// A grid or some transfers.
struct ChildWork {
  // Writes the grid's constants, as it starts. They last as long as this function does.
  std::function<Qmd()> describe;
  std::vector<Transfer> transfers;
  // Its place among the pending launches. It is dropped when its watchers are told that it has ended.
  std::shared_ptr<void> slot;
};

// A running grid, as its runtime sees it.
class Parent {
 public:
  // Numbers the child, and returns that number. A transfer has no `facts`. Throws Stop if a watcher cannot follow.
  virtual u64 add(hooks::Child child, const hooks::LaunchFacts* facts, ChildWork work) = 0;
  virtual const Watchers& watchers() const = 0;

 protected:
  ~Parent() = default;
};

// Holds what belongs to one grid: its streams, its events and its threads' errors. Its calls never overlap.
class GridRuntime {
 public:
  virtual ~GridRuntime() = default;

  // As sm::RuntimeServices::call.
  virtual std::optional<u64> call(std::string_view function, sm::RuntimeCaller& caller) = 0;
};

// Travels with a launch of the host's. The device's threads call it, without the driver's lock.
class DeviceRuntime {
 public:
  virtual ~DeviceRuntime() = default;

  virtual std::unique_ptr<GridRuntime> serve(Parent& grid) = 0;
};

}  // namespace wg::device
