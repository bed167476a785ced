#pragma once

// One order for models that have several scores, and whether its gaps are more than luck.

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "forepanel/core/precise_sum.hpp"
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

/// The sums behind a board's scores. Those of disjoint sets of cohorts add up, in any order.
struct BoardTotals {
  struct Total {
    PreciseSum sum;
    std::int64_t n_cells = 0;
    std::int64_t n_offered = 0;

    static void fields(auto& self, auto&& visit) {
      visit("sum", self.sum);
      visit("n_cells", self.n_cells);
      visit("n_offered", self.n_offered);
    }
  };

  std::map<std::pair<std::string, std::string>, Total> totals;  ///< By model and score.

  [[nodiscard]] static BoardTotals of(const ForecastPanel& panel);
  void add(const BoardTotals& other);

  static void fields(auto& self, auto&& visit) { visit("totals", self.totals); }
};

/// A row for each model, best first; docs/compare.md lists the columns. The panel needs the scores
/// `mase`, `absolute_error` and `squared_error`. Without scales it is ranked by unscaled errors.
///
/// `models` breaks ties, and may name some that the panel lacks. Default: the panel's own.
[[nodiscard]] Table ranked_board(const ForecastPanel& panel, std::vector<std::string> models = {});

/// The board of more cohorts than `sample` holds. Scores come from their `totals`, and the tests of
/// the gaps from the sample.
[[nodiscard]] Table ranked_board(const ForecastPanel& sample, std::vector<std::string> models,
                                 const BoardTotals& totals);

/// Scales the windows whose history is no longer than a season by the naive error instead.
void scale_young_windows(HoldoutCells& cells, const Panel& history);

}  // namespace forepanel
