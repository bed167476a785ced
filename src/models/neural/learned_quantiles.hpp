#pragma once

#include <cstdint>
#include <vector>

#include "forepanel/core/array.hpp"
#include "forepanel/panel/forecast.hpp"

namespace forepanel::neural {

/// The forecast that has `quantiles` (series, step, level) at `levels`, which include 0.5.
///
/// Between and beyond them a quantile is linear in the normal score of its level, so a normal
/// distribution is recovered exactly. The mean is the integral of that curve.
[[nodiscard]] Forecast forecast_from_quantiles(std::vector<std::uint64_t> keys,
                                               std::vector<double> levels,
                                               Array<double, 3> quantiles);

}  // namespace forepanel::neural
