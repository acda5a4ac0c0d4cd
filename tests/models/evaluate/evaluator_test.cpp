#include "models/evaluate/evaluator.hpp"

#include <gtest/gtest.h>

#include <mutex>
#include <set>
#include <tuple>

#include "sim/result_cache.hpp"

namespace fabsim {
namespace {

using Done = std::tuple<std::size_t, std::size_t, bool>;  // variant, size, and whether its seed mattered

Evaluator evaluatorOn(int threads, const std::atomic<bool>* interrupt = nullptr) {
  RunOptions options;
  options.threads = threads;
  options.interrupt = interrupt;
  return Evaluator(options);
}

TEST(Evaluator, RunsOtherSeedsOnlyWhereTheyMatterAndReportsInOrder) {
  for (const int threads : {1, 4}) {
    std::mutex mutex;
    std::multiset<std::string> ran;  // the digits of variant, size and seed
    std::vector<Done> done;
    evaluatorOn(threads).evaluate(
        {{true, false}, 2, 3},
        [&](const Evaluator::Item& item) {
          const std::scoped_lock lock(mutex);
          ran.insert(std::to_string(item.variant) + std::to_string(item.size) + std::to_string(item.seed));
          return item.size == 1;
        },
        [&](std::size_t variant, std::size_t size, bool matters) {
          done.emplace_back(variant, size, matters);
        });
    EXPECT_EQ(ran, (std::multiset<std::string>{"000", "001", "002", "010", "011", "012", "100", "110", "111",
                                               "112"}));
    EXPECT_EQ(done, (std::vector<Done>{{0, 0, true}, {1, 0, false}, {0, 1, true}, {1, 1, true}}));
  }
}

TEST(Evaluator, SharesItsThreadsAmongTheVariants) {
  std::vector<int> shares(2);
  evaluatorOn(4).forEach(2, [&](const Evaluator::Item& item) { shares[item.variant] = item.threads; });
  EXPECT_EQ(shares, (std::vector{2, 2}));
}

TEST(Evaluator, AnInterruptStartsNothingMoreAndDropsTheRunThatItCut) {
  std::atomic<bool> interrupt = false;
  std::vector<std::size_t> started, done;
  evaluatorOn(1, &interrupt)
      .forEach(
          4,
          [&](const Evaluator::Item& item) {
            started.push_back(item.variant);
            interrupt = item.variant == 1;
          },
          [&](std::size_t variant) { done.push_back(variant); });
  EXPECT_EQ(started, (std::vector<std::size_t>{0, 1}));
  EXPECT_EQ(done, (std::vector<std::size_t>{0}));
}

TEST(ResultCache, WorksOnceForEachKeyAndRemembersARefusal) {
  ResultCache<std::size_t, int> cache;
  std::atomic<int> calls = 0;
  evaluatorOn(4).forEach(
      16, [&](const Evaluator::Item& item) { cache.get(item.variant % 2, [&] { return ++calls; }); });
  EXPECT_EQ(calls, 2);
  EXPECT_THROW(cache.get(2, []() -> int { throw InputError("refused"); }), InputError);
  EXPECT_THROW(cache.get(2, [] { return 1; }), InputError);
}

}  // namespace
}  // namespace fabsim
