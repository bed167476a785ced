#pragma once

// How a series' covariates carry on from its last rows into the future.

#include <cstddef>
#include <vector>

#include "models/components/features.hpp"

namespace forepanel {

/// Keeps the last rows of series `i` in `state`: enough to look `memory` rows back.
void start_recent(ComponentState& state, const Features& features, const Panel& history,
                  std::size_t i, std::size_t memory);

/// Moves a state over the rows of series `i`, which may be none.
void advance_recent(ComponentState& state, const Features& features, const Panel& new_rows,
                    std::size_t i);

[[nodiscard]] bool is_recent_intact(const ComponentState& state, const Features& features);

/// The inputs of the state's recent rows and then `horizon` steps. They borrow from `storage`.
/// @throws Error with code `invalid_data` that names column, series and date of a missing value.
[[nodiscard]] FeatureInputs future_inputs(const ComponentState& state, const Features& features,
                                          const Future& future, std::size_t i, std::size_t horizon,
                                          std::vector<double>& storage);

}  // namespace forepanel
