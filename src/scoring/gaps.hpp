#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "paired_losses.hpp"

namespace forepanel {

/// How a model stands against the best.
struct Gap {
  double se = not_a_number;  ///< Of the difference per cell.
  double p_value = not_a_number;
  std::string verdict = "unranked";
  std::string detail = "there is no point forecast on the shared cells";
};

/// The widest of a model's `gaps` (cohort) to the best model that does not count as wild.
///
/// One wild series inflates the standard error as much as the gap, and holds the statistic near 1.
/// Shrinking the gaps above this one can only improve the model's score.
[[nodiscard]] double widest_tame_gap(std::span<const double> gaps);

/// Multiple comparisons with the best (Hsu 1984), for each model, on the cells and members of
/// `score`. `best` has the least total of `plain`, and `tame` has the wild gaps shrunk.
/// docs/significance.md says what is guaranteed.
[[nodiscard]] std::vector<Gap> gaps_to_best(const HoldoutCells& cells, const ScorePanel& score,
                                            const WindowLoss& plain, const WindowLoss& tame,
                                            std::size_t best);

}  // namespace forepanel
