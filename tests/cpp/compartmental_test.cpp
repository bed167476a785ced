#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "reserving/compartmental_density.hpp"

namespace forepanel {
namespace {

using Variant = Compartmental::Variant;

/// Five origins by five steps, on no curve in particular.
std::vector<LossCell> uneven_cells() {
  std::vector<LossCell> cells;
  Random random(3);
  for (std::size_t origin = 0; origin < 5; ++origin) {
    double paid = 0;
    for (std::size_t step = 0; origin + step < 5; ++step) {
      const double level = 300 * std::pow(0.6, step);
      const double before = paid;
      paid += level * (0.5 + 0.2 * random.uniform());
      cells.push_back({origin, step, level * (0.9 + 0.2 * random.uniform()), before, true});
      cells.push_back({origin, step, paid, before, false});
    }
  }
  return cells;
}

void expect_gradient(CompartmentalDensity& density, std::vector<double> x) {
  std::vector<double> gradient(x.size());
  std::vector<double> unused(x.size());
  const double value = density.log_density(x, gradient);
  ASSERT_TRUE(std::isfinite(value));
  for (std::size_t i = 0; i < x.size(); ++i) {
    constexpr double h = 1e-5;
    x[i] += h;
    const double above = density.log_density(x, unused);
    x[i] -= 2 * h;
    const double below = density.log_density(x, unused);
    x[i] += h;
    EXPECT_NEAR(gradient[i], (above - below) / (2 * h), 1e-6 * (1 + std::abs(value))) << i;
  }
}

TEST(Compartmental, GradientMatchesFiniteDifferences) {
  const LossCohort cohort{.first_lag = 6, .losses = Array<double, 2>({5, 5}, 0.0)};
  const std::vector<double> premium{900, 950, 1000, 1100, 1200};
  for (const Variant variant : {Variant::gaussian, Variant::lognormal}) {
    const CompartmentalLayout layout(cohort, variant);
    CompartmentalDensity density(layout, uneven_cells(), premium);
    density.tune();
    Random random(1);
    std::vector<double> x(layout.size);
    for (int trial = 0; trial < 5; ++trial) {
      density.start(x, random);
      expect_gradient(density, x);
    }
    // Equal rates, and either side of the switch to the series.
    for (const double gap : {0.0, 5e-3, 2e-2}) {
      x[0] = x[1] - 10 * std::log(3.0) + gap;
      expect_gradient(density, x);
    }
  }
}

TEST(Compartmental, EqualRatesGiveTheLimit) {
  const LossCohort cohort{.losses = Array<double, 2>({1, 2}, 0.0)};
  const CompartmentalLayout layout(cohort, Variant::gaussian);
  std::vector<double> draw(layout.size);
  draw[0] = -10 * std::log(3.0);  // ker = kp = 1
  CompartmentalCurves curves(layout);
  curves.set(draw);
  const auto [open, paid] = curves.at(0, 1);
  EXPECT_NEAR(open.value, 0.7 * 2 * std::exp(-2), 1e-14);
  EXPECT_NEAR(paid.value, 0.7 * 0.8 * (1 - 3 * std::exp(-2)), 1e-14);
}

TEST(Compartmental, ChangeOfVariablesKeepsThePrior) {
  EffectPair pair;
  pair.precision = {40, 12, 9};
  pair.linear = {5, -3};
  const EffectPair::Lower factor{0.5, -0.2, 0.3};
  const auto effects = [&](double a, double b) { return pair.forward(factor, {0.3, -1}, {a, b}); };
  // The map is affine, so unit steps give its Jacobian.
  const auto right = effects(1.4, -0.7);
  const auto up = effects(0.4, 0.3);
  const auto u = effects(0.4, -0.7);
  const double jacobian = (right[0] - u[0]) * (up[1] - u[1]) - (right[1] - u[1]) * (up[0] - u[0]);
  const double first = u[0] / factor.first;
  const double second = (u[1] - factor.cross * first) / factor.second;
  EXPECT_NEAR(
      pair.log_prior(),
      std::log(jacobian / (factor.first * factor.second)) - 0.5 * (first * first + second * second),
      1e-12);
}

}  // namespace
}  // namespace forepanel
