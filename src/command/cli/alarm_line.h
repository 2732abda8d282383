// The command's end of the line that records/alarm.h describes.
#pragma once

#include "records/spool.h"

namespace wg::cli {

class AlarmLine {
 public:
  AlarmLine();
  AlarmLine(const AlarmLine&) = delete;
  AlarmLine& operator=(const AlarmLine&) = delete;
  ~AlarmLine();

  // The variable's value. It is empty where a sandbox allows no sockets, and processes then break the spool's seal.
  const std::string& setting() const { return setting_; }
  int descriptor() const { return descriptor_; }

  // Takes what has come, and returns whether anything has.
  bool receive();
  const std::vector<records::Record>& records() const { return records_; }

 private:
  int descriptor_;
  std::string setting_;
  std::vector<records::Record> records_;
};

}  // namespace wg::cli
