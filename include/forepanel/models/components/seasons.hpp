#pragma once

#include <vector>

#include "forepanel/panel/panel.hpp"

namespace forepanel {

/// The periods that a panel's series share: none, one, or one and a multiple of it.
///
/// Integer time without a season is searched for a period of up to 400 steps, and then for a cycle
/// of such periods. Otherwise the first period is the calendar's, and the data only decide on the
/// longer one. Customary periods, such as 12 or a week of hours, need less evidence and history.
///
/// Only the ends of a sample of series are read. Their order and scale do not matter, and they may
/// be empty or have missing values.
[[nodiscard]] std::vector<int> find_seasons(const Panel& panel);

}  // namespace forepanel
