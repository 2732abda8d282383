// The layouts and numbers are those of nvToolsExt.h and nvtxTypes.h, version 3.
#include "instruments/trace/nvtx.h"

#include <atomic>
#include <cwchar>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "instruments/trace/log.h"
#include "support/text.h"

namespace wg::trace {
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
    std::vector<records::Span>& stack = stacks_[{thread_lane(), domain}];
    stack.push_back(opened(domain, name));
    return static_cast<int>(stack.size()) - 1;
  }
  int pop(const char* domain) {
    const std::scoped_lock lock(mutex_);
    std::vector<records::Span>& stack = stacks_[{thread_lane(), domain}];
    if (stack.empty()) return -1;
    close(stack.back());
    stack.pop_back();
    return static_cast<int>(stack.size());
  }

  std::atomic<hooks::Nanoseconds (*)()> now = nullptr;

 private:
  records::Span opened(const char* domain, const std::string& name) const {
    return {records::Span::Kind::kRange, domain == nullptr ? name : text("{}: {}", domain, name), now.load()(), 0,
            thread_lane()};
  }
  void close(records::Span span, bool at_once = false) const {
    span.end = at_once ? span.start : std::max(span.start, now.load()());
    log(span);
  }

  std::mutex mutex_;
  std::set<std::string> kept_;
  std::map<u64, records::Span> started_;
  std::map<std::pair<u32, const char*>, std::vector<records::Span>> stacks_;
  u64 last_id_ = 0;
};

Ranges& ranges() {
  static Ranges& instance = *new Ranges;
  return instance;
}

class Module {
 public:
  Module(const Callbacks& callbacks, u32 module) {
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

}  // namespace

bool attach_to_nvtx(NvtxExportTables tables, hooks::Nanoseconds (*now)()) {
  const auto* callbacks = static_cast<const Callbacks*>(tables(kCallbacksTable));
  if (callbacks == nullptr || callbacks->size < sizeof(Callbacks)) return false;
  ranges().now = now;
  const Module core(*callbacks, kCoreModule), domains(*callbacks, kDomainModule);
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

}  // namespace wg::trace
