#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "support/cache.h"
#include "support/diagnostic.h"

namespace wg {
namespace {

u64 folder_bytes(const Path& folder) {
  u64 total = 0;
  for (const auto& file : std::filesystem::directory_iterator(folder)) total += file.file_size();
  return total;
}

TEST(Text, ControlCharactersCannotReachATerminal) {
  EXPECT_EQ(printable("a\x1b[2J\xc2\x9b b\xc3\xa9\n"), "a\\x1b[2J\\u009b b\xc3\xa9\n");
  EXPECT_EQ(render({"what\nwarpglass: forged", "why", "how"}),
            "warpglass: what\n          warpglass: forged\n  cause:  why\n  remedy: how\n");
}

TEST(Cache, KeysTellPartsApart) { EXPECT_NE(content_key({"ab", "c"}), content_key({"a", "bc"})); }

TEST(Cache, ADamagedEntryIsAMiss) {
  const ScratchFolder scratch;
  const DiskCache cache(scratch.path(), kMiB);
  const std::string key = content_key({"one"});
  cache.put(key, "value");
  EXPECT_EQ(cache.get(key), "value");
  write_file(scratch.path() / key, "V" + read_file(scratch.path() / key).value().substr(1));
  EXPECT_EQ(cache.get(key), std::nullopt);
}

TEST(Cache, EvictsTheOldestOfItsOwnFilesAlone) {
  const ScratchFolder scratch;
  const DiskCache cache(scratch.path(), 3500);
  write_file(scratch.path() / "notes.txt", "mine");
  for (int i = 0; i < 6; ++i) {
    const std::string key = content_key({text("{}", i)});
    cache.put(key, std::string(1000, 'x'));
    std::filesystem::last_write_time(scratch.path() / key,
                                     std::filesystem::file_time_type::clock::now() - std::chrono::hours(10 - i));
  }
  EXPECT_LE(folder_bytes(scratch.path()), 3504U);
  EXPECT_FALSE(cache.get(content_key({"2"})));
  EXPECT_TRUE(cache.get(content_key({"3"})));
  EXPECT_EQ(read_file(scratch.path() / "notes.txt"), "mine");
}

TEST(Cache, SurvivesWritersThatRaceAndAreKilled) {
  const ScratchFolder scratch;
  const DiskCache cache(scratch.path(), kMiB);
  const auto value = [](u64 i) { return std::string(100'000, static_cast<char>('a' + i % 16)); };
  const auto key = [](u64 i) { return content_key({text("{}", i % 16)}); };
  std::vector<pid_t> writers;
  for (u64 writer = 0; writer < 3; ++writer) {
    writers.push_back(fork());
    ASSERT_GE(writers.back(), 0);
    for (u64 i = writer; writers.back() == 0; ++i) cache.put(key(i), value(i));
  }
  for (u64 i = 0, hits = 0; hits < 200; ++i) {
    const std::optional<std::string> got = cache.get(key(i));
    EXPECT_TRUE(!got || *got == value(i));
    hits += got ? 1 : 0;
  }
  for (const pid_t writer : writers) {
    kill(writer, SIGKILL);
    waitpid(writer, nullptr, 0);
  }
  cache.put(key(0), value(0));
  EXPECT_LE(folder_bytes(scratch.path()), kMiB);
}

}  // namespace
}  // namespace wg
