#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "forepanel/core/array.hpp"
#include "forepanel/panel/calendar.hpp"
#include "forepanel/panel/forecast.hpp"

namespace forepanel {

/// The mean error of seasonal naive on `history`, or of naive if that is no longer than a cycle.
[[nodiscard]] double error_scale(std::span<const double> history, const Calendar& calendar);

/// How far errors may reach where `history` has no `error_scale`. A long history that repeats
/// exactly gives 0. A short one may do so by chance, and gives its changes or else its size.
[[nodiscard]] double untested_reach(std::span<const double> history, const Calendar& calendar);

/// The unit in which a forecast's errors are measured: how far its own 80% interval reaches on
/// each side of the median. Errors in this unit compare across series, steps and seasons.
class Spread {
 public:
  /// `scales` hold each series' `error_scale`. A little of that is added, so that
  /// a side with no width, as for sparse counts, still measures its errors.
  Spread(const Forecast& forecast, std::span<const double> scales);

  [[nodiscard]] double below(std::size_t series, std::size_t step) const {
    return reach_(series, step, 0);
  }
  [[nodiscard]] double above(std::size_t series, std::size_t step) const {
    return reach_(series, step, 1);
  }

  /// The least reach of any side of a series.
  [[nodiscard]] double least(std::size_t series) const { return least_[series]; }

  /// Makes every side of a series reach at least so far.
  void widen(std::size_t series, double least);

  /// The size of `error`, outcome minus median, in this unit; NaN if there is no unit.
  [[nodiscard]] double measure(std::size_t series, std::size_t step, double error) const;

  /// The size that a normal error exceeds with probability `alpha`.
  [[nodiscard]] static double normal_size(double alpha);

 private:
  Array<double, 3> reach_;     ///< (series, step, side)
  std::vector<double> least_;  ///< (series)
};

}  // namespace forepanel
