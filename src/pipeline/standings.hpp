#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "forepanel/scoring/ranked_board.hpp"

namespace forepanel {

/// The leaderboard of a job. The sample decides which models can be ranked, and tests their gaps.
class Standings {
 public:
  /// Leaves out the last models until the rest share a cell.
  Standings(std::vector<ScoredPtr> sample, Notes& notes);

  /// The labels of the models that are ranked.
  [[nodiscard]] std::vector<std::string> ranked() const;

  void add(const BoardTotals& totals) { totals_.add(totals); }

  [[nodiscard]] Table board() const { return ranked_board(sample_, labels_, totals_); }

 private:
  std::vector<std::string> labels_;
  ForecastPanel sample_;
  BoardTotals totals_;
};

/// The totals of further series, on the cells that all of the `ranked` models share.
[[nodiscard]] BoardTotals shared_totals(std::vector<ScoredPtr> scored,
                                        std::span<const std::string> ranked);

}  // namespace forepanel
