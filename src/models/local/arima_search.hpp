#pragma once

#include "forepanel/models/local/arima.hpp"
#include "models/local/arima_estimate.hpp"

namespace forepanel {

/// The longest season that gets autoregressive or moving-average terms.
inline constexpr std::size_t longest_arima_season = 400;

/// Differences a series as often as the tests of seasonal strength and of KPSS ask.
[[nodiscard]] ArimaSample choose_differences(const ArimaSeries& series, const AutoArima& config);

/// The stepwise search of Hyndman and Khandakar (2008).
[[nodiscard]] ArimaEstimate choose_orders(const ArimaSample& sample, const AutoArima& config);

}  // namespace forepanel
