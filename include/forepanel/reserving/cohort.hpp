#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "forepanel/core/array.hpp"
#include "forepanel/panel/calendar.hpp"

namespace forepanel {

/// A cell to score or to predict, in the coordinates of a fit.
struct LossCell {
  std::size_t origin = 0;
  std::size_t step = 0;
  double value = not_a_number;       ///< Cumulative; the amount outstanding if `is_outstanding`.
  double prev_value = not_a_number;  ///< One step earlier, from the training rows; 0 at step 0.
  bool is_outstanding = false;       ///< Only among the training cells of a joint model.
};

/// One cumulative triangle as a model sees it. Origins and steps count from 0, and NaN is unknown.
struct LossCohort {
  std::string name;             ///< Its segments in words; messages and random streams use it.
  std::vector<Time> origins;    ///< (origin), start dates, ascending
  int origin_months = 12;       ///< The length of an origin period.
  int step_months = 12;         ///< The length of a development step.
  int first_lag = 12;           ///< The age in months at step 0; shorter for a mid-year valuation.
  Array<double, 2> losses;      ///< (origin, step), of the field that is fitted
  Array<double, 2> reported;    ///< Likewise, for a model that fits it beside paid; else empty.
  std::vector<double> premium;  ///< (origin), or empty

  [[nodiscard]] std::size_t n_origins() const { return losses.extent(0); }
  [[nodiscard]] std::size_t n_steps() const { return losses.extent(1); }

  /// The age in months at a step.
  [[nodiscard]] int lag(std::size_t step) const {
    return first_lag + static_cast<int>(step) * step_months;
  }

  /// The last step at which an origin is known, if there is one.
  [[nodiscard]] std::optional<std::size_t> latest_step(std::size_t origin) const;

  /// The loss that was added in a step; NaN unless both of its ends are known.
  [[nodiscard]] double increment(std::size_t origin, std::size_t step) const {
    return losses(origin, step) - (step == 0 ? 0 : losses(origin, step - 1));
  }

  /// By origin and then step.
  [[nodiscard]] std::vector<LossCell> known_cells() const;

  /// Such as "1988", "1988Q3" or "1988-07".
  [[nodiscard]] std::string origin_label(std::size_t origin) const;

  /// A cell as messages show it: "origin 1982 at 84 months".
  [[nodiscard]] std::string describe(std::size_t origin, std::size_t step) const;

  /// @throws Error with code `invalid_data` unless every origin has a positive premium.
  void require_premium() const;
};

}  // namespace forepanel
