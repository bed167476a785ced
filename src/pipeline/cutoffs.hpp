#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "forepanel/backtest/plan.hpp"

namespace forepanel {

/// The plan of the option `cutoffs`: integers, or ISO 8601 times on the panel's clock.
/// @throws Error with code `invalid_argument` for other text, or a cutoff that suits no series.
[[nodiscard]] Plan fixed_plan(const Panel& panel, const std::vector<std::string>& cutoffs,
                              std::size_t horizon);

/// The fewest rows between two cutoffs of a fixed plan; its horizon if it has only one.
[[nodiscard]] std::size_t least_step(const Plan& plan, const Calendar& calendar);

}  // namespace forepanel
