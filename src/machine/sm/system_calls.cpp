#include "machine/sm/system_calls.h"

#include <cstdio>
#include <deque>
#include <mutex>

#include "machine/sm/access.h"
#include "machine/sm/dispatch_view.h"
#include "machine/sm/math/formats.h"
#include "machine/sm/runtime_calls.h"
#include "support/diagnostic.h"
#include "support/text.h"

namespace wg::sm {
namespace {

// No code is ever loaded this low.
constexpr u64 kFirstAddress = 0x1000, kEndAddress = 0x100'0000, kSpacing = 16;
enum Call : u8 { kPrintf, kMalloc, kFree, kAssertFail, kSetConditional, kCalls };
constexpr std::array<std::string_view, kCalls> kNames{"vprintf", "malloc", "free", "__assertfail",
                                                      "cudaGraphSetConditional"};

struct MissingFunctions {
  std::mutex mutex;
  std::deque<std::string> names;
};

MissingFunctions& missing_functions() {
  static auto* const functions = new MissingFunctions;
  return *functions;
}

class Caller {
 public:
  Caller(const Group& group, size_t place) : group_(group), place_(place) {}

  u32& word(unsigned index) const { return group_.row(static_cast<Row>(kRegisterRow + index))[place_]; }
  u64 pair(unsigned index) const { return join(word(index), word(index + 1)); }
  void set_result(u64 value) const {
    word(4) = low_word(value);
    word(5) = high_word(value);
  }

  u64 read(u64 address, u32 bytes) const {
    const Location at = locate(group_, {Space::kGeneric, AccessKind::kLoad, bytes}, address, place_);
    return bytes == 1 ? *at.data : join(load<u32>(at.data), bytes == 8 ? load<u32>(at.data + at.word_step) : 0);
  }
  std::string string(u64 address, size_t limit = kMiB) const {
    if (address == 0) return "(null)";
    std::string result;
    while (result.size() < limit) {
      const u64 letter = read(address + result.size(), 1);
      if (letter == 0) break;
      result += static_cast<char>(letter);
    }
    return result;
  }

 private:
  const Group& group_;
  size_t place_;
};

// Formats with the host's printf, as the driver does. Only specifications that are rebuilt here reach it.
class Printer {
 public:
  Printer(const Caller& caller, u64 arguments) : caller_(caller), next_argument_(arguments) {}

  std::string print(std::string_view format) {
    std::string result;
    rest_ = format;
    while (!rest_.empty()) {
      const size_t percent = std::min(rest_.find('%'), rest_.size());
      result += take(percent);
      if (!rest_.empty()) result += conversion();
    }
    return result;
  }
  u32 arguments_used() const { return used_; }

 private:
  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  std::string_view take_any_of(std::string_view letters) { return take(rest_.find_first_not_of(letters)); }

  // Arguments are packed at their natural alignment.
  u64 argument(u32 bytes) {
    ++used_;
    next_argument_ = round_up(next_argument_, bytes) + bytes;
    return caller_.read(next_argument_ - bytes, bytes);
  }

  std::optional<i64> number() {
    constexpr i64 kLargest = 1 << 16;
    if (rest_.starts_with('*')) {
      take(1);
      return std::clamp<i64>(static_cast<i32>(argument(4)), -kLargest, kLargest);
    }
    const std::optional<u64> value = parse_unsigned(take_any_of("0123456789"));
    return value ? std::optional(static_cast<i64>(std::min<u64>(*value, kLargest))) : std::nullopt;
  }

  template <class T>
  static std::string formatted(const std::string& specification, T value) {
    std::string result(static_cast<size_t>(std::max(std::snprintf(nullptr, 0, specification.c_str(), value), 0)), '\0');
    std::ignore = std::snprintf(result.data(), result.size() + 1, specification.c_str(), value);
    return result;
  }

