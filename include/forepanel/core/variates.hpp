#pragma once

#include "forepanel/core/random.hpp"

namespace forepanel {

/// A gamma variate of scale 1. It is 0 for a shape of 0, and NaN for a negative or unknown one.
[[nodiscard]] double draw_gamma(Random& random, double shape);

/// A Poisson count. It is 0 for a mean of 0, and NaN for a negative or unknown one.
[[nodiscard]] double draw_poisson(Random& random, double mean);

}  // namespace forepanel
