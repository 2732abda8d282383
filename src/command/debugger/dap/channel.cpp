#include "command/debugger/dap/channel.h"

#include "support/files.h"
#include "support/text.h"

namespace wg::debugger {
namespace {

constexpr std::string_view kLength = "Content-Length:", kEndOfHeader = "\r\n\r\n";
constexpr u64 kLongestMessage = 16 * kMiB;
constexpr int kDeepestMessage = 64;

}  // namespace

void Channel::receive() {
  std::array<char, 64 * kKiB> buffer{};
  const ssize_t count = TEMP_FAILURE_RETRY(read(input_.number(), buffer.data(), buffer.size()));
  has_ended_ = count <= 0;
  pending_.append(buffer.data(), has_ended_ ? 0 : static_cast<size_t>(count));
  while (take_message()) continue;
}

// After a message that is malformed, it looks for the next header, even inside what the last one claimed.
bool Channel::take_message() {
  const size_t header = pending_.find(kLength), end = pending_.find(kEndOfHeader, header);
  if (end == std::string::npos) return false;
  const size_t digits = header + kLength.size(), start = end + kEndOfHeader.size();
  const std::optional<u64> length =
      parse_unsigned(trim(std::string_view(pending_).substr(digits, pending_.find('\r', digits) - digits)));
  const bool is_sane = length && *length <= kLongestMessage;
  const bool is_cut_short = pending_.find("}" + std::string(kLength), start) != std::string::npos;
  if (is_sane && pending_.size() - start < *length && !is_cut_short) return false;

  const auto is_shallow = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    return depth < kDeepestMessage;
  };
  Json message = Json::parse(std::string_view(pending_).substr(start, is_sane ? *length : 0), is_shallow, false);
  pending_.erase(0, message.is_discarded() ? digits : start + length.value_or(0));
  if (!message.is_object() || !message["command"].is_string() || !message["seq"].is_number_integer()) {
    output(
        "console",
        "A malformed message was passed over: a request is JSON with a command and a seq, after its Content-Length.\n");
  } else if (message["type"] == "request") {
    if (!message["arguments"].is_object()) message["arguments"] = Json::object();
    requests.push_back(std::move(message));
  }
  return true;
}

void Channel::send(Json message) {
  message["seq"] = ++sent_;
  const std::string body = message.dump(-1, ' ', false, Json::error_handler_t::replace);
  if (!write_all(output_.number(), text("{} {}{}{}", kLength, body.size(), kEndOfHeader, body))) has_ended_ = true;
}

void Channel::respond(const Json& request, Json body) {
  Json response{
      {"type", "response"}, {"request_seq", request.at("seq")}, {"command", request.at("command")}, {"success", true}};
  if (!body.is_null()) response["body"] = std::move(body);
  send(std::move(response));
}

void Channel::refuse(const Json& request, const std::string& why) {
  send({{"type", "response"},
        {"request_seq", request.at("seq")},
        {"command", request.at("command")},
        {"success", false},
        {"message", why},
        {"body", Json::object()}});
}

void Channel::event(std::string_view name, Json body) {
  send({{"type", "event"}, {"event", name}, {"body", std::move(body)}});
}

}  // namespace wg::debugger