  std::string conversion() {
    const std::string_view whole = rest_;
    std::string specification(take(1));
    specification += take_any_of("-+ #0");
    if (const std::optional<i64> width = number()) specification += text("{}", *width);
    i64 precision = -1;
    if (rest_.starts_with('.')) {
      take(1);
      precision = number().value_or(0);
      if (precision >= 0) specification += text(".{}", precision);
    }
    const std::string_view size = take_any_of("hlzjt"), type = take(1);
    const auto is = [&](std::string_view letters) {
      return !type.empty() && letters.find(type) != std::string_view::npos;
    };

    if (is("%")) return "%";
    if (is("diouxX") && !size.empty() && size[0] != 'h')
      return formatted(text("{}ll{}", specification, type), argument(8));
    if (is("diouxX"))
      return formatted(text("{}{}{}", specification, size.substr(0, size == "hh" ? 2 : 1), type),
                       low_word(argument(4)));
    if (is("c")) return formatted(specification + "c", low_word(argument(4)));
    if (is("eEfFgGaA")) return formatted(text("{}{}", specification, type), as_double(argument(8)));
    if (is("p")) return formatted(specification + "p", pointer_to(argument(8)));
    if (is("s")) {
      return formatted(specification + "s",
                       caller_.string(argument(8), precision < 0 ? kMiB : static_cast<size_t>(precision)).c_str());
    }
    return std::string(whole.substr(0, whole.size() - rest_.size()));
  }

