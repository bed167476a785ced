#pragma once

#include <cstdint>
#include <vector>

#include "forepanel/core/array.hpp"
#include "forepanel/panel/forecast.hpp"

namespace forepanel::neural {

/// The forecast that has `mean` (series, step) and `quantiles` (series, step, level) at `levels`,
/// which include 0.5.
///
/// Between and beyond them a quantile is linear in the normal score of its level, so a normal
/// distribution is recovered exactly.
[[nodiscard]] Forecast forecast_from_quantiles(std::vector<std::uint64_t> keys,
                                               Array<double, 2> mean, std::vector<double> levels,
                                               Array<double, 3> quantiles);

}  // namespace forepanel::neural
