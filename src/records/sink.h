// Where an instrument puts what it learns. Any thread may use a sink.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "records/frames.h"

namespace wg::records {

class Sink {
 public:
  virtual ~Sink() = default;

  template <class Record>
  void put(const Record& record) {
    Packer packer;
    packer(record);
    put_frame(Record::kTopic, packer.bytes());
    if constexpr (Record::kTopic == Topic::kFinding) ++findings_;
  }
  u64 findings() const { return findings_; }

  // Keeps a large input once, under a name that depends on its content. Returns that name, or none for no content.
  std::string keep(std::string_view content);
  // The same for the cubin of the module with this id, which is read only once however many of its kernels ask.
  std::string keep_cubin(u64 module, std::string_view cubin);

 private:
  virtual void put_frame(Topic topic, std::string_view bytes) = 0;
  virtual void put_blob(const std::string& name, std::string_view content) = 0;

  std::atomic<u64> findings_ = 0;
  std::mutex cubins_mutex_;
  std::map<u64, std::string> cubins_;
};

// For a reader in the same process.
class MemorySink final : public Sink {
 public:
  template <class Record>
  std::vector<Record> all() const {
    const std::scoped_lock lock(mutex_);
    std::vector<Record> records;
    for (const auto& [topic, bytes] : frames_) {
      if (topic == Record::kTopic) records.push_back(Unpacker(bytes).next<Record>());
    }
    return records;
  }

  std::string blob(const std::string& name) const;

 private:
  void put_frame(Topic topic, std::string_view bytes) override;
  void put_blob(const std::string& name, std::string_view content) override;

  mutable std::mutex mutex_;
  std::vector<std::pair<Topic, std::string>> frames_;
  std::map<std::string, std::string> blobs_;
};

}  // namespace wg::records
