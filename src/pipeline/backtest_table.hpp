#pragma once

#include <vector>

#include "forepanel/core/table.hpp"
#include "pipeline/trial.hpp"

namespace forepanel {

/// The forecasts that the trials kept, with a row for each cell. Null is a cell that a model lacks.
[[nodiscard]] Table backtest_table(const std::vector<Trial>& trials, const Setup& setup);

}  // namespace forepanel
