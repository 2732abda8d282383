// What a process must hand on to the programs that it executes, for them to be simulated and reported too.
#pragma once

#include "in_program/inject/search_paths.h"

namespace wg::inject {

// Only the constructor allocates. The rest is for the child of a vfork.
class Inheritance {
 public:
  // It copies this process's settings, as a program may write over its first environment.
  explicit Inheritance(const std::string& folder);

  // Whether the environment is meant for a tool that runs outside, or is that of another warpglass command.
  bool is_declined_by(char* const* environment) const;
  // The bytes that `completed` needs; 0 if the environment lacks nothing.
  size_t room_to_complete(char* const* environment) const;
  // It is built in `room`, which is aligned for pointers, and it points to the entries that stay as they were.
  char* const* completed(char* const* environment, void* room) const;

  const char* auditor() const { return items_.front().item.c_str(); }
  // As this process started with it; null if unset.
  const char* setting(std::string_view name) const;

 private:
  bool has_lost_settings(char* const* environment) const;
  size_t most_entries(char* const* environment) const;

  std::vector<SearchItem> items_;
  std::vector<std::string> settings_;  // Each as NAME=value.
};

}  // namespace wg::inject
