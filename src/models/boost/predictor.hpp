#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "forepanel/models/boost/trees.hpp"
#include "models/boost/features.hpp"
#include "models/boost/state.hpp"

namespace forepanel::boosting {

/// Trees, and how they make point forecasts.
struct Predictor {
  Features features;
  bool is_recursive = true;
  std::vector<BoostedTrees> steps;  ///< One for each step, or one in all if recursive.

  /// Covariate `input` of series `i` at `step` (from 0); NaN if it is not known.
  [[nodiscard]] double input_at(const SeriesState& state, const Future& future, std::size_t input,
                                std::size_t i, std::size_t step) const;

  /// (series, step)
  [[nodiscard]] Array<double, 2> predict(std::span<const SeriesState> series, std::size_t horizon,
                                         const Future& future) const;
};

}  // namespace forepanel::boosting
