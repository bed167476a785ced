#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "forepanel/panel/forecast.hpp"
#include "pipeline/demands.hpp"
#include "pipeline/launches.hpp"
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
    double below = 0;  ///< The corrected reach on each side of the median.
    double above = 0;
    double correction = 1;  ///< What the first reaches were multiplied by.
  };

  const Widths* widths = nullptr;
  bool has_floor = false;              ///< Nothing is below 0.
  std::optional<Demands> demands;      ///< Of a sparse series, whose reaches only serve totals.
  const Launches* launches = nullptr;  ///< Of an all-zero series, in place of all the above.
  std::vector<Step> steps;

  /// Fills `out` (step, level) at ascending standard normal `scores`. The median lies between the
  /// lower and the upper ones.
  void quantiles(std::span<const double> scores, View<double, 2> out) const;
};

/// The forecast with a row for each of `fans`, which have one length. It borrows their lessons.
[[nodiscard]] Forecast forecast_of(std::vector<std::uint64_t> keys, std::vector<Fan> fans);

/// The standard normal quantiles of the bounds of central intervals, given in percent; ascending.
[[nodiscard]] std::vector<double> interval_scores(std::span<const double> coverages);

}  // namespace forepanel
