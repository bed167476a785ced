#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "forepanel/backtest/plan.hpp"
#include "forepanel/conformal/windows.hpp"
#include "forepanel/panel/model.hpp"

namespace forepanel {

/// Which cutoffs a calibration backtests.
struct WindowPlan {
  std::size_t n_windows = 1;
  std::size_t step_size = 1;
  std::size_t refit_every = 0;  ///< 0 fits only at the first cutoff.
  bool aligned = false;         ///< One window for each distinct cutoff, instead of each age.

  /// Without the windows that lie before the start of the `longest` series.
  /// @throws Error with code `too_short` if that leaves none.
  [[nodiscard]] Plan cutoffs(std::size_t horizon, std::size_t longest) const;
};

/// The forecasts of `model` over rolling cutoffs, ready to calibrate on: its means, or with
/// `levels` its quantiles on a last axis. `notes` gets the series that the model failed on.
[[nodiscard]] Windows backtest_windows(const Model& model, const Panel& panel, std::size_t horizon,
                                       const WindowPlan& plan, std::span<const double> levels,
                                       Notes& notes);

/// The horizon that a model was set up for, or else one season.
[[nodiscard]] std::size_t usual_horizon(const Model& model, const Calendar& calendar);

/// (series): the training row, possibly outside them, at which each row of a history matrix starts.
[[nodiscard]] std::vector<std::int64_t> locate_history(const Reals& train, const Reals& history);

/// The series of `train` with the values of a history matrix, and `ahead` further rows without.
///
/// A matrix has no dates, so each row takes those of the training rows that it repeats, and with
/// them their covariates. A row that repeats none ends where its training series ends.
[[nodiscard]] Panel date_history(const Panel& train, const Reals& history, std::size_t ahead = 0);

/// Forecasts from the end of a history matrix: means (series, step), or with `levels` quantiles
/// (series, step, level). `features` (series, 1, step, covariate) are the known-future covariates;
/// without them the training rows supply what they can.
[[nodiscard]] Reals forecast_history(const FittedModel& fitted, const Panel& train,
                                     const Reals& history, std::size_t horizon,
                                     const Reals& features, std::span<const double> levels);

}  // namespace forepanel
