#pragma once

#include <span>

#include "forepanel/core/random.hpp"

namespace forepanel {

/// A random walk around a bending trend. The bends absorb most of it, so the residuals hide it,
/// and the trend's last level and slope are less certain than independent errors would make them.
///
/// Times are in training periods, from the end of that period.
struct Wander {
  double variance = 0;  ///< Of the walk over one training period.

  /// From a series' departures from any straight line: what a change over a fifth of the series
  /// varies by, beyond a change over one row.
  [[nodiscard]] static Wander of(std::span<const double> departures);

  /// What it adds to the variance of the forecast for `time`.
  [[nodiscard]] double variance_at(double time) const;

  /// Adds one path of those errors to `path`, at ascending `times`.
  void add_path(Random& random, std::span<const double> times, std::span<double> path) const;

  static void fields(auto& self, auto&& visit) { visit("variance", self.variance); }
};

}  // namespace forepanel
