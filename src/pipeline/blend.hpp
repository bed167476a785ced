#pragma once

#include <vector>

#include "pipeline/clues.hpp"
#include "pipeline/fan.hpp"
#include "pipeline/opinions.hpp"

namespace forepanel {

/// The weighted average of the models' forecasts of one series, before calibration.
struct Blend {
  std::vector<Fan::Step> steps;      ///< With the first guess at each reach.
  std::vector<Signs::Values> signs;  ///< (step), without those of the series' own errors

  /// `opinions` are (model, step), and `weights` (point, model) are 0 for an absent model.
  [[nodiscard]] static Blend of(View<const Opinion, 2> opinions, View<const double, 2> weights,
                                const Clues& clues, bool has_floor);
};

}  // namespace forepanel
