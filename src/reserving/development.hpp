#pragma once

#include <cstddef>
#include <vector>

#include "forepanel/reserving/chain_ladder.hpp"

namespace forepanel {

/// The chain ladder's factors. Step d leads from column d to column d + 1.
struct Development {
  std::vector<std::vector<std::size_t>> pairs;  ///< (step), the origins whose link ratios count
  std::vector<double> volumes;                  ///< (step), their losses at its start
  std::vector<double> averages;                 ///< (step), weighted by volume
  std::vector<double> factors;                  ///< (step), the averages or the selected ones
  double tail = 1;
  Value::Map overrides;  ///< What the options changed, for `diagnostics`.

  /// @throws Error with code `invalid_data` if a step has no volume and no selected factor, and
  ///   `invalid_argument` for a selection that cannot be read.
  [[nodiscard]] static Development of(const LossCohort& cohort,
                                      const DevelopmentOptions& options = {});

  /// The factor from a column to ultimate, with the tail.
  [[nodiscard]] double to_ultimate(std::size_t column) const;

  /// The chain-ladder projection, without errors.
  [[nodiscard]] Reserves project(const LossCohort& cohort) const;

  /// One row: `factor_12` and so on, then `tail`.
  [[nodiscard]] Table table(const LossCohort& cohort) const;
};

/// The last known step of an origin.
/// @throws Error with code `invalid_data` if it has none.
[[nodiscard]] std::size_t required_latest_step(const LossCohort& cohort, std::size_t origin);

}  // namespace forepanel
