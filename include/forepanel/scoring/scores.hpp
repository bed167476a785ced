#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "forepanel/core/options.hpp"
#include "forepanel/scoring/absence.hpp"
#include "forepanel/scoring/rules.hpp"

namespace forepanel {

/// One cell while it is being scored. A loss reads only the members of its axis.
struct CellForecast {
  double observed = 0;
  double mean = 0;
  double median = 0;
  std::span<const double> levels;     ///< Of the quantiles, or of the intervals in percent.
  std::span<const double> quantiles;  ///< At `levels`.
  std::span<const double> lower;      ///< At `levels`.
  std::span<const double> upper;      ///< At `levels`.
  std::span<const double> draws;      ///< Ascending.
  DensityScore density;
  std::size_t n_densities = 1;  ///< The draws behind `density`.
  bool fair = false;
};

/// A row of the table of scores.
struct ScoreKind {
  std::string_view name;
  Axis axis;
  double (*loss)(const CellForecast&);
  bool is_scaled = false;  ///< Divided by the window's in-sample seasonal naive error.
  bool higher_is_better = false;
  bool is_ranked = true;      ///< A coverage is not: it should be near its level.
  bool is_rooted = false;     ///< Each cell counts as the root of its window's mean loss.
  bool joins_levels = false;  ///< One score covers all levels.
};

[[nodiscard]] std::span<const ScoreKind> score_kinds();

/// A score of a board: a kind and, on the quantile and interval axes, its levels.
struct BoardScore {
  std::string name;  ///< Such as "mase" or "pinball_0.9".
  const ScoreKind* kind = nullptr;
  std::vector<double> levels;

  /// Whether the two differ at most in their scale, so that one column of losses serves both.
  [[nodiscard]] bool has_loss_of(const BoardScore& other) const {
    return kind->loss == other.kind->loss && levels == other.levels;
  }
};

/// Figures that are kept for each cell like losses, but have no panel.
enum class Diagnostic : std::uint8_t { ess_kish, n_draws_density, n_draws_sample };

/// In the order of `Diagnostic`.
[[nodiscard]] std::span<const BoardScore> diagnostic_columns();

/// What a forecast is scored with. Each distinct loss keeps 8 bytes for each cell.
struct ScoreOptions {
  std::string task = "backtest";
  std::vector<std::string> scores;
  std::vector<double> levels = {0.1, 0.5, 0.9};
  std::vector<double> coverages;
  bool each_level = true;
  bool fair = false;
  int n_draws = 20;

  static void options(auto& self, auto&& visit) {
    visit("task", self.task, any_value(), "Names the protocol. Only equal tasks are compared.");
    visit("scores", self.scores, any_value(), "The scores to keep. Default: all.");
    visit("levels", self.levels, strictly_between(0, 1), "Quantile levels of the pinball loss.");
    visit("coverages", self.coverages, strictly_between(0, 100),
          "Levels of the intervals, in percent. Default: those that pairs of `levels` enclose.");
    visit("each_level", self.each_level, any_value(),
          "Make each quantile level a score of its own; otherwise score their mean.");
    visit("fair", self.fair, any_value(),
          "Use the CRPS estimator that is unbiased for independent draws.");
    visit("n_draws", self.n_draws, between(2, 10'000),
          "Evenly spaced quantiles that stand in for the draws of a fitted model's forecast.");
  }

  void check() const;

  /// Checked, with the default `coverages` filled in, and rounded so that 1 - 0.9 is 0.1.
  [[nodiscard]] ScoreOptions resolved() const;

  /// The quantile levels that bound the intervals, ascending.
  [[nodiscard]] std::vector<double> bound_levels() const;

  /// The chosen scores, in the order of the table and then of `levels`.
  [[nodiscard]] std::vector<BoardScore> list() const;
};

}  // namespace forepanel
