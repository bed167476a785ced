#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "models/boost/predictor.hpp"

namespace forepanel::boosting {

/// The ends of the series, which a second set of trees does not see.
struct HoldOut {
  Panel earlier;      ///< The rows before them, series by series.
  std::size_t reach;  ///< Steps in a path: the horizon, if the series are long enough.

  [[nodiscard]] static HoldOut of(const Panel& panel, std::size_t horizon);

  /// The errors (path, step) of `predictor` from a sample of origins, in each series' error unit.
  [[nodiscard]] Array<double, 2> errors(const Predictor& predictor, const Panel& panel,
                                        std::span<const std::size_t> order,
                                        std::uint64_t seed) const;
};

/// Error paths, pooled over the series.
struct ErrorPaths {
  /// `errors` are (path, step), and may be empty.
  explicit ErrorPaths(Array<double, 2> errors);

  Array<double, 2> paths;  ///< (path, step)
  Array<double, 2> sizes;  ///< (step, path): the absolute errors, ascending.
};

/// Split-conformal quantiles around `points` (series, step), and draws that agree with them.
[[nodiscard]] std::shared_ptr<const Distribution> distribution_around(
    Array<double, 2> points, std::vector<double> units, std::shared_ptr<const ErrorPaths> errors);

}  // namespace forepanel::boosting
