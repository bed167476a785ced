#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "pipeline/census.hpp"
#include "pipeline/terms.hpp"

namespace forepanel {

/// The forecast of a group's sum over some steps after the panel's last date.
struct GroupTotal {
  std::string group;
  std::size_t first_step;  ///< From 0.
  std::size_t n_steps;
  std::int64_t n_series;       ///< Those that are in every step of it.
  std::vector<double> values;  ///< The mean, then the ascending bounds.
};

/// For each group a total of each step and, if the terms have one, of the lead time. Bounds come
/// from the joint errors of the groups' earlier forecasts, up to the `clock` of the latest one.
[[nodiscard]] std::vector<GroupTotal> group_totals(const Census& census, const Tally& tally,
                                                   Time clock, const Terms& terms);

}  // namespace forepanel
