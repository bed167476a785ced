#pragma once

// Seasonal-trend decomposition by loess (Cleveland et al. 1990), without robustness weights. The
// time is linear in the length, whatever the period.

#include <cstddef>
#include <span>
#include <vector>

namespace forepanel {

/// The remainder is what is left of the series.
struct StlParts {
  std::vector<double> trend;
  std::vector<double> season;
};

/// Decomposes `y`, which has at least two cycles of `period` >= 2 and no missing value. Each phase
/// is smoothed by a weighted mean over `cycles`, an odd number of at least 3.
[[nodiscard]] StlParts stl(std::span<const double> y, std::size_t period, std::size_t cycles = 11);

/// 1 - var(remainder) / var(remainder + season), within [0, 1] (Wang, Smith and Hyndman 2006). It
/// is 0 unless `y` is longer than two cycles and departs from a line. `y` has no missing value.
[[nodiscard]] double seasonal_strength(std::span<const double> y, std::size_t period);

}  // namespace forepanel
