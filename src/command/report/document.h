// A report that is written once and comes out as plain text or as Markdown. Whatever it is given stays text in both.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/quantities.h"

namespace wg::report {

enum class Format : u8 { kText, kMarkdown };

// One line that can neither drive a terminal nor reorder what stands around it.
std::string inert(std::string_view words);

class Document {
 public:
  using Row = std::vector<std::string>;

  explicit Document(Format format = Format::kText) : format_(format) {}

  // `name` is a path or a symbol, and may be empty.
  void heading(std::string_view name, std::string_view words = "");
  void paragraph(std::string_view words);
  // The first row is the header. A column of numbers is aligned to the right.
  void table(const std::vector<Row>& rows);
  // One point of a list, over the names that it is about and the count of those left out.
  void point(std::string_view words, const std::vector<std::string>& names = {}, u64 more = 0);
  // Lines to copy.
  void code(const std::vector<std::string>& lines);

  const std::string& str() const { return output_; }

 private:
  void start_block(bool is_point = false);
  std::string plain(std::string_view words) const;
  std::string literal(std::string_view name) const;

  Format format_;
  std::string output_;
  bool in_list_ = false;
};

}  // namespace wg::report
