#pragma once

#include <span>
#include <vector>

#include "forepanel/core/array.hpp"

namespace forepanel::lanes {

/// The levels at which distributions are tabulated to be mixed.
struct Grid {
  std::vector<double> levels;  ///< Ascending, with 0.5.
  std::vector<double> scores;  ///< Their standard normal quantiles.

  /// Even steps in the normal score, plus the levels that a model learned.
  [[nodiscard]] static Grid with(std::span<const double> own_levels);

  /// The quantile at a normal score, from those at the grid's levels.
  [[nodiscard]] double interpolate(std::span<const double> quantiles, double score) const;
};

/// Fills `out` (level) with the quantiles of the equal mixture of `parts` (part, level). Each
/// part's distribution function is linear between its quantiles.
void mix(View<const double, 2> parts, std::span<const double> levels, std::span<double> out);

}  // namespace forepanel::lanes
