#pragma once

// The conformal quantile (Vovk et al. 2005): an order statistic, never interpolated.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

namespace forepanel {

/// A ceiling that forgives rounding: 1 / (1 - 0.9) is 10.000000000000002 in doubles.
[[nodiscard]] inline std::size_t forgiving_ceil(double x) {
  const double ceiling = std::min(std::max(0.0, std::ceil(x - 1e-9)), 0x1p62);
  return static_cast<std::size_t>(static_cast<std::int64_t>(ceiling));
}

/// The fewest scores from which a method may bound a miss rate of `alpha`: ceil(1 / alpha).
[[nodiscard]] std::size_t conformal_floor(double alpha);

/// ceil((1 - alpha)(n + 1)), counted from 1. It is 0 or exceeds `n` where no score has that rank.
[[nodiscard]] inline std::size_t conformal_rank(std::size_t n, double alpha) {
  return forgiving_ceil((1 - alpha) * static_cast<double>(n + 1));
}

/// The score of rank `conformal_rank`: infinity above the last rank, minus infinity below the
/// first. Reorders `scores`, which hold no NaN.
[[nodiscard]] double conformal_quantile(std::span<double> scores, double alpha);

/// The value that sorting would put at `position`. Reorders `values`, which hold no NaN.
[[nodiscard]] double order_statistic(std::span<double> values, std::size_t position);

struct WeightedScore {
  double score = 0;
  double weight = 0;  ///< Finite and not negative.
};

/// The cumulative weight that the weighted quantile must reach, less an allowance for rounding:
/// (1 - alpha)(total + test_weight). No score reaches it if it exceeds `total`.
[[nodiscard]] inline double weighted_target(double total, double test_weight, double alpha) {
  return (1 - alpha) * (total + test_weight) - 1e-9 * total;
}

/// The smallest score whose cumulative weight reaches `weighted_target` (Tibshirani et al. 2019),
/// or infinity if none does. Reorders `scores`, which hold no NaN.
[[nodiscard]] double weighted_conformal_quantile(std::span<WeightedScore> scores,
                                                 double test_weight, double alpha);

/// Kish's (sum of weights)^2 / (sum of squares), to which the floor applies; 0 without weight.
[[nodiscard]] double effective_sample_size(std::span<const WeightedScore> scores);

}  // namespace forepanel
