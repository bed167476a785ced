#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "forepanel/panel/panel.hpp"
#include "models/pooled/smoothers.hpp"

namespace forepanel {

/// The levels at which the errors' quantiles are kept.
inline constexpr std::array error_levels = {0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975};

/// What `PooledSmoothing` learns for one step and one kind of series.
struct StepWeights {
  std::vector<double> mean;    ///< (feature)
  std::vector<double> median;  ///< (feature)
  std::vector<double> errors;  ///< (level), around the median and on their `ErrorScale`

  static void fields(auto& self, auto&& visit) {
    visit("mean", self.mean);
    visit("median", self.median);
    visit("errors", self.errors);
  }

  [[nodiscard]] bool is_intact() const {
    return mean.size() == Smoothers::n_features && median.size() == Smoothers::n_features &&
           errors.size() == error_levels.size();
  }
};

/// Learns from a bounded sample of origins in the dense or the sparse stretches of `panel`.
/// @return From 1 to `horizon` steps: those with enough outcomes, or else one plain baseline.
[[nodiscard]] std::array<std::vector<StepWeights>, 2> learn_steps(const Panel& panel,
                                                                  SeasonPair seasons,
                                                                  std::size_t horizon);

}  // namespace forepanel
