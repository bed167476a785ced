#pragma once

// The conformal quantile (Vovk et al. 2005): an order statistic, never interpolated.

#include <cstddef>
#include <span>

namespace forepanel {

/// The fewest scores from which a method may bound a miss rate of `alpha`: ceil(1 / alpha).
[[nodiscard]] std::size_t conformal_floor(double alpha);

/// ceil((1 - alpha)(n + 1)), counted from 1. It is 0 or exceeds `n` where no score has that rank.
[[nodiscard]] std::size_t conformal_rank(std::size_t n, double alpha);

/// The score of rank `conformal_rank`: infinity above the last rank, minus infinity below the
/// first. Reorders `scores`, which hold no NaN.
[[nodiscard]] double conformal_quantile(std::span<double> scores, double alpha);

/// The value that sorting would put at `position`. Reorders `values`, which hold no NaN.
[[nodiscard]] double order_statistic(std::span<double> values, std::size_t position);

}  // namespace forepanel
