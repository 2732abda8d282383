// Lines on standard error that are taken away again. Nothing is written unless that is a terminal in the foreground.
#pragma once

#include <string>

namespace wg::cli {

// Whether standard error can show such lines at all.
bool is_on_terminal();

class PassingLine {
 public:
  enum class Place : unsigned char {
    kAtCursor,  // For a time in which nothing else is written.
    kLastRow,   // A program's output scrolls above it.
  };

  explicit PassingLine(Place place) : place_(place) {}
  PassingLine(const PassingLine&) = delete;
  PassingLine& operator=(const PassingLine&) = delete;
  ~PassingLine() { clear(); }

  // It is cut to one row.
  void show(std::string words);
  void clear();

 private:
  Place place_;
  bool is_shown_ = false;
  unsigned row_ = 0;  // That it has reserved, from 1.
};

}  // namespace wg::cli
