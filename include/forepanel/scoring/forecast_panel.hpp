#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "forepanel/scoring/cell_set.hpp"
#include "forepanel/scoring/scored_forecast.hpp"

namespace forepanel {

/// A sum of scores over some cells.
struct ScoreSum {
  double sum = 0;
  std::size_t n_cells = 0;

  /// NaN without cells: a missing score must not win.
  [[nodiscard]] double per_cell() const {
    return n_cells == 0 ? not_a_number : sum / static_cast<double>(n_cells);
  }
};

/// The cells on which one score compares its members.
struct ScorePanel {
  struct Entry {
    LossColumn losses;  ///< Unscaled; null if the model offers none.
    CellSet offered;
    bool is_member = false;
    std::string reason;  ///< Why the model can never have this score, if it cannot.
  };

  BoardScore score;
  std::vector<Entry> entries;  ///< (model)
  CellSet cells;               ///< Offered by every member and, if the score is scaled, scalable.

  /// "scored", or "na: " and a reason.
  [[nodiscard]] std::string status(std::size_t model) const;
};

/// Models on identical cells, separately for each score.
struct ForecastPanel {
  std::string task;
  std::string units;  ///< A label; it converts nothing.
  bool fair = false;
  CellsPtr cells;                   ///< All that any forecast holds.
  std::vector<std::string> models;  ///< In name order.
  std::vector<ScorePanel> scores;
  std::vector<std::vector<ScoredForecast::Declined>> declined;  ///< (model)
  std::vector<std::vector<LossColumn>> diagnostics;  ///< (model)(`Diagnostic`); null if not kept

  /// @throws Error with code `invalid_argument` if there is no such score.
  [[nodiscard]] const ScorePanel& operator[](std::string_view score) const;

  [[nodiscard]] std::vector<std::string> members(const ScorePanel& panel) const;

  /// A model's score over a panel's cells; none if it is not a member.
  [[nodiscard]] ScoreSum total(const ScorePanel& panel, std::size_t model) const;
  [[nodiscard]] ScoreSum of_cohort(const ScorePanel& panel, std::size_t model,
                                   std::size_t cohort) const;
  [[nodiscard]] ScoreSum of_window(const ScorePanel& panel, std::size_t model,
                                   std::size_t window) const;

  /// (cell), the terms of `total`, scaled if the score is; NaN off the panel and for a non-member.
  [[nodiscard]] std::vector<double> terms(const ScorePanel& panel, std::size_t model) const;

  /// (window), what divides a scaled score.
  [[nodiscard]] const std::vector<double>& scales_of(const ScorePanel& panel) const {
    return panel.score.kind->is_rooted ? cells->rms_scales : cells->scales;
  }

  /// (score), 16 hex digits of SHA-256 over the keys of its cells; empty if it has none.
  [[nodiscard]] std::vector<std::string> fingerprints() const;

  /// The panel as if only `kept` had been offered. It shares the losses. Membership is decided
  /// afresh, and a score whose members then share no cell is missing.
  [[nodiscard]] ForecastPanel restricted(const CellSet& kept) const;

  /// Restricted to the cells whose outcome is dated up to `limit`.
  [[nodiscard]] ForecastPanel until(Time limit) const;

  /// Derives each score's members and cells from what its entries offer.
  void intersect();
};

/// Joins forecasts by key; a model may come in several parts. Input order changes nothing.
///
/// Forecasts that share one `HoldoutCells` need no join: the panel keeps its cohorts' order and
/// copies no losses. Otherwise cohorts are ordered by id.
/// @throws Error with code `misaligned` if the forecasts cannot be compared. Its details hold the
///   refusal's name as `reason`, a `count` of offenders and the `first` of them.
[[nodiscard]] ForecastPanel align_panel(const std::vector<ScoredPtr>& forecasts,
                                        std::string units = {});

}  // namespace forepanel
