#pragma once

// One order for models that have several scores, and whether its gaps are more than luck.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "forepanel/core/table.hpp"
#include "forepanel/scoring/forecast_panel.hpp"

namespace forepanel {

/// The two errors by which a model is ranked; NaN if it has none.
///
/// Either alone can be won with a useless forecast. On sparse demand a median of zero has the
/// least absolute error whatever the mean is, and the mean is what gets added up.
struct PointErrors {
  double of_median = not_a_number;  ///< MASE, or the mean absolute error.
  double of_mean = not_a_number;    ///< RMSSE, or the root mean squared error.

  /// Their geometric mean.
  [[nodiscard]] double score() const;
};

/// MASE and RMSSE of each model. The root is taken over all the cells of a series: that of one
/// short window would be an absolute error again.
[[nodiscard]] std::vector<PointErrors> scaled_errors(const ForecastPanel& panel);

/// The positions of `scores`, least first and NaN last. Ties keep their order.
[[nodiscard]] std::vector<std::size_t> best_first(std::span<const double> scores);

/// A row for each model, best first; docs/compare.md lists the columns. The panel needs the scores
/// `mase`, `absolute_error` and `squared_error`. Without scales it is ranked by unscaled errors.
///
/// `models` breaks ties, and may name some that the panel lacks. Default: the panel's own.
[[nodiscard]] Table ranked_board(const ForecastPanel& panel, std::vector<std::string> models = {});

/// Scales the windows whose history is no longer than a season by the naive error instead.
void scale_young_windows(HoldoutCells& cells, const Panel& history);

}  // namespace forepanel
