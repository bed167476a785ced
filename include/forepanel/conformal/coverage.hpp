#pragma once

#include <cstddef>
#include <optional>

#include "forepanel/conformal/reals.hpp"

namespace forepanel {

/// How some intervals fared. Entries with a NaN bound or truth are left out; a truth on a bound
/// is covered. A mean over nothing is NaN.
struct Coverage {
  double marginal = not_a_number;
  Array<double, 1> by_series;
  Array<double, 1> by_horizon;
  Array<double, 2> per_cell;  ///< (series, step)
  double mean_width = not_a_number;
  double mean_winkler = not_a_number;
  std::size_t n_evaluated = 0;
  std::size_t n_total = 0;
  std::size_t n_unbounded = 0;  ///< Evaluated intervals with an infinite end.
};

/// `intervals` are (series, window, step, 2) and `truths` (series, window, step).
/// Without `alpha` only the coverage is measured, not the widths and scores.
[[nodiscard]] Coverage measure_coverage(const Reals& intervals, const Reals& truths,
                                        std::optional<double> alpha);

}  // namespace forepanel
