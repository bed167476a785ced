#include "forepanel/core/parallel.hpp"

#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "forepanel/core/error.hpp"

namespace forepanel {
namespace {

TEST(Parallel, RunsEachTaskOnceAlsoWhenNestedOrCalledFromSeveralThreads) {
  const auto run = [] {
    const ThreadLimit limit(4);
    for (int round = 0; round < 200; ++round) {
      std::vector<int> runs(60);
      parallel_for(6, [&](std::size_t i) {
        parallel_each(10, 3, [&](std::size_t j) { ++runs[10 * i + j]; });
      });
      ASSERT_EQ(runs, std::vector<int>(60, 1));
    }
  };
  std::thread other(run);
  run();
  other.join();
}

TEST(Parallel, RethrowsTheLowestFailure) {
  const ThreadLimit limit(4);
  for (int round = 0; round < 50; ++round) {
    try {
      parallel_for(100, [](std::size_t i) { require(i < 37, i); });
      FAIL() << "no error";
    } catch (const Error& error) {
      EXPECT_STREQ(error.what(), "37");
    }
  }
}

TEST(Parallel, CancellingStopsTasksThatAreRunning) {
  const ThreadLimit limit(3);
  const Monitor monitor([] { return true; });
  try {
    parallel_for(3, [](std::size_t) {
      for (;;) checkpoint();
    });
    FAIL() << "no error";
  } catch (const Error& error) {
    EXPECT_EQ(error.code, ErrorCode::cancelled);
  }
}

}  // namespace
}  // namespace forepanel
