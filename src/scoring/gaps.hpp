#pragma once

#include <cstddef>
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

/// Multiple comparisons with the best (Hsu 1984), for each of the panel's models. `losses` are
/// unscaled, and `best` has the least total. docs/significance.md says what is guaranteed.
[[nodiscard]] std::vector<Gap> gaps_to_best(const ForecastPanel& panel, const ScorePanel& losses,
                                            std::size_t best);

}  // namespace forepanel
