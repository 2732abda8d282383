// The Debug Adapter Protocol's messages on a pair of descriptors: JSON, each after a header with its length.
#pragma once

#include <nlohmann/json.hpp>

#include <deque>

#include "support/descriptor.h"

namespace wg::debugger {

using Json = nlohmann::json;

class Channel {
 public:
  Channel(Descriptor input, Descriptor output) : input_(std::move(input)), output_(std::move(output)) {}

  int descriptor() const { return input_.number(); }
  // Reads once, and adds to `requests`. What is malformed is told to the client, and passed over.
  void receive();
  bool has_ended() const { return has_ended_; }
  // For the program's process, which must not keep the client waiting.
  void close() { input_ = Descriptor(), output_ = Descriptor(); }

  void respond(const Json& request, Json body);
  void refuse(const Json& request, const std::string& why);
  void event(std::string_view name, Json body = Json::object());
  void output(std::string_view category, std::string_view words) {
    event("output", {{"category", category}, {"output", words}});
  }

  std::deque<Json> requests;  // Each has a command, a number and arguments.

 private:
  bool take_message();
  void send(Json message);

  Descriptor input_, output_;
  std::string pending_;
  bool has_ended_ = false;
  int sent_ = 0;
};

}  // namespace wg::debugger
