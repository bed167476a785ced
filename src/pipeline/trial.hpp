#pragma once

#include <memory>
#include <string>
#include <vector>

#include "forepanel/backtest/attempt.hpp"
#include "forepanel/scoring/scored_forecast.hpp"
#include "pipeline/setup.hpp"

namespace forepanel {

/// One model's backtest, reduced to what ranking and calibration need.
struct Trial {
  ModelPtr model;
  ScoredPtr scored;
  Array<float, 3> errors;  ///< (series, step, window), by `Spread::measure`; NaN if absent
  Failures failures;
  /// (column, cell): the mean, the median and `Setup::kept_levels`. Empty unless they are kept.
  Array<double, 2> forecasts;
};

/// Backtests every model of the roster on the same cells.
[[nodiscard]] std::vector<Trial> run_trials(const Panel& panel, const Setup& setup);

/// The share of the job's progress that the trials take.
inline constexpr double trials_progress = 0.7;

/// Why a model refused a series, without the way out: the main job takes its own.
[[nodiscard]] std::string cause_of(const Failure& failure);

}  // namespace forepanel
