#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "forepanel/core/array.hpp"
#include "forepanel/panel/forecast.hpp"
#include "forepanel/scoring/absence.hpp"
#include "forepanel/scoring/cells.hpp"
#include "forepanel/scoring/rules.hpp"
#include "forepanel/scoring/scores.hpp"

namespace forepanel {

/// One loss for each cell; NaN where the model offers none.
using LossColumn = std::shared_ptr<const Array<double, 1>>;

/// Any tool's forecasts, one for each row.
///
/// Draws supply whatever else is lacking, and a mean or a median stands in for the other.
struct ForecastArrays {
  std::span<const std::int64_t> cells;          ///< (row), its cell; a negative one skips the row.
  std::optional<std::span<const double>> mean;  ///< (row)
  std::optional<std::span<const double>> median;   ///< (row)
  std::vector<std::span<const double>> quantiles;  ///< (level)(row), at the options' levels
  std::optional<Draws> draws;
  bool exact = false;  ///< The draws may be a true point mass.
};

/// One model's losses on some or all of a set of cells. Forecasts are scored as they arrive and
/// are not kept. Several threads may add or decline different windows at once.
///
///   auto cells = std::make_shared<const HoldoutCells>(HoldoutCells::of(panel, plan, horizon));
///   auto theta = std::make_shared<ScoredForecast>("theta", cells, options);
///   theta->add(windows, forecast);  // For each forecast of the backtest.
///   Table board = leaderboard(align_panel({theta, naive}));
class ScoredForecast {
 public:
  /// An absence, for one cohort or for all.
  struct Declined {
    Axis axis;
    std::optional<std::size_t> cohort;
    Absence absence;
  };

  ScoredForecast(std::string model, CellsPtr cells, const ScoreOptions& options = {});

  /// Scores series `i` of `forecast` on `windows[i]`. Where it is not finite, that axis of the
  /// window is `scoring_refused`.
  void add(std::span<const SeriesCutoff> windows, const Forecast& forecast);

  /// Scores the rows on each axis that they supply and that was not declined.
  /// @throws Error with code `invalid_data`, and scores nothing, for a value that is not finite,
  ///   crossed quantiles, or draws that repeat a point forecast.
  void add(const ForecastArrays& arrays);

  /// Says why an axis is absent. Cells that are neither scored nor declined are `not_offered`.
  void decline(Axis axis, Absence absence, std::optional<std::size_t> cohort = {});

  [[nodiscard]] const std::string& model() const { return model_; }
  [[nodiscard]] const CellsPtr& cells() const { return cells_; }
  [[nodiscard]] const ScoreOptions& options() const { return options_; }
  [[nodiscard]] const std::vector<BoardScore>& scores() const { return scores_; }
  [[nodiscard]] const std::vector<Declined>& declined() const { return declined_; }

  /// The unscaled losses behind a score; null if none was offered.
  [[nodiscard]] LossColumn losses(const BoardScore& score) const;

 private:
  struct Loss {
    BoardScore score;
    std::size_t first_level = 0;  ///< Of the score's levels, in those of the options.
    std::shared_ptr<Array<double, 1>> column;
  };

  [[nodiscard]] bool wants(Axis axis) const;
  [[nodiscard]] bool is_declined(Axis axis) const;
  /// Allocates the columns of an axis, so that one which never arrives costs nothing.
  void open(Axis axis);
  /// Completes `forecast` for each loss of the axis. `quantiles` are at all the options' levels.
  void store(Axis axis, std::size_t cell, std::span<const double> quantiles,
             CellForecast& forecast);

  std::string model_;
  CellsPtr cells_;
  ScoreOptions options_;
  std::vector<BoardScore> scores_;
  std::vector<Loss> losses_;
  std::vector<Declined> declined_;
  mutable std::mutex mutex_;  ///< Guards `declined_` and the allocation of columns.
};

using ScoredPtr = std::shared_ptr<const ScoredForecast>;

}  // namespace forepanel
