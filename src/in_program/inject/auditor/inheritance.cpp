#include "in_program/inject/auditor/inheritance.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "records/settings.h"

namespace wg::inject {
namespace {

std::span<char* const> entries_of(char* const* environment) {
  size_t count = 0;
  while (environment != nullptr && environment[count] != nullptr) ++count;
  return {environment, count};
}

std::string_view name_of(std::string_view entry) { return entry.substr(0, entry.find('=')); }

const char* value_in(const char* entry, std::string_view name) {
  return std::strncmp(entry, name.data(), name.size()) == 0 && entry[name.size()] == '=' ? entry + name.size() + 1
                                                                                         : nullptr;
}

// Null if unset.
const char* value_of(char* const* environment, std::string_view name) {
  for (const char* entry : entries_of(environment)) {
    if (const char* value = value_in(entry, name)) return value;
  }
  return nullptr;
}

// A variable that has a default is left unset, as that default is the program's to choose.
bool lacks(char* const* environment, const SearchItem& wanted) {
  const char* value = value_of(environment, wanted.variable);
  if (value == nullptr) return *wanted.if_unset == '\0';
  const bool is_auditor = wanted.item.ends_with(kAuditor);  // Another installation's will do.
  for (std::string_view rest = value; !rest.empty();) {
    const std::string_view item = rest.substr(0, rest.find(':'));
    if (item == wanted.item || (is_auditor && item.ends_with(kAuditor))) return false;
    rest.remove_prefix(std::min(item.size() + 1, rest.size()));
  }
  return true;
}

std::string_view old_value(char* const* environment, const SearchItem& wanted) {
  const char* value = value_of(environment, wanted.variable);
  return value != nullptr ? value : "";
}

// Writes NAME=item:old, and returns its end.
char* write_entry(char* to, const SearchItem& wanted, std::string_view old) {
  const std::initializer_list<std::string_view> parts{wanted.variable, "=", wanted.item, old.empty() ? "" : ":", old};
  for (const std::string_view part : parts) to = std::ranges::copy(part, to).out;
  *to = '\0';
  return to + 1;
}

}  // namespace

Inheritance::Inheritance(const std::string& folder) : items_(search_items(folder)) {
  for (const std::string_view entry : entries_of(environ)) {
    if (entry.starts_with("WARPGLASS_")) settings_.emplace_back(entry);
  }
}

const char* Inheritance::setting(std::string_view name) const {
  for (const std::string& entry : settings_) {
    if (const char* value = value_in(entry.c_str(), name)) return value;
  }
  return nullptr;
}

bool Inheritance::is_declined_by(char* const* environment) const {
  const char* follow = value_of(environment, records::kFollowVariable);
  if (follow != nullptr && std::strcmp(follow, "0") == 0) return true;
  const char* spool = value_of(environment, records::kSpoolVariable);
  return spool != nullptr && std::strcmp(spool, setting(records::kSpoolVariable)) != 0;
}

// A program may unset one setting on purpose, such as the GPU. One that drops these has cleared or filtered them all.
bool Inheritance::has_lost_settings(char* const* environment) const {
  return std::ranges::any_of(
      std::initializer_list<const char*>{records::kSpoolVariable, records::kInstrumentVariable},
      [&](const char* name) { return setting(name) != nullptr && value_of(environment, name) == nullptr; });
}

size_t Inheritance::room_to_complete(char* const* environment) const {
  constexpr size_t kPunctuation = sizeof("=:");
  size_t text_bytes = 0;
  for (const SearchItem& wanted : items_) {
    if (!lacks(environment, wanted)) continue;
    text_bytes +=
        std::strlen(wanted.variable) + wanted.item.size() + old_value(environment, wanted).size() + kPunctuation;
  }
  if (text_bytes == 0 && !has_lost_settings(environment)) return 0;
  return most_entries(environment) * sizeof(char*) + text_bytes;
}

size_t Inheritance::most_entries(char* const* environment) const {
  return entries_of(environment).size() + items_.size() + settings_.size() + 1;
}

char* const* Inheritance::completed(char* const* environment, void* room) const {
  char** const first = static_cast<char**>(room);
  char** next = first;
  char* text = reinterpret_cast<char*>(first + most_entries(environment));
  for (char* entry : entries_of(environment)) {
    const auto replaces_it = [&](const SearchItem& wanted) {
      return name_of(entry) == wanted.variable && lacks(environment, wanted);
    };
    if (std::ranges::none_of(items_, replaces_it)) *next++ = entry;
  }
  for (const SearchItem& wanted : items_) {
    if (!lacks(environment, wanted)) continue;
    *next++ = text;
    text = write_entry(text, wanted, old_value(environment, wanted));
  }
  if (has_lost_settings(environment)) {
    for (const std::string& entry : settings_) {
      if (value_of(environment, name_of(entry)) == nullptr) *next++ = const_cast<char*>(entry.c_str());
    }
  }
  *next = nullptr;
  return first;
}

}  // namespace wg::inject
