#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>

#include "forepanel/scoring/scored_forecast.hpp"

namespace forepanel {

/// What is wrong with an axis of a cohort.
using RefusedCohorts = std::map<std::pair<Axis, std::size_t>, std::string>;

/// Refuses arrays that cannot be scored. Unless they are `strict`, it returns bad values instead.
[[nodiscard]] RefusedCohorts check_arrays(const ForecastArrays& arrays,
                                          const ScoredForecast& forecast);

/// @throws Error with code `misaligned`: the forecast has already scored this cell.
void refuse_repeat(const ScoredForecast& forecast, std::size_t cell);

}  // namespace forepanel
