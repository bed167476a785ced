#pragma once

// The rules of rules.hpp over whole arrays, with their arguments checked: one score for each cell.

#include <span>

#include "forepanel/core/array.hpp"
#include "forepanel/scoring/draws.hpp"

namespace forepanel::scores {

using PerCell = std::span<const double>;
using Result = Array<double, 1>;

[[nodiscard]] Result crps(PerCell observed, const Draws& draws, bool fair = false);
[[nodiscard]] Result pit(PerCell observed, const Draws& draws, PerCell jitter);
[[nodiscard]] Result logmeanexp(const Draws& log_densities);
[[nodiscard]] Result ess_kish(const Draws& log_densities);

[[nodiscard]] Result absolute_error(PerCell observed, PerCell forecast);
[[nodiscard]] Result squared_error(PerCell observed, PerCell forecast);

/// The absolute error divided by `scales`; NaN where the scale is zero.
[[nodiscard]] Result scaled_error(PerCell observed, PerCell forecast, PerCell scales);

// These four give one number for each row of (series, time).

[[nodiscard]] Result mase_scale(View<const double, 2> histories, int season_length);
[[nodiscard]] Result rmsse_scale(View<const double, 2> histories, int season_length);
[[nodiscard]] Result mase(View<const double, 2> observed, View<const double, 2> forecast,
                          PerCell scales);
[[nodiscard]] Result rmsse(View<const double, 2> observed, View<const double, 2> forecast,
                           PerCell scales);

[[nodiscard]] Result pinball(PerCell observed, PerCell quantiles, PerCell levels);
[[nodiscard]] Result interval_score(PerCell observed, PerCell lower, PerCell upper, PerCell alphas);
[[nodiscard]] Result coverage(PerCell observed, PerCell lower, PerCell upper);
[[nodiscard]] Result width(PerCell lower, PerCell upper);

/// `lower` and `upper` are (cell, interval), and `alphas` is (interval).
[[nodiscard]] Result weighted_interval_score(PerCell observed, PerCell median,
                                             View<const double, 2> lower,
                                             View<const double, 2> upper,
                                             std::span<const double> alphas);

}  // namespace forepanel::scores
