#pragma once

#include <cstddef>
#include <vector>

#include "forepanel/scoring/ranked_board.hpp"
#include "gaps.hpp"

namespace forepanel {

/// The score whose cells and members the ranking uses.
[[nodiscard]] const ScorePanel& ranked_panel(const ForecastPanel& panel, bool is_scaled);

/// The sum, over the scaled cells, of their series' root mean squared scaled error.
[[nodiscard]] PreciseSum pooled_roots(const ForecastPanel& panel, std::size_t model);

/// Each model's gap to `best` in `PointErrors::score`, with the errors of the delta method.
[[nodiscard]] std::vector<Gap> point_gaps(const ForecastPanel& panel, bool is_scaled,
                                          std::size_t best);

}  // namespace forepanel
