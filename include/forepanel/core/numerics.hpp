#pragma once

#include <span>

namespace forepanel {

[[nodiscard]] double normal_quantile(double probability);
[[nodiscard]] double normal_log_density(double x, double mean, double sd);

[[nodiscard]] double dot_product(std::span<const double> a, std::span<const double> b);

/// The mean of the values that are not NaN; NaN if there are none.
[[nodiscard]] double mean_of(std::span<const double> values);

}  // namespace forepanel
