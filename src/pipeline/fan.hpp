#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "forepanel/panel/forecast.hpp"
#include "pipeline/widths.hpp"

namespace forepanel {

[[nodiscard]] inline double floored(double value, bool has_floor) {
  return has_floor && value <= 0 ? 0 : value;
}

/// The calibrated distribution of each step of one forecast.
struct Fan {
  struct Step {
    double mean = 0;
    double median = 0;
    double centre =
        0;  ///< What errors are measured from: the median, or the mean if that is 0 often.
    double below = 0;  ///< The corrected reach on each side.
    double above = 0;
  };

  const Widths* widths = nullptr;
  bool has_floor = false;  ///< Nothing is below 0.
  bool is_whole = false;   ///< Quantiles are rounded.
  std::vector<Step> steps;

  /// Fills `out` (step, level) at ascending standard normal `scores`. The median lies between the
  /// lower and the upper ones.
  void quantiles(std::span<const double> scores, View<double, 2> out) const;
};

/// The forecast with a row for each of `fans`, which have one length. It borrows their widths.
[[nodiscard]] Forecast forecast_of(std::vector<std::uint64_t> keys, std::vector<Fan> fans);

/// The standard normal quantiles of the bounds of central intervals, given in percent; ascending.
[[nodiscard]] std::vector<double> interval_scores(std::span<const double> coverages);

}  // namespace forepanel
