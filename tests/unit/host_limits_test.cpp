#include "support/host_limits.h"

#include <gtest/gtest.h>

#include <map>

#include "support/text.h"

namespace wg {
namespace {

// A mock of /proc, with the groups mounted beside it. `@` stands for the folder.
class Host {
 public:
  explicit Host(std::map<std::string, std::string> files) {
    files.emplace("meminfo", "MemTotal: 9999999 kB\nMemAvailable:    1048576 kB\nSwapFree: 0 kB\n");
    for (auto& [name, content] : files) {
      for (size_t at = 0; (at = content.find(" @", at)) != std::string::npos; ++at)
        content.replace(at + 1, 1, folder_.path());
      std::filesystem::create_directories((folder_.path() / name).parent_path());
      write_file(folder_.path() / name, content);
    }
  }
  ControlGroups groups() const { return ControlGroups(folder_.path()); }

 private:
  ScratchFolder folder_;
};

std::string mib(u64 count) { return text("{}\n", count * kMiB); }

TEST(ControlGroups, Version2TakesTheTightestGroupAbove) {
  const Host host({{"self/cgroup", "0::/pod/job\n"},
                   {"self/mountinfo", "1 0 0:1 / / rw - ext4 a rw\n2 1 0:2 / @/g rw shared:9 - cgroup2 none rw\n"},
                   {"g/pod/cpu.max", "250000 100000\n"},
                   {"g/pod/job/cpu.max", "max 100000\n"},
                   {"g/pod/memory.max", mib(500)},
                   {"g/pod/memory.current", mib(450)},
                   {"g/pod/memory.stat", "anon 1\ninactive_file " + mib(100) + "active_file " + mib(10)},
                   {"g/pod/job/memory.max", "max\n"},
                   {"g/pod/job/memory.events", "oom 7\noom_kill 2\noom_group_kill 0\n"}});
  EXPECT_EQ(host.groups().cores(), 3U);
  EXPECT_EQ(host.groups().room().bytes, 160 * kMiB);
  EXPECT_EQ(host.groups().room().limit, 500 * kMiB);
  EXPECT_EQ(host.groups().out_of_memory_kills(), 2U);
}

TEST(ControlGroups, Version1InAContainerThatMountsItsOwnGroupAsTheRoot) {
  const Host host({{"self/cgroup", "5:cpuset:/docker/a\n4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n0::/\n"},
                   {"self/mountinfo",
                    "1 0 0:1 /docker/a @/set rw - cgroup cgroup rw,cpuset\n"
                    "2 0 0:2 /docker/b @/other rw - cgroup cgroup rw,cpu,cpuacct\n"
                    "3 0 0:2 /docker/a @/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                    "4 0 0:3 /docker/a @/memory rw - cgroup cgroup rw,memory\n"},
                   {"meminfo", "MemAvailable: 9999999 kB\nSwapFree: 9999999 kB\n"},
                   {"cpu/cpu.cfs_quota_us", "20000\n"},
                   {"cpu/cpu.cfs_period_us", "100000\n"},
                   {"memory/memory.limit_in_bytes", mib(200)},
                   {"memory/memory.usage_in_bytes", mib(190)},
                   {"memory/memory.memsw.limit_in_bytes", mib(400)},
                   {"memory/memory.memsw.usage_in_bytes", mib(300)},
                   {"memory/memory.stat", "inactive_file 1\ntotal_inactive_file " + mib(5)},
                   {"memory/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 1\n"}});
  EXPECT_EQ(host.groups().cores(), 1U);
  EXPECT_EQ(host.groups().room().bytes, 105 * kMiB);
  EXPECT_EQ(host.groups().out_of_memory_kills(), 1U);
}

TEST(ControlGroups, WithoutALimitTheHostDecides) {
  const Host host({{"self/cgroup", "1:cpu,memory:/\n"},
                   {"self/mountinfo", "1 0 0:1 / @/g rw - cgroup cgroup rw,cpu,memory\n"},
                   {"g/cpu.cfs_quota_us", "-1\n"},
                   {"g/cpu.cfs_period_us", "100000\n"},
                   {"g/memory.limit_in_bytes", "9223372036854771712\n"}});
  EXPECT_EQ(host.groups().cores(), std::nullopt);
  EXPECT_EQ(host.groups().room().bytes, kGiB);
  EXPECT_EQ(host.groups().room().limit, std::nullopt);
}

TEST(ControlGroups, WhatCannotBeReadLimitsNothing) {
  const Host host({{"self/cgroup", "::\n0::"}, {"self/mountinfo", "- cgroup2"}, {"meminfo", "MemAvailable: much"}});
  EXPECT_EQ(host.groups().cores(), std::nullopt);
  EXPECT_GT(host.groups().room().bytes, 1024 * kGiB);
}

}  // namespace
}  // namespace wg
