// Receives a program's NVTX ranges and marks, through the interface that NVTX's headers give to tools.
// The layouts and numbers are those of nvToolsExt.h and nvtxTypes.h, version 3.

#include <atomic>
#include <cwchar>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "in_program/api/host_time.h"
#include "in_program/api/simulator.h"
#include "machine/hooks/host_thread.h"
#include "support/text.h"

namespace wg::api {
namespace {

constexpr u32 kCallbacksTable = 1, kCoreModule = 1, kDomainModule = 5;
constexpr size_t kLongestText = 1024;

struct Callbacks {
  size_t size;
  int (*table_of)(u32 module, void**** slots, unsigned* count);
};

struct Attributes {
  enum MessageType : i32 { kAscii = 1, kWide = 2, kRegistered = 3 };

  u16 version, size;
  u32 category;
  i32 colour_type;
  u32 colour;
  i32 payload_type, reserved;
  u64 payload;
  i32 message_type;
  const void* message;
};

std::string text_of(const char* words) {
  return words == nullptr ? "" : std::string(words, strnlen(words, kLongestText));
}

// As UTF-8, whatever the program's locale.
std::string text_of(const wchar_t* words) {
  std::string result;
  for (; words != nullptr && *words != 0 && result.size() < kLongestText; ++words) {
    const u32 code = std::min<u32>(static_cast<u32>(*words), 0x10'ffff), more = code < 0x80       ? 0
                                                                                : code < 0x800    ? 1
                                                                                : code < 0x1'0000 ? 2
                                                                                                  : 3;
    result += static_cast<char>(more == 0 ? code : 0xff80 >> more | code >> (6 * more));
    for (u32 left = more; left-- > 0;) result += static_cast<char>(0x80 | (code >> (6 * left) & 0x3f));
  }
  return result;
}

// A handle, of a domain or of a registered string, points at its text.
std::string text_of(const Attributes* attributes) {
  if (attributes == nullptr || attributes->size < sizeof(Attributes)) return {};
  if (attributes->message_type == Attributes::kWide) return text_of(static_cast<const wchar_t*>(attributes->message));
  const bool is_text =
      attributes->message_type == Attributes::kAscii || attributes->message_type == Attributes::kRegistered;
  return is_text ? text_of(static_cast<const char*>(attributes->message)) : "";
}

struct Range {
  std::string name;
  u32 thread = 0;
  hooks::Nanoseconds start = 0;
};

class Ranges {
 public:
  const char* keep(std::string words) {
    const std::scoped_lock lock(mutex_);
    return kept_.insert(std::move(words)).first->c_str();
  }
  void mark(const char* domain, const std::string& name) const { close(opened(domain, name), true); }

  u64 start(const char* domain, const std::string& name) {
    const std::scoped_lock lock(mutex_);
    started_[++last_id_] = opened(domain, name);
    return last_id_;
  }
  void end(u64 id) {
    const std::scoped_lock lock(mutex_);
    if (const auto node = started_.extract(id)) close(node.mapped());
  }

  // These two return the depth of the range, from 0.
  int push(const char* domain, const std::string& name) {
    const std::scoped_lock lock(mutex_);
    std::vector<Range>& stack = stacks_[{hooks::host_thread(), domain}];
    stack.push_back(opened(domain, name));
    return static_cast<int>(stack.size()) - 1;
  }
  int pop(const char* domain) {
    const std::scoped_lock lock(mutex_);
    std::vector<Range>& stack = stacks_[{hooks::host_thread(), domain}];
    if (stack.empty()) return -1;
    close(stack.back());
    stack.pop_back();
    return static_cast<int>(stack.size());
  }

 private:
  Range opened(const char* domain, const std::string& name) const {
    const hooks::Nanoseconds now = host_time_now();
    return {domain == nullptr ? name : text("{}: {}", domain, name), hooks::host_thread(), now};
  }
  void close(const Range& range, bool at_once = false) const {
    const hooks::Nanoseconds end = at_once ? range.start : std::max(range.start, host_time_now());
    instruments().tell(&hooks::DriverWatcher::annotated, range.name, range.thread, range.start, end);
  }

  std::mutex mutex_;
  std::set<std::string> kept_;
  std::map<u64, Range> started_;
  std::map<std::pair<u32, const char*>, std::vector<Range>> stacks_;
  u64 last_id_ = 0;
};

Ranges& ranges() {
  static Ranges& instance = *new Ranges;
  return instance;
}

class CallbackModule {
 public:
  CallbackModule(const Callbacks& callbacks, u32 module) {
    if (callbacks.table_of(module, &slots_, &count_) == 0) count_ = 0;
  }

  template <class Function>
  void set(unsigned id, Function function) const {
    if (id < count_ && slots_[id] != nullptr) *slots_[id] = reinterpret_cast<void*>(+function);
  }

  // Each of these comes in three forms: with attributes, with a string and with a wide string.
  template <class Message>
  void set_core(unsigned form) const {
    set(1 + form, [](Message message) { ranges().mark(nullptr, text_of(message)); });
    set(4 + form, [](Message message) { return ranges().start(nullptr, text_of(message)); });
    set(8 + form, [](Message message) { return ranges().push(nullptr, text_of(message)); });
  }

  template <class Message>
  void set_names(unsigned form) const {
    set(10 + form, [](const char* /*domain*/, Message words) { return ranges().keep(text_of(words)); });
    set(12 + form, [](Message name) { return ranges().keep(text_of(name)); });
  }

 private:
  void*** slots_ = nullptr;
  unsigned count_ = 0;
};

using ExportTables = const void* (*)(u32 table);

// Returns whether the tables are ones that it knows.
bool attach_to_nvtx(ExportTables tables) {
  const auto* callbacks = static_cast<const Callbacks*>(tables(kCallbacksTable));
  if (callbacks == nullptr || callbacks->size < sizeof(Callbacks)) return false;

  const CallbackModule core(*callbacks, kCoreModule), domains(*callbacks, kDomainModule);
  core.set_core<const Attributes*>(0);
  core.set_core<const char*>(1);
  core.set_core<const wchar_t*>(2);
  core.set(7, [](u64 id) { ranges().end(id); });
  core.set(11, [] { return ranges().pop(nullptr); });
  domains.set(1, [](const char* domain, const Attributes* event) { ranges().mark(domain, text_of(event)); });
  domains.set(2, [](const char* domain, const Attributes* event) { return ranges().start(domain, text_of(event)); });
  domains.set(3, [](const char* /*domain*/, u64 id) { ranges().end(id); });
  domains.set(4, [](const char* domain, const Attributes* event) { return ranges().push(domain, text_of(event)); });
  domains.set(5, [](const char* domain) { return ranges().pop(domain); });
  domains.set_names<const char*>(0);
  domains.set_names<const wchar_t*>(1);
  return true;
}

}  // namespace
}  // namespace wg::api

// NVTX's headers load the library that NVTX_INJECTION64_PATH names, and call this.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(wg::api::ExportTables tables) {
  return wg::api::instruments().needs().host_time && wg::api::attach_to_nvtx(tables) ? 1 : 0;
}
