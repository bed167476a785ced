#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "forepanel/backtest/plan.hpp"
#include "forepanel/panel/model.hpp"
#include "forepanel/pipeline/options.hpp"

namespace forepanel {

/// What the job will try. It follows from the options and the panel's shape, never its values.
struct Setup {
  std::vector<ModelPtr> roster;  ///< In order of preference, for series that no backtest informs.
  Plan plan;                     ///< Its horizon is shorter than the job's on a short panel.
  std::size_t step = 1;          ///< The least between two of the plan's cutoffs.
  bool has_covariates = false;   ///< Or holidays.
  std::optional<std::vector<double>> kept_levels;  ///< Of the quantiles, if forecasts are kept.

  [[nodiscard]] static Setup choose(const Panel& panel, const RunOptions& options);

  /// Windows from one fit of `model` to the next.
  [[nodiscard]] std::size_t refit_every(const Model& model) const;
};

/// Whether the job passes covariates on to the model of this name.
[[nodiscard]] bool reads_covariates(std::string_view model);

}  // namespace forepanel
