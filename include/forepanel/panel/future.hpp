#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "forepanel/core/array.hpp"
#include "forepanel/panel/origins.hpp"
#include "forepanel/panel/rows.hpp"

namespace forepanel {

/// Known-future covariates for the steps after each origin. It cannot hold a target.
class Future {
 public:
  /// Steps past the horizon that are kept too, for events that act before their date.
  static constexpr int max_lead = 1000;

  /// Nothing is known.
  Future() = default;

  /// The known-future covariates of the rows that follow the origins, as in a backtest.
  [[nodiscard]] static Future of(const Panel& next_rows, std::size_t horizon);

  /// Matches the covariates of `rows` by id and time. Other rows and the target are not read.
  /// @throws Error with code `invalid_data` for a repeated row or an infinite value.
  [[nodiscard]] static Future match(const Origins& origins, const Rows& rows, std::size_t horizon);

  /// The values of some series. A position beyond the last series gets none.
  [[nodiscard]] Future select(std::span<const std::size_t> series) const;

  /// A covariate at one step, counted from 0; NaN where it was not supplied.
  [[nodiscard]] double value(std::string_view name, std::size_t series, std::size_t step) const;

  /// A covariate from step 0 on. It may end before or after the horizon.
  [[nodiscard]] std::span<const double> values(std::string_view name, std::size_t series) const;

 private:
  std::vector<std::string> names_;
  Array<double, 3> values_;  ///< (covariate, series, step)
};

}  // namespace forepanel
