#include "command/cli/alarm_line.h"

#include <sys/random.h>

#include "records/alarm.h"

namespace wg::cli {
namespace {

constexpr size_t kFields = 6;

// std::random_device would raise the C library that the wheel needs to 2.36.
std::string random_digits() {
  u64 bits = 0;
  if (getrandom(&bits, sizeof bits, 0) != sizeof bits)
    throw Stop({"cannot draw a random name", system_error_text(), "allow the system call getrandom"});
  return text("{:016x}", bits);
}

// Unlike `split`, it keeps empty ones.
std::array<std::string, kFields> fields_of(std::string_view message) {
  std::array<std::string, kFields> fields;
  for (std::string& field : fields) {
    field = message.substr(0, message.find('\0'));
    message.remove_prefix(std::min(field.size() + 1, message.size()));
  }
  return fields;
}

}  // namespace

AlarmLine::AlarmLine() : descriptor_(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  const std::string name = "warpglass-" + random_digits();
  const records::AlarmAddress own(name.c_str());
  if (bind(descriptor_, reinterpret_cast<const sockaddr*>(&own.address), own.length) == 0)
    setting_ = name + random_digits() + random_digits();
}

AlarmLine::~AlarmLine() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool AlarmLine::receive() {
  std::string message(kFields * (records::kLongestAlarmField + 1), '\0');
  bool has_news = false;
  while (true) {
    const ssize_t length = recv(descriptor_, message.data(), message.size(), 0);
    if (length < 0) return has_news;
    const auto [line, kind, what, cause, remedy, command] = fields_of({message.data(), static_cast<size_t>(length)});
    if (line != setting_) continue;
    has_news = true;
    if (!kind.empty()) records_.push_back({records::kind_named(kind), {what, cause, remedy}, command});
  }
}

}  // namespace wg::cli
