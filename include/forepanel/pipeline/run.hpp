#pragma once

#include <optional>

#include "forepanel/core/saved.hpp"
#include "forepanel/core/table.hpp"
#include "forepanel/panel/note.hpp"
#include "forepanel/panel/panel.hpp"
#include "forepanel/panel/rows.hpp"
#include "forepanel/pipeline/options.hpp"

namespace forepanel {

/// What the main job produced, and what it started from.
struct Run {
  RunOptions options;
  Panel history;
  Table forecast;     ///< `id`, `time`, `forecast`, `forecast-median` and the bounds.
  Table leaderboard;  ///< A row for each model, best first.
  Notes notes;        ///< Every fallback; those on the whole panel first, then by series.
  Value summary;      ///< What was inferred and chosen.
  std::optional<Table> kept_backtests;  ///< With `save_backtests`. A saved run does not hold them.

  /// `id`, `time`, `cutoff`, `target` and, for each model, its mean, median and own bounds, named
  /// as in `forecast`. Unless they were kept, the backtests are run again.
  [[nodiscard]] Table backtests() const;

  [[nodiscard]] Saved save() const;
  [[nodiscard]] static Run load(const Saved& saved);
};

/// The main job: backtest, rank, calibrate, refit and forecast.
///
/// Every series gets a forecast and finite, nested bounds. Nothing that serves a series was
/// learned from rows dated after its end. Every covariate of the panel is used in its role.
/// `future` has the known-future ones for the steps to be forecast, and `notes` are those of
/// building the panel.
/// @throws Error with code `invalid_data` if a future value is missing.
[[nodiscard]] Run run_forecast(const Panel& history, const RunOptions& options,
                               const Rows* future = nullptr, Notes notes = {});

/// The same from a long table. Without `future`, rows after a series' last value stand in for it.
/// @throws Error with code `invalid_data` if the rows do not form a panel.
[[nodiscard]] Run run_forecast(const Rows& rows, const RunOptions& options,
                               const Rows* future = nullptr);

}  // namespace forepanel
