// Names in namespaces, and which of them a word in the source means.
#pragma once

#include <string>
#include <vector>

namespace wg::debugger {

// "ns::scale<4>", without what nvcc adds to keep a static name to its file.
std::string plain_name(std::string_view symbol);
std::string_view last_part(std::string_view name);
// "ns::scale", of "ns::scale<4>(float*)::tile".
std::string scope_of_name(std::string_view name);
// Those of the last template in a name.
std::vector<std::string> template_arguments_of(std::string_view name);

// How far in a declaration's scope is, as seen from another scope: the larger, the nearer. 0 if it does not enclose it.
size_t nearness(std::string_view declared_in, std::string_view used_in);

// The items with the highest rank.
template <class Item, class Rank>
std::vector<Item> best_of(const std::vector<Item>& items, Rank rank) {
  std::vector<Item> best;
  for (const Item& item : items) {
    if (!best.empty() && rank(item) > rank(best.front())) best.clear();
    if (best.empty() || rank(item) == rank(best.front())) best.push_back(item);
  }
  return best;
}

}  // namespace wg::debugger
