#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "forepanel/models/boost/trees.hpp"
#include "models/boost/state.hpp"

namespace forepanel::boosting {

/// Rows to learn from. `series` are the states at their ends.
struct TrainingSet {
  const Panel& panel;
  std::span<const SeriesState> series;
  std::span<const std::size_t> order;
  std::size_t max_rows;
};

/// Trees for `step` (from 0) after an origin; empty if no row can teach it.
[[nodiscard]] std::optional<BoostedTrees> train(const LagBoost& config, const Features& features,
                                                const TrainingSet& set, std::size_t step);

}  // namespace forepanel::boosting
