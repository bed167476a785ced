#pragma once

// Scoring rules on plain numbers. Lower is better, except for densities, and NaN in gives NaN out.

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "forepanel/core/array.hpp"
#include "forepanel/core/interval_score.hpp"
#include "forepanel/core/pinball.hpp"
#include "forepanel/scoring/draws.hpp"

namespace forepanel {

[[nodiscard]] inline double absolute_error(double observed, double forecast) {
  return std::abs(observed - forecast);
}

[[nodiscard]] inline double squared_error(double observed, double forecast) {
  return (observed - forecast) * (observed - forecast);
}

/// 1 if the outcome lies within the bounds or on one, else 0.
[[nodiscard]] inline double covered(double observed, double lower, double upper) {
  if (std::isnan(observed) || std::isnan(lower) || std::isnan(upper)) return not_a_number;
  return lower <= observed && observed <= upper ? 1 : 0;
}

/// The score of a median and central intervals at levels 1 - alpha (Bracher et al. 2021).
[[nodiscard]] double weighted_interval_score(double observed, double median,
                                             std::span<const double> lower,
                                             std::span<const double> upper,
                                             std::span<const double> alphas);

/// What the log densities of one outcome, one for each posterior draw, come to.
struct DensityScore {
  double elpd = 0;      ///< The log of the mean density; -inf if every density is zero.
  double ess_kish = 0;  ///< The effective number of draws (Kish 1965); 0 if every density is zero.
};

[[nodiscard]] DensityScore density_score(std::span<const double> log_densities);

/// The probability integral transform: the outcome's rank among draws in any order, from 0 to 1.
/// `jitter` places it among its ties; a uniform one makes a calibrated forecast's exactly uniform.
[[nodiscard]] double pit(double observed, std::span<const double> draws, double jitter = 0.5);

/// The CRPS of ascending draws. `fair` is unbiased for independent draws (Ferro 2014).
[[nodiscard]] double crps_of_sorted(double observed, std::span<const double> draws, bool fair);

/// The quantile of ascending draws, interpolated linearly.
[[nodiscard]] double quantile_of_sorted(std::span<const double> draws, double level);

/// The mean of |y(t) - y(t - season_length)| over the pairs that have no NaN; NaN if none has.
[[nodiscard]] double mase_scale(std::span<const double> history, int season_length);

/// `mase_scale` of the first `lengths[k]` values, for ascending lengths, in one pass.
[[nodiscard]] std::vector<double> mase_scales(std::span<const double> history, int season_length,
                                              std::span<const std::size_t> lengths);

/// Like `mase_scales`, but the root of the mean squared change, as in the M5 competition.
[[nodiscard]] std::vector<double> rmsse_scales(std::span<const double> history, int season_length,
                                               std::span<const std::size_t> lengths);

}  // namespace forepanel
