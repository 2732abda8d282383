// The command's end of the line that records/alarm.h describes.
#pragma once

#include <list>
#include <utility>

#include "records/spool.h"

namespace wg::cli {

// A message that comes with a socket for the answer. The other end is python/warpglass/command.py.
class Question {
 public:
  Question(std::string words, int socket) : words_(std::move(words)), socket_(socket) {}
  Question(const Question&) = delete;
  Question& operator=(const Question&) = delete;
  ~Question();

  const std::string& words() const { return words_; }
  void answer(std::string_view words) const;

 private:
  std::string words_;
  int socket_;
};

class AlarmLine {
 public:
  AlarmLine();
  AlarmLine(const AlarmLine&) = delete;
  AlarmLine& operator=(const AlarmLine&) = delete;
  ~AlarmLine();

  // The variable's value. It is empty where a sandbox allows no sockets, and processes then break the spool's seal.
  const std::string& setting() const { return setting_; }
  int descriptor() const { return descriptor_; }

  // Takes what has come, and returns whether any alarm has.
  bool receive();
  const std::vector<records::Record>& records() const { return records_; }
  std::list<Question> take_questions() { return std::exchange(questions_, {}); }

 private:
  int descriptor_;
  std::string setting_;
  std::vector<records::Record> records_;
  std::list<Question> questions_;
};

}  // namespace wg::cli
