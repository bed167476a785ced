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
/// Draws supply the points, quantiles and intervals that are lacking, pairs of quantiles supply
/// intervals, and a mean or a median stands in for the other.
struct ForecastArrays {
  std::span<const std::int64_t> cells;          ///< (row), its cell; a negative one skips the row.
  std::optional<std::span<const double>> mean;  ///< (row)
  std::optional<std::span<const double>> median;   ///< (row)
  std::vector<std::span<const double>> quantiles;  ///< (level)(row), at the options' levels
  std::vector<std::span<const double>> lower;      ///< (level)(row), at the options' coverages
  std::vector<std::span<const double>> upper;      ///< (level)(row)
  std::optional<Draws> draws;
  std::optional<Draws> log_density;        ///< Of the outcome, under each draw of the parameters.
  std::span<const Time> calibrated_until;  ///< (row) or empty: the last outcome that tuned it.
  bool exact = false;  ///< The draws may be a true point mass, and the density in closed form.
  bool strict = true;  ///< Otherwise bad values make that axis of their cohort `scoring_refused`.
  std::string refusal_detail;  ///< If set, stands for the problem in such an absence.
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
    bool is_inherited = false;  ///< From the axis that would have supplied this one.
  };

  ScoredForecast(std::string model, CellsPtr cells, const ScoreOptions& options = {});

  /// Scores series `i` of `forecast` on `windows[i]`. Where it is not finite, that axis of the
  /// window is `scoring_refused`.
  void add(std::span<const SeriesCutoff> windows, const Forecast& forecast);

  /// Scores the rows on each axis that they supply and that was not declined.
  /// @throws Error with code `invalid_data`, and scores nothing, for a value that is not finite,
  ///   (a log density may be -inf), crossed quantiles, or draws that repeat a point forecast.
  ///   On loss triangles, the draws and the density must each be given or declined.
  void add(const ForecastArrays& arrays);

  /// Says why an axis is absent. Cells that are neither scored nor declined are `not_offered`.
  void decline(Axis axis, Absence absence, std::optional<std::size_t> cohort = {});

  [[nodiscard]] const std::string& model() const { return model_; }
  [[nodiscard]] const CellsPtr& cells() const { return cells_; }
  [[nodiscard]] const ScoreOptions& options() const { return options_; }
  [[nodiscard]] const std::vector<BoardScore>& scores() const { return scores_; }
  [[nodiscard]] const std::vector<Declined>& declined() const { return declined_; }

  /// The unscaled losses behind a score, or one of the `diagnostic_columns`; null if none was
  /// offered.
  [[nodiscard]] LossColumn losses(const BoardScore& score) const;

 private:
  struct Loss {
    BoardScore score;
    std::size_t first_level = 0;  ///< Of the score's levels, in those of the options.
    std::shared_ptr<Array<double, 1>> column;
    bool is_diagnostic = false;
  };

  [[nodiscard]] bool wants(Axis axis) const;
  [[nodiscard]] bool is_declined(Axis axis) const;
  /// Declines an axis that was neither given nor declined.
  void decline_lacking(Axis axis);
  void add_axis(Axis axis, std::span<const SeriesCutoff> windows, const Forecast& forecast);
  /// Allocates the columns of an axis, so that one which never arrives costs nothing.
  void open(Axis axis, bool with_diagnostics);
  /// Keeps each loss of the axis. `forecast` is at all the options' levels.
  void store(Axis axis, std::size_t cell, const CellForecast& forecast);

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
