#include "records/sink.h"

#include "support/cache.h"

namespace wg::records {

std::string Sink::keep(std::string_view content) {
  if (content.empty()) return {};
  std::string name = content_key({content}) + ".blob";
  put_blob(name, content);
  return name;
}

std::string Sink::keep_cubin(u64 module, std::string_view cubin) {
  const std::scoped_lock lock(cubins_mutex_);
  std::string& name = cubins_[module];
  if (name.empty()) name = keep(cubin);
  return name;
}

std::string MemorySink::blob(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = blobs_.find(name);
  return found == blobs_.end() ? "" : found->second;
}

void MemorySink::put_frame(Topic topic, std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  frames_.emplace_back(topic, bytes);
}

void MemorySink::put_blob(const std::string& name, std::string_view content) {
  const std::scoped_lock lock(mutex_);
  blobs_.try_emplace(name, content);
}

}  // namespace wg::records
