#pragma once

#include <cstddef>
#include <vector>

#include "forepanel/core/table.hpp"
#include "forepanel/models/components/components.hpp"
#include "forepanel/panel/future.hpp"
#include "forepanel/panel/origins.hpp"
#include "forepanel/panel/panel.hpp"

namespace forepanel {

/// Medians as sums of their parts, in target units, series by series.
struct Breakdown {
  /// `id`, `time`, the columns that place a row, and then: `trend`, `additive_total`,
  /// `multiplicative_total`, `ar_component` and `lagged_regressor_component`, which add up to
  /// `prediction`; `median_scaled`; a column for each of `terms`; and one for each of `levels`.
  Table table;
  std::vector<ComponentTerm> terms;
  std::vector<double> levels;
};

/// A fitted model that can say what its forecasts are made of.
class Explainable {
 public:
  virtual ~Explainable() = default;

  /// The forecast from `origins`, which are the model's own. `horizon` places a row, from 1.
  [[nodiscard]] virtual Breakdown explain(const Origins& origins, std::size_t horizon,
                                          const Future& future) const = 0;

  /// One-step fits of `history`, which has the model's series in their order. Rows are placed by
  /// `index`, from 0, and have `actual`, `fitted` and `residual`. The networks add nothing until
  /// a series has all their lags.
  [[nodiscard]] virtual Breakdown explain_history(const Panel& history) const = 0;
};

}  // namespace forepanel
