#pragma once

#include <cstddef>
#include <unordered_map>
#include <vector>

#include "forepanel/scoring/scored_forecast.hpp"

namespace forepanel {

/// The cells of several forecasts, joined by key.
class CellUnion {
 public:
  /// @throws Error with code `misaligned` where two forecasts disagree about one key.
  explicit CellUnion(const std::vector<ScoredPtr>& forecasts);

  [[nodiscard]] const CellsPtr& cells() const { return cells_; }

  /// Where a cohort of `part` went.
  [[nodiscard]] std::size_t cohort_of(const HoldoutCells& part, std::size_t cohort) const;

  /// Whether the cells of `part` are all the cells, in the same order.
  [[nodiscard]] bool is_whole(const HoldoutCells& part) const;

  /// Where each cell of `part` went.
  [[nodiscard]] std::vector<std::size_t> positions_of(const HoldoutCells& part) const;

 private:
  CellsPtr cells_;
  std::unordered_map<const HoldoutCells*, std::vector<std::size_t>> cohorts_;
};

}  // namespace forepanel
