#pragma once

// Combines models with weights that were fitted on earlier outcomes (Yao, Vehtari, Simpson and
// Gelman 2018).

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "forepanel/core/options.hpp"
#include "forepanel/scoring/forecast_panel.hpp"

namespace forepanel {

/// A scored forecast and, borrowed, the arrays that it was given.
struct KeptForecast {
  ScoredPtr scored;
  std::optional<ForecastArrays> arrays;
};

struct StackOptions {
  std::string score = "elpd";
  std::optional<std::string> model;

  static void options(auto& self, auto&& visit) {
    visit("score", self.score, any_value(),
          "What the weights optimise: elpd, or a CRPS or pinball score of the panel.");
    visit("model", self.model, any_value(),
          "The stack's name. Default: stacked_mle for elpd, else stacked_ and the score.");
  }
};

struct StackWeights {
  std::vector<std::string> members;  ///< In name order.
  std::vector<double> weights;       ///< (member), on the simplex
  std::size_t n_cells = 0;
  std::size_t n_floored_neg_inf = 0;  ///< Zero densities among the members' cells.
};

struct Stacked {
  StackWeights fit;
  std::shared_ptr<ScoredForecast> forecast;  ///< On the cells of the evaluation.
};

/// Fits weights on `weights_panel` and applies them to `evaluation`.
///
/// The ELPD and the CRPS give a mixture, and a pinball loss a weighted average of quantiles. The
/// last two also read the arrays behind the panel, which are `weights_forecasts`.
/// @throws Error with code `misaligned` for fewer than two members; for members, a task, a schema
///   or a measure that differ between the two sides; or for weights that saw an outcome dated
///   after the evaluation's first cutoff.
[[nodiscard]] Stacked stack(const ForecastPanel& weights_panel,
                            std::span<const KeptForecast> weights_forecasts,
                            std::span<const KeptForecast> evaluation,
                            const StackOptions& options = {});

}  // namespace forepanel
