#pragma once

#include <cstddef>
#include <vector>

#include "forepanel/core/table.hpp"
#include "forepanel/panel/model.hpp"

namespace forepanel {

/// A fitted model with parameters of its own for each series.
class PerSeriesFit : public FittedModel {
 public:
  /// `model`, the form that was fitted in words, and then its parameters by name.
  [[nodiscard]] virtual Value::Map summary(std::size_t series) const = 0;

  /// The one-step forecast of each row of the panel that it was fitted to; NaN where it has none.
  [[nodiscard]] virtual std::vector<double> fitted_values(const Panel& history) const = 0;
};

/// A row for each series: `id` and the entries of its summary.
/// @throws Error with code `unsupported` for a model that all series share.
[[nodiscard]] Table summary_table(const FittedModel& fitted, const std::vector<std::string>& ids);

/// A row for each row of the panel that was fitted: `id`, `time`, `target`, `fitted`, `residual`.
[[nodiscard]] Table fitted_table(const Model& model, const FittedModel& fitted,
                                 const Panel& history);

}  // namespace forepanel