  const Caller& caller_;
  std::string_view rest_;
  u64 next_argument_;
  u32 used_ = 0;
};

// Unlike the host's, the device's printf returns how many arguments it read.
void print(const Group& group, const Caller& caller, size_t place) {
  if (caller.pair(4) == 0) return caller.set_result(0xffff'ffff);
  Printer printer(caller, caller.pair(6));
  const std::string message = printer.print(caller.string(caller.pair(4)));
  for (const auto& watcher : group.block.cluster.watchers)
    watcher->printing(DispatchView(*group.current, group), low_word(place), message);
  group.launch.services->print(message);
  caller.set_result(printer.arguments_used());
}

u64 take_from_heap(const Group& group, u64 bytes) {
  const u64 address = group.launch.services->allocate(bytes);
  if (address == 0) return 0;
  for (const auto& watcher : group.block.cluster.watchers) watcher->allocated(address, bytes);
  if (group.launch.follower != nullptr) group.launch.follower->allocated(address, bytes);
  return address;
}

void return_to_heap(const Group& group, u64 address, size_t place) {
  for (const auto& watcher : group.block.cluster.watchers) watcher->freed(address);
  if (address == 0 || group.launch.services->free(address)) return;
  throw Fault(Fault::Kind::kIllegalAddress, text("it frees {:#x}, which malloc did not return", address), place);
}

class CallerOfRuntime final : public RuntimeCaller {
 public:
  CallerOfRuntime(const Group& group, size_t place) : group_(group), place_(place), caller_(group, place) {}

  Dim3 block() const override { return group_.block.index; }
  u32 thread() const override { return low_word(place_); }
  Space space_of(u64 address) const override { return sm::space_of(group_, address); }

  void read(u64 address, std::span<u32> words) const override {
    for (size_t i = 0; i < words.size(); ++i) words[i] = low_word(caller_.read(address + 4 * i, 4));
  }
  void write(u64 address, std::span<const u32> words) const override {
    for (size_t i = 0; i < words.size(); ++i)
      store(locate(group_, {Space::kGeneric, AccessKind::kStore, 4}, address + 4 * i, place_).data, words[i]);
  }

  u64 allocate(u64 bytes) const override { return take_from_heap(group_, bytes); }
  void free(u64 address) const override { return_to_heap(group_, address, place_); }

  void yield() const override {
    group_.block.resting |= 1U << place_ / kLanes;
    group_.block.cluster.note_other_wait();
  }

 private:
  // An argument takes the first free registers from R4 to R15 that hold all of it, and otherwise goes on the stack.
  void take(std::span<u32> words, size_t alignment) override {
    constexpr unsigned kFirst = 4, kEnd = 16, kStackPointer = 1;
    for (size_t first = kFirst; first + words.size() <= kEnd; first += alignment) {
      const u64 wanted = low_mask(low_word(words.size())) << first;
      if ((taken_ & wanted) != 0) continue;
      taken_ |= wanted;
      for (size_t i = 0; i < words.size(); ++i) words[i] = caller_.word(low_word(first + i));
      return;
    }
    stacked_ = round_up(stacked_, 4 * alignment);
    read(group_.launch.memory->local_window() + caller_.word(kStackPointer) + stacked_, words);
    stacked_ += words.size_bytes();
  }

  const Group& group_;
  size_t place_;
  Caller caller_;
  u64 taken_ = 0, stacked_ = 0;
};

void report_assertion(const Group& group, const Caller& caller, size_t place) {
  const Dim3 block = group.block.index, thread = group.launch.info.block.position(place);
  group.launch.services->report_assertion(
      text("{}:{}: {}: block: [{},{},{}], thread: [{},{},{}] Assertion `{}` failed.\n", caller.string(caller.pair(6)),
           caller.word(8), caller.string(caller.pair(10)), block.x, block.y, block.z, thread.x, thread.y, thread.z,
           caller.string(caller.pair(4))));
}

std::string_view name_of_missing(u64 index, size_t place) {
  MissingFunctions& missing = missing_functions();
  const std::scoped_lock lock(missing.mutex);
  if (index >= missing.names.size())
    throw Fault(Fault::Kind::kInvalidPc, "it calls an address that holds no code", place);
  return missing.names[index];
}

u64 call_runtime(const Group& group, std::string_view function, size_t place) {
  auto* runtime = dynamic_cast<RuntimeServices*>(group.launch.services);
  if (runtime == nullptr)
    throw Fault(Fault::Kind::kNotModelled, text("it calls {}, which only a real driver supplies", function));
  CallerOfRuntime caller(group, place);
  if (const std::optional<u64> result = runtime->call(function, caller)) return *result;
  throw not_modelled(text("{} in a kernel", function));
}

}  // namespace

u64 system_call_address(std::string_view name) {
  const auto* known = std::ranges::find(kNames, name);
  if (known != kNames.end()) return kFirstAddress + kSpacing * static_cast<u64>(known - kNames.begin());
  MissingFunctions& missing = missing_functions();
  const std::scoped_lock lock(missing.mutex);
  const auto index = static_cast<size_t>(std::ranges::find(missing.names, name) - missing.names.begin());
  if (index == missing.names.size()) missing.names.emplace_back(name);
  return kFirstAddress + kSpacing * (kCalls + index);
}

bool is_system_call(u64 address) {
  return address >= kFirstAddress && address < kEndAddress && address % kSpacing == 0;
}

u64 make_system_call(const Group& group, u64 address, size_t place) {
  const Caller caller(group, place);
  group.block.cluster.note_outside();
  switch (const u64 call = (address - kFirstAddress) / kSpacing) {
    case kPrintf: print(group, caller, place); break;
    case kMalloc: caller.set_result(take_from_heap(group, caller.pair(4))); break;
    case kFree: return_to_heap(group, caller.pair(4), place); break;
    case kAssertFail:
      // Each thread that fails together reports, as on the card.
      group.for_each_lane(
          [&](unsigned /*warp*/, size_t failed) { report_assertion(group, Caller(group, failed), failed); });
      throw Fault(Fault::Kind::kAssertion, text("the assertion `{}` fails", caller.string(caller.pair(4))), place);
    case kSetConditional:  // A handle is the address of its value.
      store(locate(group, {Space::kGlobal, AccessKind::kStore, 4}, caller.pair(4), place).data, caller.word(6));
      break;
    default: caller.set_result(call_runtime(group, name_of_missing(call - kCalls, place), place));
  }
  return caller.pair(20);
}

}  // namespace wg::sm
