#include "support/current_work.h"

#include <mutex>

namespace wg {
namespace {

struct Description {
  std::mutex mutex;
  std::string what = "working";
};

Description& description() {
  static Description& only = *new Description;
  return only;
}

}  // namespace

void describe_work(std::string what) {
  const std::scoped_lock lock(description().mutex);
  description().what = std::move(what);
}

std::string current_work() {
  const std::scoped_lock lock(description().mutex);
  return description().what;
}

}  // namespace wg
