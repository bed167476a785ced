#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "forepanel/scoring/forecast_panel.hpp"

namespace forepanel {

/// How a model stands against the best.
struct Gap {
  double se = not_a_number;  ///< Of the difference per cell.
  double p_value = not_a_number;
  std::string verdict = "unranked";
  std::string detail = "there is no point forecast on the shared cells";
};

/// A model's losses, with its widest `gaps` (cohort) to the `least` losses shrunk to the widest of
/// the other series.
///
/// One wild series inflates the standard error as much as the gap, and holds the statistic near 1.
/// Only gaps that count against the model are shrunk, so its score can only improve.
[[nodiscard]] LossColumn tamed_losses(const HoldoutCells& cells, const LossColumn& losses,
                                      const LossColumn& least, std::span<const double> gaps);

/// Multiple comparisons with the best (Hsu 1984), for each of the panel's models. `best` has the
/// least total of `plain`, and `tame` is that score of tamed losses. docs/significance.md says
/// what is guaranteed.
[[nodiscard]] std::vector<Gap> gaps_to_best(const ForecastPanel& panel, const ScorePanel& plain,
                                            const ScorePanel& tame, std::size_t best);

}  // namespace forepanel
