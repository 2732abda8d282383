#include "support/crew.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <thread>

namespace wg {
namespace {

constexpr u32 kMembers = 4, kMostItems = 40;

class Crews : public testing::Test {
 protected:
  void SetUp() override {
    for (u32 member = 1; member < kMembers; ++member)
      helpers_.emplace_back([this, member] { crew.help(member, [this] { return is_done_.load(); }); });
  }
  void TearDown() override {
    is_done_ = true;
    crew.rouse();
    helpers_.clear();
  }

  Crew crew{kMostItems};

 private:
  std::atomic<bool> is_done_ = false;
  std::vector<std::jthread> helpers_;
};

TEST_F(Crews, EachItemTakesItsStepsOnceAndInTheRightThreads) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const u32 items = random() % (kMostItems + 1), spread = 1 + random() % kMembers;
    std::vector<int> steps(items);
    std::vector<std::thread::id> begun_by(items);
    std::vector<u32> order, expected(items);
    const std::thread::id leader = std::this_thread::get_id();
    const auto begin = [&](u32 item, u32 member) {
      EXPECT_EQ(steps[item]++, 0);
      begun_by[item] = std::this_thread::get_id();
      EXPECT_EQ(member == 0, begun_by[item] == leader);
      if (item % 16 == 0) std::this_thread::yield();
    };
    const auto in_order = [&](u32 item) {
      EXPECT_EQ(std::pair(steps[item]++, std::this_thread::get_id()), std::pair(1, leader));
      order.push_back(item);
    };
    const auto end = [&](u32 item) {
      EXPECT_EQ(std::pair(steps[item]++, std::this_thread::get_id()), std::pair(2, begun_by[item]));
    };
    crew.lead({items, [&](u32 item) { return item % spread; }, begin, in_order, end});
    std::iota(expected.begin(), expected.end(), 0);
    ASSERT_EQ(order, expected);
    ASSERT_EQ(steps, std::vector(items, 3));
  }
}

TEST_F(Crews, WhatAStepThrowsReachesTheLeaderAfterTheRound) {
  std::atomic<u32> ended = 0;
  Crew::Round round{kMostItems, [](u32 item) { return item % kMembers; },
                    [](u32 item, u32 /*member*/) {
                      if (item == 7) throw std::bad_alloc();
                    },
                    [](u32 /*item*/) {}, [&](u32 /*item*/) { ++ended; }};
  EXPECT_THROW(crew.lead(round), std::bad_alloc);
  EXPECT_EQ(ended, kMostItems);
  round.items = 7;
  EXPECT_NO_THROW(crew.lead(round));
}

}  // namespace
}  // namespace wg
