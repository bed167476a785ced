#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "forepanel/conformal/quantile.hpp"
#include "forepanel/core/array.hpp"
#include "forepanel/core/random.hpp"

namespace forepanel {
namespace {

TEST(ConformalQuantile, ForgivesRounding) {
  EXPECT_EQ(conformal_floor(1 - 0.9), 10U);
  EXPECT_EQ(conformal_floor(0.01), 100U);
  EXPECT_EQ(conformal_rank(149, 0.18), 123U);
}

TEST(ConformalQuantile, IsAnOrderStatisticOrInfinite) {
  std::vector<double> scores{4, 9, 1, 10, 2, 8, 3, 7, 5, 6};
  EXPECT_EQ(conformal_quantile(scores, 0.2), 9);
  EXPECT_EQ(conformal_quantile(scores, 0.05), infinity);
  EXPECT_EQ(conformal_quantile(scores, 1.5), -infinity);
  EXPECT_EQ(conformal_quantile({}, 0.5), infinity);
}

TEST(ConformalQuantile, SelectionAgreesWithSorting) {
  Random random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    std::vector<double> values(1 + random.below(300));
    const auto distinct = 1 + random.below(trial % 2 == 0 ? 4 : 1000);
    for (double& value : values) value = static_cast<double>(random.below(distinct));
    std::vector<double> sorted = values;
    std::ranges::sort(sorted);
    const std::size_t position = random.below(values.size());
    ASSERT_EQ(order_statistic(values, position), sorted[position]);
    ASSERT_TRUE(std::ranges::is_permutation(values, sorted));
  }
}

}  // namespace
}  // namespace forepanel
