#pragma once

// What sums of forecasts have in common, whether over steps or over series. Their bounds come from
// the errors of earlier sums; these are the first guesses that such errors correct.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "pipeline/fan.hpp"
#include "pipeline/tally.hpp"

namespace forepanel {

inline constexpr double usual_correlation = 0.35;

/// The reach of a sum whose terms' errors are equally correlated.
[[nodiscard]] inline double joint_reach(const GroupStep& sum,
                                        double correlation = usual_correlation) {
  const double together = sum.reach.value() * sum.reach.value();
  return std::sqrt(std::lerp(sum.squared_reach.value(), together, correlation));
}

/// What the total of the first `n_steps` counts for, if each step of its forecast has `weight`.
[[nodiscard]] inline double lead_weight(double weight, std::size_t horizon, std::size_t n_steps) {
  return std::min(weight * static_cast<double>(horizon) / static_cast<double>(n_steps), 1.0);
}

/// `mean`, then its bounds at `scores`. `reach` is the first guess.
[[nodiscard]] inline std::vector<double> bounded_total(double mean, double reach,
                                                       const Signs::Values& signs, std::size_t step,
                                                       bool has_floor, const Widths& widths,
                                                       std::span<const double> scores) {
  std::vector<double> total(1 + scores.size(), 0);
  widths.multiples(step, scores, std::span(total).subspan(1));
  const double unit = reach * widths.correction(signs);
  for (double& value : total) value = floored(mean + value * unit, has_floor);
  return total;
}

}  // namespace forepanel
