#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "forepanel/scoring/stacking.hpp"

namespace forepanel {

[[noreturn]] void refuse_let_go(const std::string& model);

/// Finds one model's kept forecasts by the cells of a panel, whatever parts they came in.
class MemberArrays {
 public:
  /// @throws Error with code `invalid_argument` if the model's arrays were not kept.
  MemberArrays(const std::string& model, std::span<const KeptForecast> forecasts,
               const HoldoutCells& cells);

  /// The draws or the log densities of a cell, as a matrix of one row; none if it has none.
  [[nodiscard]] Draws matrix(Axis axis, std::size_t cell) const;

  /// Given, or else of the draws; NaN if the cell has neither.
  [[nodiscard]] double quantile(std::size_t cell, double level) const;

 private:
  struct Place {
    const KeptForecast* part = nullptr;
    std::size_t row = 0;
  };
  std::vector<Place> places_;  ///< (cell)
};

/// The weights that do best on a score's panel. `arrays` has its members, unless it is the ELPD.
[[nodiscard]] StackWeights fit_stack_weights(const ForecastPanel& panel, const ScorePanel& score,
                                             std::span<const MemberArrays> arrays);

}  // namespace forepanel
