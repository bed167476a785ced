#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "forepanel/scoring/forecast_panel.hpp"
#include "pipeline/trial.hpp"

namespace forepanel {

/// Positions of trials, best first.
using Order = std::vector<std::size_t>;

/// Ranks the trials by `PointErrors::score` on the cells that they share. Those without come last.
class Ranking {
 public:
  Ranking(const std::vector<Trial>& trials, Notes& notes);

  /// The leaderboard over all cells.
  [[nodiscard]] Table board() const;

  /// By the outcomes known at `moment`; empty if none of them has a score.
  [[nodiscard]] std::optional<Order> known_at(Time moment) const;

  /// The local models, by the backtests of this series alone.
  [[nodiscard]] Order own(std::size_t series) const;

 private:
  const std::vector<Trial>& trials_;
  ForecastPanel aligned_;
  std::vector<std::optional<std::size_t>> rows_;  ///< (trial), its model in `aligned_`
};

}  // namespace forepanel
