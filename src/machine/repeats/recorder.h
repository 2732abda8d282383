// Follows one launch while it is simulated, on any number of threads, and turns it into a Recording.
//
// A chunk is copied before the launch first reaches it, and a byte is an input if the launch reads it at any time. That
// counts some bytes which it wrote first, but depends on no order between threads.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <variant>

#include "machine/repeats/recording.h"
#include "records/repeats.h"

namespace wg::repeats {

class Recorder final : private sm::Tap, private sm::Services {
  struct Chunk;
  struct Page;

 public:
  // Makes `launch` report here. It gives up once it holds `byte_limit` bytes.
  Recorder(sm::Launch& launch, u64 bank_address, u64 byte_limit);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  // A thread holds one while it simulates the launch. It joins the accesses of neighbouring lanes into runs.
  class Cursor {
   public:
    explicit Cursor(Recorder& recorder);
    Cursor(const Cursor&) = delete;
    Cursor& operator=(const Cursor&) = delete;
    ~Cursor();

   private:
    friend Recorder;

    struct Run {
      u64 begin = 0, end = 0, limit = 0;  // The limit is the end of the chunk.
      u64 distance = 0;                   // From an address to the host's copy of it.
      Chunk* chunk = nullptr;
    };

    u8* reach(hooks::AccessKind kind, u64 address, u32 bytes);
    u8* reach_elsewhere(hooks::AccessKind kind, u64 address, u32 bytes);
    u8* start_runs(hooks::AccessKind kind, u64 address, u32 bytes);
    void end_run(hooks::AccessKind kind);
    Page* page_at(u64 address);

    Recorder& recorder_;
    std::array<Run, 3> runs_{};  // By kind.
    std::array<Page*, 256> pages_{};
    u64 accesses_ = 0;
  };

  // The launch goes on as if it were not recorded. The first reason stands.
  void give_up(records::Repeat reason);
  // After the launch has ended, while nothing else runs: its recording, less the work, or why there is none.
  std::variant<Recording, records::Repeat> finish();
  // What recording has added to the launch, as a count of warp instructions that take about as long.
  u64 cost() const;

 private:
  u8* reach(hooks::AccessKind kind, u64 address, u32 bytes) override;
  void clock_read() override { give_up(records::Repeat::kReadsClock); }
  void print(std::string_view message) override { services().print(message); }
  void report_assertion(std::string_view message) override { services().report_assertion(message); }
  u64 allocate(u64 bytes) override { return services().allocate(bytes); }
  bool free(u64 address) override { return services().free(address); }
  void note_unconfirmed(std::string_view feature) override { launch_.services->note_unconfirmed(feature); }
  sm::Services& services();

  bool has_given_up() const { return obstacle_.load(std::memory_order_relaxed) != records::Repeat::kNew; }
  memory::Rights rights_for(hooks::AccessKind kind) const;
  Page* find_page(u64 address);
  Chunk* find_chunk(Page& page, u64 address);
  void hold(u64 bytes);
  Recording::Page finish_page(Page& page);

  sm::Launch launch_;  // As it was given.
  u64 bank_address_, byte_limit_;
  Recording recording_;
  std::atomic<records::Repeat> obstacle_ = records::Repeat::kNew;
  std::atomic<u64> held_ = 0, accesses_ = 0, chunks_ = 0;

  std::mutex mutex_;  // Guards `pages_`.
  std::map<u64, std::unique_ptr<Page>> pages_;
};

}  // namespace wg::repeats
