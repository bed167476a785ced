#pragma once

#include <functional>
#include <span>

namespace forepanel {

[[nodiscard]] double normal_quantile(double probability);
[[nodiscard]] double normal_log_density(double x, double mean, double sd);

/// The mean of the values that are not NaN; NaN if there are none.
[[nodiscard]] double mean_of(std::span<const double> values);

/// The argument in [low, high] that minimises `f`, by Brent's method, to about `bits` bits.
[[nodiscard]] double minimize_scalar(const std::function<double(double)>& f, double low,
                                     double high, int bits = 16);

}  // namespace forepanel
