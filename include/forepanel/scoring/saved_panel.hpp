#pragma once

#include "forepanel/core/saved.hpp"
#include "forepanel/scoring/forecast_panel.hpp"

namespace forepanel {

[[nodiscard]] Saved save_panel(const ForecastPanel& panel);

/// @throws Error with code `corrupt_file` if the cells, scores and losses do not fit together.
[[nodiscard]] ForecastPanel load_panel(const Saved& saved);

}  // namespace forepanel
