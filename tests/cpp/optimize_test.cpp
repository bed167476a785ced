#include "forepanel/core/optimize.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>

namespace forepanel {
namespace {

double rosenbrock(std::span<const double> x, std::span<double> gradient) {
  const double valley = x[1] - x[0] * x[0];
  gradient[0] = -400 * x[0] * valley - 2 * (1 - x[0]);
  gradient[1] = 200 * valley;
  return 100 * valley * valley + (1 - x[0]) * (1 - x[0]);
}

TEST(Minimize, FollowsACurvedValley) {
  std::array x = {-1.2, 1.0};
  const Minimum minimum = minimize(rosenbrock, x, {.tolerance = 1e-12});
  EXPECT_TRUE(minimum.converged);
  EXPECT_LT(minimum.n_evaluations, 100);
  EXPECT_NEAR(x[0], 1, 1e-5);
  EXPECT_NEAR(x[1], 1, 1e-5);
}

TEST(Minimize, StopsOnABound) {
  std::array x = {-1.2, 1.0};
  const std::array upper = {0.5, 2.0};
  minimize(rosenbrock, x, {.upper = upper, .tolerance = 1e-12});
  EXPECT_EQ(x[0], 0.5);
  EXPECT_NEAR(x[1], 0.25, 1e-6);
}

TEST(Minimize, BacksAwayFromPointsThatAreNotAllowed) {
  const auto barrier = [](std::span<const double> x, std::span<double> gradient) {
    gradient[0] = 100 - 1 / x[0];
    return 100 * x[0] - std::log(x[0]);
  };
  std::array x = {0.05};
  minimize(barrier, x, {.tolerance = 1e-12});
  EXPECT_NEAR(x[0], 0.01, 1e-6);
}

}  // namespace
}  // namespace forepanel
