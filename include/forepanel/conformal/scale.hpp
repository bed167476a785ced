#pragma once

// How much a series moves from step to step, which puts the errors of different series on a par.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "forepanel/conformal/reals.hpp"

namespace forepanel {

enum class ScaleEstimator : std::uint8_t {
  mad,        ///< 1.4826 times the median absolute deviation.
  deviation,  ///< The standard deviation, dividing by n.
  iqr         ///< The distance between the quartiles.
};

/// The quantile that interpolates between order statistics. Reorders `values`, which are not
/// empty and hold no NaN.
[[nodiscard]] double interpolated_quantile(std::span<double> values, double level);

/// NaN without values. Overwrites `values`.
[[nodiscard]] double scale_of(std::span<double> values, ScaleEstimator estimator);

/// (series): the scale of the first differences of each row of `values`, read in memory order and
/// without its NaN. `name` says what the values are, and `ids` may be empty.
/// @throws Error with code `invalid_data` for the series whose scale is not positive.
[[nodiscard]] std::vector<double> series_scales(const Reals& values, ScaleEstimator estimator,
                                                const std::string& name,
                                                std::span<const std::string> ids);

}  // namespace forepanel
